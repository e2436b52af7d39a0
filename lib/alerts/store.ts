import type { Alert } from '../../schemas/alert.ts';
import type { Level } from '../../schemas/generated.ts';
import { type Day, formatDay } from '../base/day.ts';
import type { Store } from '../platform/clickhouse/store.ts';

export interface RaisedAlert extends Alert {
  /** For churn: only a day below the threshold from this one on ends the episode. */
  earliestEnd?: Day;
}

/** An id that is stored already changes nothing. With `notify`, the outbox sends them on. */
export function addAlerts(store: Store, alerts: RaisedAlert[], notify = true): Promise<void> {
  const rows = alerts.map(({ earliestEnd = 0, ...alert }) => {
    const { id, kind, time, source, level, unit_id, advertiser_id } = alert;
    const keys = { id, kind, time, source, level, unit_id, advertiser_id };
    return { ...keys, earliest_end: formatDay(earliestEnd), notify, body: JSON.stringify(alert) };
  });
  return store.insert('alerts', rows);
}

/** For each of these units that has had an alert, the day from which a calm one ends its last episode. */
export async function earliestEnds(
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

const ALERT_FILTERS = ['kind', 'source', 'level', 'unit_id', 'advertiser_id'] as const;
type AlertFilter = Partial<Record<(typeof ALERT_FILTERS)[number], string>>;

/** Newest first, from just past the alert with the time and id in `after`. */
export async function listAlerts(store: Store, filter: AlertFilter, limit: number, after?: string[]): Promise<Alert[]> {
  const conditions = ALERT_FILTERS.filter((name) => filter[name]).map((name) => `${name} = {${name}:String}`);
  if (after) conditions.push("(time, id) < (parseDateTime64BestEffortOrZero({time:String}, 3, 'UTC'), {id:String})");
  const rows = await store.query<{ body: string }>(
    `SELECT body FROM alerts FINAL WHERE ${conditions.join(' AND ') || 'true'}
     ORDER BY time DESC, id DESC LIMIT {limit:UInt32}`,
    { ...filter, limit, ...(after && { time: after[0], id: after[1] }) },
  );
  return rows.map(({ body }) => JSON.parse(body));
}
