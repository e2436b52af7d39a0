/** Adds an entry to the contact log. */
import { randomUUID } from 'node:crypto';
import { UserError } from '../../base/errors.ts';
import type { Context } from '../../platform/process/context.ts';
import { resolveSubject } from '../history/jobs.ts';
import { ensureCallScores } from '../model/jobs.ts';
import { type Contact, takesOffList } from './contact.ts';
import { insertContact, loadLosses } from './store.ts';

export interface NewContact extends Pick<Contact, 'author' | 'outcome' | 'note'> {
  /** Needed only when two sources have the same id. */
  source?: string;
  advertiser_id: string;
  unit_id?: string | null;
}

export async function logContact(context: Context, entry: NewContact): Promise<Contact> {
  const { store } = context;
  const { advertiser_id, unit_id = null, author, outcome, note } = entry;
  if (outcome === 'note' && !note) throw new UserError('invalid', 'The note is empty.');
  const level = unit_id ? 'unit' : 'advertiser';
  const { unit, lastClosed } = await resolveSubject(store, level, unit_id || advertiser_id, entry.source);
  if (unit.advertiser_id !== advertiser_id) {
    throw new UserError('invalid', `Unit "${unit_id}" belongs to "${unit.advertiser_id}", not to "${advertiser_id}".`);
  }
  const { source } = unit;
  const run = await ensureCallScores(context, { source, day: lastClosed });
  const time = new Date().toISOString();
  const contact = { id: randomUUID(), source, advertiser_id, unit_id, time, author, outcome, note };
  await insertContact(store, contact, run, takesOffList(outcome) ? await loadLosses(store, run, contact) : {});
  return contact;
}
