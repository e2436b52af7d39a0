/** The `days` table, which has each day's state and totals, and the closings and changes from which it is derived. */
import type { Day } from '../../base/day.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import { nextTimestamp } from '../deliveries.ts';
import { buildCalendar, type Calendar } from './calendar.ts';
import type { Outage } from './outage.ts';
import type { SourceDay } from './totals.ts';

/** Lists days in order, for one source or for all. A day that is left out is open and has no reports. */
export function listDays(store: Store, source?: string): Promise<SourceDay[]> {
  return store.query(
    `SELECT * EXCEPT derived REPLACE toString(cost) AS cost FROM days FINAL
     ${source === undefined ? '' : 'WHERE source = {source:String}'} ORDER BY source, day`,
    { source: source ?? '' },
  );
}

/** For each day, the table keeps the row with the highest `version`. */
export function saveDays(store: Store, days: SourceDay[], version: number): Promise<void> {
  const rows = days.map((day) => ({ ...day, derived: version }));
  return store.insert('days', rows);
}

/** Lists the first and the last closed day of each source that has any. */
export function listClosedRanges(store: Store): Promise<{ source: string; first: Day; last: Day }[]> {
  return store.query(
    `SELECT source, min(day) AS first, max(day) AS last FROM days FINAL WHERE state = 'closed'
     GROUP BY source ORDER BY source`,
  );
}

export async function loadLastClosedDays(store: Store): Promise<Map<string, Day>> {
  return new Map((await listClosedRanges(store)).map(({ source, last }) => [source, last]));
}

export function listOutages(store: Store): Promise<Outage[]> {
  // Consecutive days have the same difference between their day and their row number.
  return store.query(
    `SELECT source, min(day) AS first, max(day) AS last,
       argMin(hole.advertisers, day) AS advertisers, argMin(hole.expected, day) AS expected
     FROM (SELECT *, day - row_number() OVER (PARTITION BY source ORDER BY day) AS run
           FROM days FINAL WHERE state = 'hole') AS hole
     GROUP BY source, run ORDER BY source, first`,
  );
}

export function listSlumps(store: Store): Promise<{ source: string; day: Day; level: number }[]> {
  return store.query("SELECT source, day, level FROM days FINAL WHERE state = 'closed' AND level < 1");
}

/** Returns the calendar up to `through`, and the source's last closed day, which may be later. */
export async function loadCalendar(store: Store, source: string, through: Day): Promise<[Calendar, Day]> {
  const closed = await store.query<{ day: Day; spenders: number; level: number }>(
    "SELECT day, spenders, level FROM days FINAL WHERE source = {source:String} AND state = 'closed' ORDER BY day",
    { source },
  );
  return [buildCalendar(closed.filter(({ day }) => day <= through)), closed.at(-1)?.day ?? 0];
}

/** Call this after the reports of these days have changed, so that `deriveDays` sums them again. */
export function markDaysChanged(
  store: Store,
  sources: { source: string; days: Day[] }[],
  { streamed = false, isRateChange = false } = {},
): Promise<void> {
  const counts = { changes: 1, rate_changes: Number(isRateChange), streamed };
  const rows = sources.flatMap(({ source, days }) => days.map((day) => ({ source, day, ...counts })));
  return store.insert('day_changes', rows);
}

/** Lists how often each day has changed, and whether any of its changes came from a stream. */
export function listDayChanges(
  store: Store,
  source: string,
): Promise<{ day: Day; changes: number; streamed: boolean }[]> {
  return store.query('SELECT day, changes, streamed FROM day_changes FINAL WHERE source = {source:String}', { source });
}

export interface Closing {
  day: Day;
  cause: 'sender' | 'forced' | 'later-reports' | 'reopened';
  /** In microseconds. Of a day's closings and reopenings, the latest counts. */
  at: number;
}

export async function addClosings(store: Store, source: string, days: Day[], cause: Closing['cause']): Promise<void> {
  const at = nextTimestamp();
  await store.insert(
    'closings',
    days.map((day) => ({ source, day, cause, at })),
  );
  await markDaysChanged(store, [{ source, days }]);
}

export function listClosings(store: Store, source: string): Promise<Closing[]> {
  const sql =
    'SELECT day, cause, max(closings.at) AS at FROM closings WHERE source = {source:String} GROUP BY day, cause';
  return store.query(sql, { source });
}

const CHANGED_SOURCES = `SELECT DISTINCT source FROM day_changes FINAL
  WHERE (source, day, changes) NOT IN (SELECT source, day, changes FROM days FINAL)`;

/** Lists the sources whose rows in `days` are out of date. */
export async function listChangedSources(store: Store): Promise<string[]> {
  return (await store.query<{ source: string }>(CHANGED_SOURCES)).map(({ source }) => source);
}

/** Lists the sources that have reports or closed days, including those whose reports are not yet summed. */
export async function listKnownSources(store: Store): Promise<string[]> {
  const rows = await store.query<{ source: string }>(
    `SELECT DISTINCT source
     FROM (${CHANGED_SOURCES} UNION ALL SELECT source FROM days FINAL WHERE rows > 0 OR state = 'closed')
     ORDER BY source`,
  );
  return rows.map(({ source }) => source);
}
