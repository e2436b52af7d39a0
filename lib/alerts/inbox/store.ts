/** The inbox: alerts as a list of work, in which each is open, snoozed or handled until it ends by itself. */
import type { Alert } from '../../../schemas/alert.ts';
import type { Level } from '../../../schemas/generated.ts';
import { UserError } from '../../base/errors.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import { AFTER_CURSOR } from '../store.ts';

export const HANDLING_STATES = ['open', 'snoozed', 'handled'] as const;
export const ALERT_STATES = [...HANDLING_STATES, 'resolved', 'withdrawn'] as const;

/** What someone has done about an alert. An alert without one is open. */
export interface Handling {
  state: (typeof ALERT_STATES)[number];
  /** When a snoozed alert opens again. */
  until: string | null;
  note: string;
}

export type InboxAlert = Alert & Handling;

interface InboxFilter {
  state?: Handling['state'];
  source?: string;
  owner?: string;
  advertiser_id?: string;
  /** With `unit_id`: whether those are the ids of units, which is the default, or of advertisers. */
  level?: Level;
  unit_id?: string[];
}

/**
 * The later of an alert's handling and its ending gives its state, and the note stays either way. A snooze that has
 * run out reads as open, so no job has to reopen it.
 */
const CURRENT_HANDLINGS = `(
  SELECT alert_id, argMax(event, time) AS state, if(state IN ('snoozed', 'open'), max(snoozed_until), NULL) AS until,
    max(written) AS note
  FROM (
    SELECT alert_id, time, if(state = 'snoozed' AND until <= now64(3), 'open', toString(state)) AS event,
      until AS snoozed_until, note AS written FROM handlings FINAL
    UNION ALL SELECT alert_id, time, toString(status), NULL, '' FROM alert_endings FINAL)
  GROUP BY alert_id)`;

function filterSql({ state, source, owner, advertiser_id, unit_id }: InboxFilter): string {
  const conditions = [
    state === 'open'
      ? `id NOT IN (SELECT alert_id FROM ${CURRENT_HANDLINGS} WHERE state != 'open')`
      : state && `id IN (SELECT alert_id FROM ${CURRENT_HANDLINGS} WHERE state = {state:String})`,
    source && 'source = {source:String}',
    // An alert about no advertiser, such as an outage, concerns every owner.
    owner && "(advertiser_id = '' OR JSONExtractString(body, 'owner') = {owner:String})",
    advertiser_id && 'advertiser_id = {advertiser_id:String}',
    unit_id && 'level = {level:String} AND unit_id IN {unit_id:Array(String)}',
  ];
  return conditions.filter(Boolean).join(' AND ') || 'true';
}

/** Lists alerts, newest first. The inner query finds the page's keys, so that only those bodies are read. */
export async function listInbox(
  store: Store,
  filter: InboxFilter,
  limit: number,
  cursor: string[] = [],
): Promise<InboxAlert[]> {
  const [time, id] = cursor;
  const rows = await store.query<Handling & { body: string }>(
    `SELECT body, state, until, note FROM (
       SELECT id, time, body FROM alerts FINAL WHERE (source, level, unit_id, id) IN (
         SELECT source, level, unit_id, id FROM alerts FINAL WHERE ${filterSql(filter)} AND ${id ? AFTER_CURSOR : 'true'}
         ORDER BY time DESC, id DESC LIMIT {limit:UInt32})
     ) AS alert LEFT JOIN ${CURRENT_HANDLINGS} AS handled ON id = alert_id ORDER BY time DESC, id DESC`,
    { level: 'unit', ...filter, limit, time, id },
  );
  return rows.map(({ body, state, ...handling }) => ({ ...JSON.parse(body), state: state || 'open', ...handling }));
}

export async function saveHandling(store: Store, id: string, handling: Handling): Promise<Handling> {
  const found = await store.query('SELECT 1 FROM alerts WHERE id = {id:String} LIMIT 1', { id });
  if (found.length === 0) throw new UserError('not-found', `There is no alert "${id}".`);
  await store.insert('handlings', [{ alert_id: id, ...handling }]);
  return handling;
}
