/** An advertiser's contact log, and the form that adds to it. */
import { type ReactNode, useState } from 'react';
import { type Contact, MAX_NOTE_LENGTH, OUTCOME_LABELS, REST } from '../../../lib/calls/contacts/contact.ts';
import type { Page } from '../../../lib/platform/http/pagination.ts';
import { post, useApiQuery } from '../api.ts';
import { time } from '../format.ts';
import { withQuery } from '../route.ts';
import { Allowed } from './actor.tsx';
import { ActionForm, type FormValues, SelectField } from './forms.tsx';
import { Card, QueryBoundary } from './layout.tsx';

type Subject = Pick<Contact, 'source' | 'advertiser_id' | 'unit_id'>;

function ContactForm(subject: Subject): ReactNode {
  const [note, setNote] = useState('');
  const logContact = ({ outcome }: FormValues): Promise<void> =>
    post('contacts', { ...subject, outcome, note }).then(() => setNote(''));
  return (
    <ActionForm action={logContact} buttons={{ log: 'Log contact' }} primary="log">
      <label className="field wide">
        What was said
        <textarea rows={2} maxLength={MAX_NOTE_LENGTH} value={note} onChange={(event) => setNote(event.target.value)} />
      </label>
      <SelectField label="Outcome" name="outcome" options={Object.entries(OUTCOME_LABELS)} />
    </ActionForm>
  );
}

const FIRST_LENGTH = 5;
const MAX_LENGTH = 1000;

export function ContactLog(subject: Subject): ReactNode {
  const { source, advertiser_id } = subject;
  const [limit, setLimit] = useState(FIRST_LENGTH);
  const log = useApiQuery<Page<Contact>>(withQuery('contacts', { source, advertiser_id, limit }), {
    refreshSeconds: 10,
  });
  return (
    <Card
      title="Contacts"
      description={`Once reached, it leaves the list for ${REST.days} days, unless its loss at risk doubles.`}
    >
      <Allowed role="manager">
        <ContactForm {...subject} />
      </Allowed>
      <QueryBoundary query={log}>
        {({ items }) => (
          <ul className="alerts">
            {items.length === 0 && <li className="muted">Nobody has logged a contact yet.</li>}
            {items.map((contact) => (
              <li key={contact.id}>
                <b>{OUTCOME_LABELS[contact.outcome]}</b>
                <small>{[contact.author, time(contact.time), contact.unit_id].filter(Boolean).join(' · ')}</small>
                {contact.note && <blockquote>{contact.note}</blockquote>}
              </li>
            ))}
          </ul>
        )}
      </QueryBoundary>
      {log.data?.next && limit < MAX_LENGTH && (
        <button type="button" onClick={() => setLimit(MAX_LENGTH)}>
          Show older contacts
        </button>
      )}
    </Card>
  );
}
