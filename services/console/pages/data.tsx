import type { ReactNode } from 'react';
import type { DataHealth } from '../../../lib/churn/monitoring/routes.ts';
import type { StoreStatus } from '../../../lib/ingest/status/store.ts';
import { post, useData } from '../api.ts';
import { capital, count, date, dateRange, money, plural, time } from '../format.ts';
import { Stat, Stats } from '../parts/figures.tsx';
import { Card, Do, Empty, Loaded, Page } from '../parts/layout.tsx';
import { Table } from '../parts/table.tsx';

const Stored = ({ closed_through, reports, actions, auctions, sources }: StoreStatus): ReactNode => (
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
    <Card title="Sources" about="Each account or feed keeps its own days.">
      <Table
        label="sources"
        rows={sources}
        empty={<Empty title="Nothing is stored yet" />}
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

const Health = ({ held, rejections, files }: DataHealth): ReactNode => (
  <>
    <div className="halves">
      <Card title="Held days" about="Days whose reports look incomplete. No warning is drawn from them.">
        <Table
          label="held days"
          rows={held}
          empty={<Empty title="No day is held" />}
          columns={[
            ['Days', ({ first, last }) => dateRange(first, last)],
            ['Source', ({ source }) => source],
            [
              'Why',
              ({ advertisers, expected }) =>
                expected
                  ? `Only ${count(advertisers)} of the usual ${count(expected)} advertisers spent`
                  : 'No reports',
            ],
          ]}
        />
      </Card>
      <Card title="Rejected records" about="What could not be read in the last 30 days, with the latest reasons.">
        <Table
          label="rejected records"
          rows={rejections}
          empty={<Empty title="Nothing was rejected" />}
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
        keyOf={({ id }) => id}
        empty={<Empty title="No file has been imported" />}
        columns={[
          ['File', ({ name }) => name],
          ['Imported', ({ at }) => time(at), 'extra'],
          ['Rows', ({ rows }) => count(rows), 'figure'],
          [
            'Change',
            ({ id, name }) => (
              <Do confirm={`Remove everything that ${name} brought in?`} work={() => post(`files/${id}/undo`)}>
                Undo <span className="unseen">{name}</span>
              </Do>
            ),
            'figure',
          ],
        ]}
      />
    </Card>
  </>
);

export const Data = (): ReactNode => (
  <Page
    title="Data"
    about="What has come in, and what is missing."
    tools={
      <a className="button primary" href="#/upload">
        Upload a file
      </a>
    }
  >
    <Loaded from={useData<StoreStatus>('status', { seconds: 30 })}>{(status) => <Stored {...status} />}</Loaded>
    <Loaded from={useData<DataHealth>('health/data', { seconds: 30 })}>{(health) => <Health {...health} />}</Loaded>
  </Page>
);
