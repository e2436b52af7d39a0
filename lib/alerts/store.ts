/** The table of alerts. The whole alert is kept as JSON, beside the columns that it is searched by. */
import { type Alert, type AlertStatus, alertSchema } from '../../schemas/alert.ts';
import type { Level } from '../../schemas/generated.ts';
import { type Day, formatDay } from '../base/day.ts';
import type { Store } from '../platform/clickhouse/store.ts';
import type { RaisedAlert } from './alert.ts';
import { HAS_OWNER, withCurrentNames } from './names-store.ts';
import type { OutboxTopic } from './outbox/store.ts';

export const alertTopic: OutboxTopic<Alert> = {
  name: 'alerts',
  schema: alertSchema,
  entries: `SELECT id, written_at, body FROM alerts FINAL
    WHERE notify AND id NOT IN (SELECT alert_id FROM alert_endings WHERE status = 'withdrawn')`,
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

/** For a left join, in which an alert that is still active has an empty status. */
export const ENDINGS = '(SELECT alert_id, toString(ended.status) AS status FROM alert_endings AS ended FINAL)';

export const endAlerts = (store: Store, ids: string[], status: Exclude<AlertStatus, 'active'>): Promise<void> =>
  store.insert(
    'alert_endings',
    ids.map((id) => ({ alert_id: id, status })),
  );

/** Marks the churn alerts that may have come from data which arrived at `since`, and whose first day is `from`. */
export async function withdrawAlerts(
  store: Store,
  withdrawn: { source: string; from: Day; since: string },
): Promise<void> {
  const alerts = await store.query<{ id: string }>(
    `SELECT id FROM alerts FINAL WHERE source = {source:String} AND kind = 'churn'
       AND written_at >= parseDateTime64BestEffort({since:String}, 6, 'UTC')
       AND JSONExtractString(body, 'as_of') >= {from:String}`,
    { ...withdrawn, from: formatDay(withdrawn.from) },
  );
  const ids = alerts.map(({ id }) => id);
  await endAlerts(store, ids, 'withdrawn');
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

/** Builds a subquery for one page of alerts. It finds the page's keys first, so that only those bodies are kept. */
export const alertPageSql = (where: string, order: string): string => `(
  SELECT id, kind, time, body FROM alerts FINAL WHERE (source, level, unit_id, id) IN (
    SELECT source, level, unit_id, id FROM alerts FINAL WHERE ${where} ORDER BY ${order} LIMIT {limit:UInt32}))`;

export const NEWEST_FIRST = 'time DESC, id DESC';

const FILTER_COLUMNS = ['kind', 'source', 'level', 'unit_id', 'advertiser_id'] as const;
type AlertFilter = Partial<Record<(typeof FILTER_COLUMNS)[number], string>> & { owner?: string[] };

export type ListedAlert = Alert & { status: AlertStatus };

/** Lists alerts, newest first. */
export async function listAlerts(
  store: Store,
  filter: AlertFilter,
  limit: number,
  cursor?: string[],
): Promise<ListedAlert[]> {
  const conditions = FILTER_COLUMNS.filter((name) => filter[name]).map((name) => `${name} = {${name}:String}`);
  if (filter.owner) conditions.push(HAS_OWNER);
  if (cursor) conditions.push(AFTER_CURSOR);
  const rows = await store.query<{ body: string; status: AlertStatus | '' }>(
    `SELECT body, status FROM ${alertPageSql(conditions.join(' AND ') || 'true', NEWEST_FIRST)} AS alert
     LEFT JOIN ${ENDINGS} AS ending ON id = alert_id ORDER BY ${NEWEST_FIRST}`,
    { ...filter, limit, ...(cursor && { time: cursor[0], id: cursor[1] }) },
  );
  const alerts = rows.map(({ body, status }): ListedAlert => ({ ...JSON.parse(body), status: status || 'active' }));
  return withCurrentNames(store, alerts);
}
