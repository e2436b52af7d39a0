/** The page that shows what is stored, what was held or rejected, and the imports. */
import type { ReactNode } from 'react';
import type { HeldItem } from '../../../lib/ingest/holds/jobs.ts';
import type { ListedFile } from '../../../lib/ingest/imports/routes.ts';
import type { DataHealth } from '../../../lib/ingest/routes.ts';
import type { Page as ListPage } from '../../../lib/platform/http/pagination.ts';
import type { Status } from '../../status/status.ts';
import { post, useApiQuery } from '../api.ts';
import { Allowed, useActor } from '../components/actor.tsx';
import { Stat, Stats } from '../components/figures.tsx';
import { SearchBox } from '../components/forms.tsx';
import { ActionButton, Card, EmptyState, Page, QueryBoundary } from '../components/layout.tsx';
import { Pagination, Table } from '../components/table.tsx';
import { capital, count, date, dateRange, money, plural, time } from '../format.ts';
import { useRoute, withQuery } from '../route.ts';
import { DataControls } from './data-controls.tsx';

const StoreSummary = ({ closed_through, reports, actions, auctions, sources }: Status): ReactNode => (
  <>
    <Stats>
      <Stat label="Last closed day" value={date(closed_through)}>
        The newest with all its reports in
      </Stat>
      <Stat label="Reports" value={count(reports.rows)}>
        Of {plural(reports.units, 'unit')}
      </Stat>
      <Stat label="Changes by advertisers" value={count(actions.rows)} />
      <Stat label="Auction logs" value={count(auctions.rows)} />
    </Stats>
    <Card title="Sources" description="Each account or feed keeps its own days.">
      <Table
        label="sources"
        rows={sources}
        empty={<EmptyState title="Nothing is stored yet" />}
        columns={[
          ['Source', ({ source }) => <b>{source}</b>],
          ['First day', ({ first_day }) => date(first_day), 'extra'],
          ['Last closed day', ({ closed_through }) => date(closed_through)],
          ['Units', ({ units }) => count(units), 'figure'],
          ['Total spend', ({ cost }) => money(cost), 'figure extra'],
        ]}
      />
    </Card>
    <Allowed role="admin">
      {sources.length > 0 && <DataControls sources={sources.map(({ source }) => source)} />}
    </Allowed>
  </>
);

const Health = ({ incidents, rejections }: DataHealth): ReactNode => (
  <div className="halves">
    <Card title="Held days" description="Reports that look incomplete or absurd. No warning is drawn from them.">
      <Table
        label="held days"
        rows={incidents}
        empty={<EmptyState title="No day is held" />}
        columns={[
          ['Days', ({ first, last }) => dateRange(first, last)],
          ['Source', ({ source }) => source],
          ['Why', ({ message }) => message],
        ]}
      />
    </Card>
    <Card title="Rejected records" description="What could not be read in the last 30 days, with the latest reasons.">
      <Table
        label="rejected records"
        rows={rejections}
        empty={<EmptyState title="Nothing was rejected" />}
        columns={[
          [
            'From',
            (row) => (
              <div className="who">
                {`${capital(row.kind)} from ${row.origin}`}
                <small>{time(row.time)}</small>
              </div>
            ),
          ],
          ['Records', ({ rejected }) => count(rejected), 'figure'],
          ['Why', ({ reasons }) => <p className="why">{[...new Set(reasons)].join('\n')}</p>],
        ]}
      />
    </Card>
  </div>
);

const MAX_SHOWN_HOLDS = 50;

function ReleaseButton({ source, first_day, last_day, advertiser_id, unit_id }: HeldItem): ReactNode {
  const id = unit_id ?? advertiser_id;
  return (
    <ActionButton
      confirm={`Take the data of ${id} as right, and score it?`}
      action={() => post(withQuery(`days/${first_day}/release`, { source, through: last_day, id }))}
    >
      Release <span className="unseen">{id}</span>
    </ActionButton>
  );
}

const describeHold = ({ unit_id, cost, usual_cost }: HeldItem): string =>
  unit_id ? `${unit_id} cost ${money(cost)}, and usually ${money(usual_cost)}` : 'Missing along with many others';

function HoldsCard(): ReactNode {
  const isAdmin = useActor().role === 'admin';
  const items = useApiQuery<{ items: HeldItem[] }>('holds', { refreshSeconds: 30 }).data?.items ?? [];
  if (items.length === 0) return null;
  const shown =
    items.length > MAX_SHOWN_HOLDS ? ` These are the newest ${MAX_SHOWN_HOLDS} of ${count(items.length)}.` : '';
  return (
    <Card title="Held data" description={`It is not scored until it is corrected or released.${shown}`}>
      <Table
        label="held data"
        rows={items.slice(0, MAX_SHOWN_HOLDS)}
        getKey={(item) => JSON.stringify(item)}
        columns={[
          ['Days', ({ first_day, last_day }) => dateRange(first_day, last_day)],
          ['Source', ({ source }) => source, 'extra'],
          ['Advertiser', ({ advertiser_id }) => advertiser_id],
          ['Why', describeHold],
          isAdmin && ['Change', (item) => <ReleaseButton {...item} />, 'figure'],
        ]}
      />
    </Card>
  );
}

const UndoButton = ({ id, name }: ListedFile): ReactNode => (
  <ActionButton confirm={`Remove everything that ${name} brought in?`} action={() => post(`files/${id}/undo`)}>
    Undo <span className="unseen">{name}</span>
  </ActionButton>
);

function FilesCard(): ReactNode {
  const isAdmin = useActor().role === 'admin';
  const { search, cursor } = useRoute().query;
  const files = useApiQuery<ListPage<ListedFile>>(withQuery('files', { limit: 20, search, cursor }), {
    refreshSeconds: 30,
  });
  return (
    <Card title="Files" actions={<SearchBox label="Search by name" />}>
      <QueryBoundary query={files}>
        {({ items, next }) => (
          <>
            <Table
              label="files"
              rows={items}
              getKey={({ id }) => id}
              empty={<EmptyState title={search || cursor ? 'No file matches' : 'No file has been imported'} />}
              columns={[
                ['File', ({ name }) => name],
                ['Imported', ({ at }) => time(at), 'extra'],
                ['Rows', ({ rows }) => count(rows), 'figure'],
                isAdmin && ['Change', (file) => <UndoButton {...file} />, 'figure'],
              ]}
            />
            <Pagination next={next} />
          </>
        )}
      </QueryBoundary>
    </Card>
  );
}

export const DataPage = (): ReactNode => (
  <Page
    title="Data"
    description="What has come in, and what is missing."
    actions={
      <Allowed role="admin">
        <a className="button primary" href="#/upload">
          Upload a file
        </a>
      </Allowed>
    }
  >
    <QueryBoundary query={useApiQuery<Status>('status', { refreshSeconds: 30 })}>
      {(status) => <StoreSummary {...status} />}
    </QueryBoundary>
    <QueryBoundary query={useApiQuery<DataHealth>('health/data', { refreshSeconds: 30 })}>
      {(health) => <Health {...health} />}
    </QueryBoundary>
    <HoldsCard />
    <FilesCard />
  </Page>
);
