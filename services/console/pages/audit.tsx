/** The admin's page of who changed what, and when. */
import type { ReactNode } from 'react';
import { type AuditEntry, formatDetails } from '../../../lib/people/audit.ts';
import type { Page as ListPage } from '../../../lib/platform/http/pagination.ts';
import { useApiQuery } from '../api.ts';
import { Badge, Card, EmptyState, Page, QueryBoundary } from '../components/layout.tsx';
import { Pagination, Table } from '../components/table.tsx';
import { time } from '../format.ts';
import { useRoute, withQuery } from '../route.ts';

const PAGE_SIZE = 50;

const showAuthor = (entry: AuditEntry): ReactNode => (
  <div className="change">
    <div>{entry.actor}</div>
    <small>{time(entry.time)}</small>
  </div>
);

const showChange = ({ summary, action, details, failed }: AuditEntry): ReactNode => (
  <div className="change">
    <div>
      {summary} {failed && <Badge tone="warn">Failed</Badge>}
    </div>
    <small>{[action, formatDetails(details)].filter(Boolean).join(' · ')}</small>
  </div>
);

export function AuditPage(): ReactNode {
  const { query, change } = useRoute();
  const { search, cursor } = query;
  const entries = useApiQuery<ListPage<AuditEntry>>(withQuery('audit', { search, cursor, limit: PAGE_SIZE }));
  const searchBox = (
    <input
      type="search"
      aria-label="Search the log"
      placeholder="A person or an id"
      defaultValue={search}
      onChange={(event) => change({ search: event.target.value })}
    />
  );
  return (
    <Page title="Audit log" description="Every change made in the console, through the API or by a command.">
      <Card title="Changes" description="The newest come first. Times are in your time zone." actions={searchBox}>
        <QueryBoundary query={entries}>
          {({ items, next }) => (
            <>
              <Table
                label="changes"
                rows={items}
                columns={[
                  ['Who and when', showAuthor],
                  ['What', showChange],
                ]}
                empty={<EmptyState title={search ? 'No change matches' : 'Nothing has been changed yet'} />}
              />
              <Pagination next={next} />
            </>
          )}
        </QueryBoundary>
      </Card>
    </Page>
  );
}
