/** Alerts as a list of work: each is open, handled, or snoozed for a while. */
import type { Alert } from '../../../schemas/alert.ts';
import { UserError } from '../../base/errors.ts';
import type { Store } from '../../platform/clickhouse/store.ts';

export const ALERT_STATES = ['open', 'snoozed', 'handled'] as const;

export interface Handling {
  state: (typeof ALERT_STATES)[number];
  /** When a snoozed alert opens again. */
  until: string | null;
  note: string;
}

export type InboxAlert = Alert & Handling;

export interface InboxFilter {
  state?: Handling['state'];
  source?: string;
  owner?: string;
  advertiser_id?: string;
  unit_id?: string[];
}

const HANDLINGS = `(
  SELECT alert_id, if(handling.state = 'snoozed' AND until <= now64(3), 'open', toString(handling.state)) AS state,
    until, note FROM handlings AS handling FINAL)`;

function conditionsOf({ state, source, owner, advertiser_id, unit_id }: InboxFilter): string {
  const conditions = [
    state === 'open'
      ? `id NOT IN (SELECT alert_id FROM ${HANDLINGS} WHERE state != 'open')`
      : state && `id IN (SELECT alert_id FROM ${HANDLINGS} WHERE state = {state:String})`,
    source && 'source = {source:String}',
    // An outage or a drifting model concerns every owner.
    owner && "(kind != 'churn' OR JSONExtractString(body, 'owner') = {owner:String})",
    advertiser_id && 'advertiser_id = {advertiser_id:String}',
    unit_id && "level = 'unit' AND unit_id IN {unit_id:Array(String)}",
  ];
  return conditions.filter(Boolean).join(' AND ') || 'true';
}

/** Newest first, from just past the time and id in `after`. Only the page's bodies are read. */
export async function listInbox(
  store: Store,
  filter: InboxFilter,
  limit: number,
  after: string[] = [],
): Promise<InboxAlert[]> {
  const [time, id] = after;
  const past = id ? "(time, id) < (parseDateTime64BestEffortOrZero({time:String}, 3, 'UTC'), {id:String})" : 'true';
  const rows = await store.query<Handling & { body: string }>(
    `SELECT body, state, until, note FROM (
       SELECT id, time, body FROM alerts FINAL WHERE (source, level, unit_id, id) IN (
         SELECT source, level, unit_id, id FROM alerts FINAL WHERE ${conditionsOf(filter)} AND ${past}
         ORDER BY time DESC, id DESC LIMIT {limit:UInt32})
     ) AS alert LEFT JOIN ${HANDLINGS} AS handled ON id = alert_id ORDER BY time DESC, id DESC`,
    { ...filter, limit, time, id },
  );
  return rows.map(({ body, state, ...handling }) => ({ ...JSON.parse(body), state: state || 'open', ...handling }));
}

export async function handleAlert(store: Store, id: string, handling: Handling): Promise<Handling> {
  const found = await store.query('SELECT 1 FROM alerts WHERE id = {id:String} LIMIT 1', { id });
  if (found.length === 0) throw new UserError('not-found', `There is no alert "${id}".`);
  await store.insert('handlings', [{ alert_id: id, ...handling }]);
  return handling;
}
