/** The inbox: alerts as a list of work, in which each is open, snoozed or handled until it ends by itself. */
import { groupBy } from 'es-toolkit';
import type { Alert } from '../../../schemas/alert.ts';
import type { Level } from '../../../schemas/generated.ts';
import { UserError } from '../../base/errors.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import { HAS_OWNER, withCurrentNames } from '../names-store.ts';
import { AFTER_CURSOR, alertCursor, alertPageSql, NEWEST_FIRST } from '../store.ts';

export const HANDLING_STATES = ['open', 'snoozed', 'handled'] as const;
export const ALERT_STATES = [...HANDLING_STATES, 'resolved', 'withdrawn'] as const;

/** What someone has done about an alert. An alert without one is open. */
export interface Handling {
  state: (typeof ALERT_STATES)[number];
  /** When a snoozed alert opens again. */
  until: string | null;
}

interface Note {
  time: string;
  /** This is empty for a note from before people could sign in. */
  author: string;
  note: string;
}

/** `notes` has every note, oldest first, and `note` is the text of the latest. */
export type InboxAlert = Alert & Handling & { note: string; notes: Note[] };

interface InboxFilter {
  state?: Handling['state'];
  source?: string;
  owner?: string[];
  advertiser_id?: string;
  /** With `unit_id`: whether those are the ids of units, which is the default, or of advertisers. */
  level?: Level;
  unit_id?: string[];
  /** The default is newest first. */
  order?: 'newest' | 'largest';
}

/**
 * The later of an alert's handling and its ending gives its state. A snooze that has run out reads as open, so no
 * job has to reopen it.
 */
const CURRENT_HANDLINGS = `(
  SELECT alert_id, argMax(event, time) AS state, if(state IN ('snoozed', 'open'), max(snoozed_until), NULL) AS until
  FROM (
    SELECT alert_id, time, if(state = 'snoozed' AND until <= now64(3), 'open', toString(state)) AS event,
      until AS snoozed_until FROM handlings FINAL
    UNION ALL SELECT alert_id, time, toString(status), NULL FROM alert_endings FINAL)
  GROUP BY alert_id)`;

function filterSql({ state, source, owner, advertiser_id, unit_id }: InboxFilter): string {
  const conditions = [
    state === 'open'
      ? `id NOT IN (SELECT alert_id FROM ${CURRENT_HANDLINGS} WHERE state != 'open')`
      : state && `id IN (SELECT alert_id FROM ${CURRENT_HANDLINGS} WHERE state = {state:String})`,
    source && 'source = {source:String}',
    // An alert about no advertiser, such as an outage, concerns every owner.
    owner && `(advertiser_id = '' OR ${HAS_OWNER})`,
    advertiser_id && 'advertiser_id = {advertiser_id:String}',
    unit_id && 'level = {level:String} AND unit_id IN {unit_id:Array(String)}',
  ];
  return conditions.filter(Boolean).join(' AND ') || 'true';
}

/** An alert about no advertiser, such as an outage, bears on all of them, so it counts as the largest. */
const SIZE = `if(kind = 'churn', toInt64(JSONExtractFloat(body, 'spend_at_risk')), ${Number.MAX_SAFE_INTEGER})`;

const ORDERS = {
  newest: { sql: NEWEST_FIRST, afterCursor: AFTER_CURSOR },
  largest: { sql: `${SIZE} DESC, id DESC`, afterCursor: `(${SIZE}, id) < (toInt64OrZero({size:String}), {id:String})` },
};

function listNotes(store: Store, ids: string[]): Promise<Array<Note & { alert_id: string }>> {
  return store.query(
    'SELECT alert_id, time, author, note FROM alert_notes FINAL WHERE alert_id IN {ids:Array(String)} ORDER BY time',
    { ids },
  );
}

/** Each alert comes with the cursor of the page that follows it. */
export async function listInbox(
  store: Store,
  filter: InboxFilter,
  limit: number,
  cursor: string[] = [],
): Promise<Array<InboxAlert & { cursor: string[] }>> {
  const [time, id, size = ''] = cursor;
  const order = ORDERS[filter.order ?? 'newest'];
  const page = alertPageSql(`${filterSql(filter)} AND ${id ? order.afterCursor : 'true'}`, order.sql);
  const rows = await store.query<Handling & { id: string; body: string; size: number }>(
    `SELECT id, body, ${SIZE} AS size, state, until FROM ${page} AS alert
     LEFT JOIN ${CURRENT_HANDLINGS} AS handled ON id = alert_id ORDER BY ${order.sql}`,
    { level: 'unit', ...filter, limit, time, id, size },
  );
  if (rows.length === 0) return [];
  const notesByAlert = groupBy(
    await listNotes(
      store,
      rows.map((row) => row.id),
    ),
    ({ alert_id }) => alert_id,
  );
  const alerts = rows.map((row) => {
    const alert: Alert = JSON.parse(row.body);
    const notes = (notesByAlert[row.id] ?? []).map(({ alert_id, ...note }) => note);
    return {
      ...alert,
      state: row.state || 'open',
      until: row.until,
      note: notes.at(-1)?.note ?? '',
      notes,
      cursor: [...alertCursor(alert), String(row.size)],
    };
  });
  return withCurrentNames(store, alerts);
}

/** Sets the state if one is given, and adds the note if there is one. Neither touches the other. */
export async function saveHandling(
  store: Store,
  id: string,
  { state, until, note, author }: Partial<Handling> & Omit<Note, 'time'>,
): Promise<void> {
  const [alert] = await store.query<{ advertiser_id: string }>(
    'SELECT advertiser_id FROM alerts WHERE id = {id:String} LIMIT 1',
    { id },
  );
  if (!alert) throw new UserError('not-found', `There is no alert "${id}".`);
  if (note) await store.insert('alert_notes', [{ alert_id: id, ...alert, author, note }]);
  if (state) await store.insert('handlings', [{ alert_id: id, state, until }]);
}
