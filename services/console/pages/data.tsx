/** The page that shows what is stored, what was held or rejected, and the imports. */
import type { ReactNode } from 'react';
import type { HeldItem } from '../../../lib/ingest/holds/jobs.ts';
import type { ListedFile } from '../../../lib/ingest/imports/routes.ts';
import type { DataHealth } from '../../../lib/ingest/routes.ts';
import type { Status } from '../../status/status.ts';
import { post, useApiQuery } from '../api.ts';
import { useHasRole } from '../components/actor.tsx';
import { linkToAdvertiser, type NamedAdvertiser, nameSource } from '../components/advertisers.tsx';
import { Stat, Stats } from '../components/figures.tsx';
import { SearchBox } from '../components/forms.tsx';
import { ActionButton, Card, EmptyState, Page, QueryBoundary } from '../components/layout.tsx';
import { PagedTable, Table } from '../components/table.tsx';
import { capital, count, date, dateRange, money, plural, time } from '../format.ts';
import { useRoute, withQuery } from '../route.ts';
import { changeDays, confirmDays, DataControls } from './data-controls.tsx';

const REFRESH_SECONDS = 30;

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
  </>
);

type Incident = DataHealth['incidents'][number];

function RemedyButton({ remedy: verb = 'close', source, first: day, last: through }: Incident): ReactNode {
  const values = { verb, source, day, through };
  return (
    <ActionButton subject={dateRange(day, through)} confirm={confirmDays(values)} action={() => changeDays(values)}>
      {verb === 'close' ? 'Close the days' : 'Release all'}
    </ActionButton>
  );
}

const renderDetail = (text: ReactNode, detail: string): ReactNode => (
  <div className="who">
    {text}
    <small>{detail}</small>
  </div>
);

function Health({ incidents, rejections }: DataHealth): ReactNode {
  const isAdmin = useHasRole('admin');
  return (
    <>
      <Card title="Days in doubt" description="Reports that look incomplete or absurd. No warning is drawn from them.">
        <Table
          label="days in doubt"
          rows={incidents}
          getKey={({ message }) => message}
          empty={<EmptyState title="No day is in doubt" />}
          columns={[
            ['Days', ({ first, last, message }) => renderDetail(<b>{dateRange(first, last)}</b>, message)],
            ['Change', (incident) => isAdmin && incident.remedy && <RemedyButton {...incident} />, 'figure'],
          ]}
        />
        <HeldItems />
      </Card>
      <Card title="Rejected records" description="What could not be read in the last 30 days, with the latest reasons.">
        <Table
          label="rejected records"
          rows={rejections}
          empty={<EmptyState title="Nothing was rejected" />}
          columns={[
            ['From', (row) => renderDetail(`${capital(row.kind)} from ${row.origin}`, time(row.time))],
            ['Records', ({ rejected }) => count(rejected), 'figure'],
            ['Why', ({ reasons }) => <p className="why">{[...new Set(reasons)].join('\n')}</p>],
          ]}
        />
      </Card>
    </>
  );
}

const MAX_SHOWN_HOLDS = 50;

function ReleaseButton({ source, first_day, last_day, advertiser_id, unit_id }: HeldItem): ReactNode {
  const id = unit_id ?? advertiser_id;
  return (
    <ActionButton
      subject={id}
      confirm={`Take the data of ${id} as right, and score it?`}
      action={() => post(withQuery(`days/${first_day}/release`, { source, through: last_day, id }))}
    >
      Release
    </ActionButton>
  );
}

const describeHold = ({ unit_id, cost, usual_cost }: HeldItem): string =>
  unit_id ? `${unit_id} cost ${money(cost)}, and usually ${money(usual_cost)}` : 'Missing along with many others';

function HeldItems(): ReactNode {
  const isAdmin = useHasRole('admin');
  const items = useApiQuery<{ items: HeldItem[] }>('holds', { refreshSeconds: REFRESH_SECONDS }).data?.items ?? [];
  const rows = items.slice(0, MAX_SHOWN_HOLDS);
  const id = rows.map(({ advertiser_id }) => advertiser_id);
  const names = useApiQuery<NamedAdvertiser[]>(rows.length > 0 ? withQuery('advertisers', { id }) : '').data;
  const findName = (item: HeldItem) =>
    names?.find(({ source, advertiser_id }) => source === item.source && advertiser_id === item.advertiser_id);
  if (rows.length === 0) return null;
  return (
    <details>
      <summary>
        Held one by one: {rows.length < items.length && `the newest ${rows.length} of `}
        {count(items.length)}
      </summary>
      <Table
        label="held data"
        rows={rows}
        getKey={(item) => JSON.stringify(item)}
        columns={[
          ['Advertiser', (item) => linkToAdvertiser(findName(item) ?? item)],
          ['Source', nameSource, 'extra'],
          ['Days', ({ first_day, last_day }) => dateRange(first_day, last_day), 'extra'],
          ['Why', describeHold],
          ['Change', (item) => isAdmin && <ReleaseButton {...item} />, 'figure'],
        ]}
      />
    </details>
  );
}

const UndoButton = ({ id, name }: ListedFile): ReactNode => (
  <ActionButton
    subject={name}
    confirm={`Remove everything that ${name} brought in?`}
    action={() => post(`files/${id}/undo`)}
  >
    Undo
  </ActionButton>
);

function FilesCard(): ReactNode {
  const isAdmin = useHasRole('admin');
  const { search } = useRoute().query;
  return (
    <Card title="Files" actions={<SearchBox label="Search by name" />}>
      <PagedTable<ListedFile>
        label="files"
        path="files"
        query={{ search, limit: 20 }}
        refreshSeconds={REFRESH_SECONDS}
        getKey={({ id }) => id}
        empty={<EmptyState title={search ? 'No file matches' : 'No file has been imported'} />}
        columns={[
          ['File', ({ name }) => name],
          ['Imported', ({ at }) => time(at), 'extra'],
          ['Rows', ({ rows }) => count(rows), 'figure'],
          ['Change', (file) => isAdmin && <UndoButton {...file} />, 'figure'],
        ]}
      />
    </Card>
  );
}

export function DataPage(): ReactNode {
  const isAdmin = useHasRole('admin');
  const status = useApiQuery<Status>('status', { refreshSeconds: REFRESH_SECONDS });
  const health = useApiQuery<DataHealth>('health/data', { refreshSeconds: REFRESH_SECONDS });
  const sources = status.data?.sources.map(({ source }) => source) ?? [];
  return (
    <Page
      title="Data"
      description="What has come in, and what is missing."
      actions={
        isAdmin && (
          <a className="button primary" href="#/upload">
            Upload a file
          </a>
        )
      }
    >
      <QueryBoundary query={status}>{(data) => <StoreSummary {...data} />}</QueryBoundary>
      <QueryBoundary query={health}>{(data) => <Health {...data} />}</QueryBoundary>
      <FilesCard />
      {isAdmin && sources.length > 0 && <DataControls sources={sources} />}
    </Page>
  );
}
