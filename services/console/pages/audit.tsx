/** The admin's page of who changed what, and when. */
import type { ReactNode } from 'react';
import { type AuditEntry, formatDetails } from '../../../lib/people/audit.ts';
import { SearchBox } from '../components/forms.tsx';
import { Badge, Card, EmptyState, Page } from '../components/layout.tsx';
import { PagedTable } from '../components/table.tsx';
import { time } from '../format.ts';
import { useRoute } from '../route.ts';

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
  const { search } = useRoute().query;
  return (
    <Page title="Audit log" description="Every change made in the console, through the API or by a command.">
      <Card
        title="Changes"
        description="The newest come first. Times are in your time zone."
        actions={<SearchBox label="A person or an id" />}
      >
        <PagedTable
          label="changes"
          path="audit"
          query={{ search, limit: 50 }}
          columns={[
            ['Who and when', showAuthor],
            ['What', showChange],
          ]}
          empty={<EmptyState title={search ? 'No change matches' : 'Nothing has been changed yet'} />}
        />
      </Card>
    </Page>
  );
}
