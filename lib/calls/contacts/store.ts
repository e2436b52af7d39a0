/** The SQL of the contact log. */
import { formatDay } from '../../base/day.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import type { CallRun } from '../model/store.ts';
import { type Contact, REST } from './contact.ts';

/** The loss at risk of each row of a list that a contact is about. A list of advertisers has no rows for units. */
export async function loadLosses(store: Store, run: CallRun, contact: Contact): Promise<Record<string, number>> {
  const isOneUnit = run.level === 'unit' && contact.unit_id;
  const rows = await store.query<{ id: string; loss_at_risk: number }>(
    `SELECT ${run.level}_id AS id, loss_at_risk FROM call_scores FINAL
     WHERE source = {source:String} AND as_of = toDate({day:UInt16}) AND run = {run:UInt64}
       AND ${isOneUnit ? 'unit_id' : 'advertiser_id'} = {subject:String}`,
    { source: run.source, day: run.day, run: run.run, subject: isOneUnit || contact.advertiser_id },
  );
  return Object.fromEntries(rows.map(({ id, loss_at_risk }) => [id, loss_at_risk]));
}

export function insertContact(
  store: Store,
  contact: Contact,
  { day }: Pick<CallRun, 'day'>,
  losses: Record<string, number>,
): Promise<void> {
  return store.insert('contacts', [{ ...contact, unit_id: contact.unit_id ?? '', as_of: formatDay(day), losses }]);
}

/** The rows of `{source}`'s list of `{day}` that were contacted lately, each with the loss that would bring it back. */
export const RESTING_SQL = `
  SELECT entry.1 AS id, ${REST.lossFactor} * argMax(entry.2, time) AS returning_loss
  FROM (SELECT time, arrayJoin(losses) AS entry FROM contacts
    WHERE source = {source:String} AND as_of <= toDate({day:UInt16}) AND time > now64(3) - INTERVAL ${REST.days} DAY)
  GROUP BY id`;

export interface ContactFilter {
  source?: string;
  advertiser_id?: string;
  /** Only contacts from this instant on. */
  since?: string;
}

export const contactCursor = ({ time, id }: Contact): string[] => [time, id];

/** Lists contacts, newest first. */
export function listContacts(
  store: Store,
  filter: ContactFilter,
  limit: number,
  [time, id]: string[] = [],
): Promise<Contact[]> {
  const conditions = [
    filter.source && 'source = {source:String}',
    filter.advertiser_id && 'advertiser_id = {advertiser_id:String}',
    filter.since && "time >= parseDateTime64BestEffort({since:String}, 3, 'UTC')",
    id && "(time, id) < (parseDateTime64BestEffortOrZero({time:String}, 3, 'UTC'), {id:String})",
  ];
  return store.query(
    `SELECT id, source, advertiser_id, nullIf(unit_id, '') AS unit_id, time, author, outcome, note FROM contacts FINAL
     WHERE ${conditions.filter(Boolean).join(' AND ') || 'true'} ORDER BY time DESC, id DESC LIMIT {limit:UInt32}`,
    { ...filter, limit, time, id },
  );
}
