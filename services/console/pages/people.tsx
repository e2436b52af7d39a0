/** The admin's page of people, who are mapped to owners there. */
import type { ReactNode } from 'react';
import { normalizeName, type Person } from '../../../lib/people/identity.ts';
import { post, useApiQuery } from '../api.ts';
import { ActionForm, type FormValues, SuggestingField } from '../components/forms.tsx';
import { ActionButton, Card, EmptyState, Page, QueryBoundary } from '../components/layout.tsx';
import { Table } from '../components/table.tsx';
import { capital, time } from '../format.ts';

const saveOwners = (name: string, owners: string[]): Promise<unknown> =>
  post(`people/${encodeURIComponent(name)}/owners`, { owners });

const renderOwners = ({ name, owners }: Person): ReactNode => (
  <div className="row">
    {owners.length === 0 && <span className="muted">None</span>}
    {owners.map((owner) => (
      <ActionButton
        key={owner}
        subject={`Remove from ${name}`}
        action={() =>
          saveOwners(
            name,
            owners.filter((other) => other !== owner),
          )
        }
      >
        {owner} ×
      </ActionButton>
    ))}
  </div>
);

function People({ items }: { items: Person[] }): ReactNode {
  const knownOwners = useApiQuery<{ owners: string[] }>('at-risk/choices').data?.owners ?? [];
  function addOwner({ person, owner }: FormValues): Promise<unknown> {
    const name = normalizeName(person);
    return saveOwners(name, [...(items.find((one) => one.name === name)?.owners ?? []), owner]);
  }
  return (
    <>
      <Card title="Map a person to an owner" description="An owner is a name in your reports’ owner column.">
        <ActionForm action={addOwner} buttons={{ add: 'Add the owner' }} primary="add">
          <SuggestingField label="E-mail address" name="person" choices={items.map(({ name }) => [name])} />
          <SuggestingField label="Owner" name="owner" choices={knownOwners.map((owner) => [owner])} />
        </ActionForm>
      </Card>
      <Card title="Everyone" description="A role comes from the person’s groups, as of their last sign-in.">
        <Table
          label="people"
          rows={items}
          getKey={({ name }) => name}
          columns={[
            ['Person', ({ name }) => name],
            ['Role', ({ role }) => (role ? capital(role) : '–')],
            ['Last sign-in', ({ signed_in_at }) => (signed_in_at ? time(signed_in_at) : 'Never'), 'extra'],
            ['Owners', renderOwners],
          ]}
          empty={<EmptyState title="Nobody yet">People appear here once they sign in with a work account.</EmptyState>}
        />
      </Card>
    </>
  );
}

export const PeoplePage = (): ReactNode => (
  <Page title="People" description="Each starts on the advertisers of their owners, and can still see all others.">
    <QueryBoundary query={useApiQuery<{ items: Person[] }>('people')}>
      {(people) => <People {...people} />}
    </QueryBoundary>
  </Page>
);
