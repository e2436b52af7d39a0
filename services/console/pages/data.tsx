/** The page that shows what is stored, what was held or rejected, and the latest imports. */
import type { ReactNode } from 'react';
import type { DataHealth } from '../../../lib/ingest/routes.ts';
import type { Status } from '../../status/status.ts';
import { post, useApiQuery } from '../api.ts';
import { Stat, Stats } from '../components/figures.tsx';
import { ActionButton, Card, EmptyState, Page, QueryBoundary } from '../components/layout.tsx';
import { Table } from '../components/table.tsx';
import { capital, count, date, dateRange, money, plural, time } from '../format.ts';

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

const Health = ({ incidents, rejections, files }: DataHealth): ReactNode => (
  <>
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
    <Card title="Latest files">
      <Table
        label="files"
        rows={files}
        getKey={({ id }) => id}
        empty={<EmptyState title="No file has been imported" />}
        columns={[
          ['File', ({ name }) => name],
          ['Imported', ({ at }) => time(at), 'extra'],
          ['Rows', ({ rows }) => count(rows), 'figure'],
          [
            'Change',
            ({ id, name }) => (
              <ActionButton
                confirm={`Remove everything that ${name} brought in?`}
                action={() => post(`files/${id}/undo`)}
              >
                Undo <span className="unseen">{name}</span>
              </ActionButton>
            ),
            'figure',
          ],
        ]}
      />
    </Card>
  </>
);

export const DataPage = (): ReactNode => (
  <Page
    title="Data"
    description="What has come in, and what is missing."
    actions={
      <a className="button primary" href="#/upload">
        Upload a file
      </a>
    }
  >
    <QueryBoundary query={useApiQuery<Status>('status', { refreshSeconds: 30 })}>
      {(status) => <StoreSummary {...status} />}
    </QueryBoundary>
    <QueryBoundary query={useApiQuery<DataHealth>('health/data', { refreshSeconds: 30 })}>
      {(health) => <Health {...health} />}
    </QueryBoundary>
  </Page>
);
