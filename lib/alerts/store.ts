/** The table of alerts. The whole alert is kept as JSON, beside the columns that it is searched by. */
import { type Alert, alertSchema } from '../../schemas/alert.ts';
import type { Level } from '../../schemas/generated.ts';
import { type Day, formatDay } from '../base/day.ts';
import type { Store } from '../platform/clickhouse/store.ts';
import type { RaisedAlert } from './alert.ts';
import type { OutboxTopic } from './outbox/store.ts';

export const alertTopic: OutboxTopic<Alert> = {
  name: 'alerts',
  schema: alertSchema,
  entries: 'SELECT id, written_at, body FROM alerts FINAL WHERE notify',
  table: 'alerts',
  key: (alert) => alert.unit_id ?? alert.source,
  webhook: true,
};

/** Features call `raiseAlerts` instead. The table keeps the first alert with each id. */
export function insertAlerts(store: Store, alerts: RaisedAlert[], notify: boolean): Promise<void> {
  const rows = alerts.map(({ earliestEnd = 0, ...alert }) => {
    const { id, kind, time, source, level, unit_id, advertiser_id } = alert;
    const keys = { id, kind, time, source, level, unit_id, advertiser_id };
    return { ...keys, earliest_end: formatDay(earliestEnd), notify, body: JSON.stringify(alert) };
  });
  return store.insert('alerts', rows);
}

/** For each of these units that has had an alert, the first day on which a recovery would end its last episode. */
export async function loadEarliestEnds(
  store: Store,
  source: string,
  level: Level,
  ids: string[],
): Promise<Map<string, Day>> {
  const rows = await store.query<{ unit_id: string; day: Day }>(
    `SELECT unit_id, toUInt16(max(earliest_end)) AS day FROM alerts FINAL
     WHERE source = {source:String} AND level = {level:String} AND unit_id IN {ids:Array(String)} GROUP BY unit_id`,
    { source, level, ids },
  );
  return new Map(rows.map(({ unit_id, day }) => [unit_id, day]));
}

/** Lists of alerts are paged by time and id, newest first. */
export const alertCursor = ({ time, id }: Alert): string[] => [time, id];

/** Selects the alerts that follow a cursor, which is given as the parameters `time` and `id`. */
export const AFTER_CURSOR = "(time, id) < (parseDateTime64BestEffortOrZero({time:String}, 3, 'UTC'), {id:String})";

const FILTER_COLUMNS = ['kind', 'source', 'level', 'unit_id', 'advertiser_id'] as const;
type AlertFilter = Partial<Record<(typeof FILTER_COLUMNS)[number], string>>;

/** Lists alerts, newest first. */
export async function listAlerts(
  store: Store,
  filter: AlertFilter,
  limit: number,
  cursor?: string[],
): Promise<Alert[]> {
  const conditions = FILTER_COLUMNS.filter((name) => filter[name]).map((name) => `${name} = {${name}:String}`);
  if (cursor) conditions.push(AFTER_CURSOR);
  const rows = await store.query<{ body: string }>(
    `SELECT body FROM alerts FINAL WHERE ${conditions.join(' AND ') || 'true'}
     ORDER BY time DESC, id DESC LIMIT {limit:UInt32}`,
    { ...filter, limit, ...(cursor && { time: cursor[0], id: cursor[1] }) },
  );
  return rows.map(({ body }) => JSON.parse(body));
}
