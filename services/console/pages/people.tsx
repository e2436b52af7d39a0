/** The admin's page of people, who are mapped to owners there. */
import type { ReactNode } from 'react';
import type { Person } from '../../../lib/people/identity.ts';
import { post, useApiMutation, useApiQuery } from '../api.ts';
import { Card, EmptyState, Notice, Page, QueryBoundary } from '../components/layout.tsx';
import { Table } from '../components/table.tsx';
import { capital, time } from '../format.ts';

type Mapping = Pick<Person, 'name' | 'owners'>;

interface PeopleProps {
  people: Person[];
  save(mapping: Mapping): void;
}

function PeopleTable({ people, save }: PeopleProps): ReactNode {
  const showOwners = ({ name, owners }: Person): ReactNode => (
    <div className="row">
      {owners.length === 0 && <span className="muted">None</span>}
      {owners.map((owner) => (
        <button
          key={owner}
          type="button"
          aria-label={`Remove ${owner} from ${name}`}
          onClick={() => save({ name, owners: owners.filter((other) => other !== owner) })}
        >
          {owner} ×
        </button>
      ))}
    </div>
  );
  return (
    <Table
      label="people"
      rows={people}
      getKey={({ name }) => name}
      columns={[
        ['Person', ({ name }) => name],
        ['Role', ({ role }) => (role ? capital(role) : '–')],
        ['Last sign-in', ({ signed_in_at }) => (signed_in_at ? time(signed_in_at) : 'Never'), 'extra'],
        ['Owners', showOwners],
      ]}
      empty={<EmptyState title="Nobody yet">People appear here once they sign in with a work account.</EmptyState>}
    />
  );
}

const SuggestingField = ({ label, name, choices }: { label: string; name: string; choices: string[] }): ReactNode => (
  <label className="field">
    {label}
    <input name={name} list={`${name}-choices`} autoComplete="off" required pattern=".*\S.*" />
    <datalist id={`${name}-choices`}>
      {choices.map((choice) => (
        <option key={choice} value={choice} />
      ))}
    </datalist>
  </label>
);

function MappingForm({ people, save }: PeopleProps): ReactNode {
  const knownOwners = useApiQuery<{ owners: string[] }>('at-risk/choices').data?.owners ?? [];
  function addOwner(form: FormData): void {
    const name = String(form.get('person')).trim().toLowerCase();
    const owners = people.find((person) => person.name === name)?.owners ?? [];
    save({ name, owners: [...owners, String(form.get('owner'))] });
  }
  return (
    <form className="fields" action={addOwner}>
      <SuggestingField label="E-mail address" name="person" choices={people.map(({ name }) => name)} />
      <SuggestingField label="Owner" name="owner" choices={knownOwners} />
      <button type="submit" className="primary">
        Add the owner
      </button>
    </form>
  );
}

export function PeoplePage(): ReactNode {
  const { mutate: save, error } = useApiMutation(({ name, owners }: Mapping) =>
    post(`people/${encodeURIComponent(name)}/owners`, { owners }),
  );
  return (
    <Page title="People" description="Each starts on the advertisers of their owners, and can still see all others.">
      {error && <Notice tone="bad">{error.message}</Notice>}
      <QueryBoundary query={useApiQuery<{ items: Person[] }>('people')}>
        {({ items }) => (
          <>
            <Card title="Map a person to an owner" description="An owner is a name in your reports’ owner column.">
              <MappingForm people={items} save={save} />
            </Card>
            <Card title="Everyone" description="A role comes from the person’s groups, as of their last sign-in.">
              <PeopleTable people={items} save={save} />
            </Card>
          </>
        )}
      </QueryBoundary>
    </Page>
  );
}
