/** Each source's days: their state and their totals, and the notes from which derive-days.ts works them out. */

import type { Day } from '../../base/day.ts';
import type { Calendar } from '../../churn/windows/history.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import type { DayTotals } from '../reports/store.ts';
import type { DayState } from './closing.ts';

export interface SourceDay extends DayTotals {
  source: string;
  day: Day;
  state: DayState;
  /** How many advertisers would usually spend on it; 0 when that is not known. */
  expected: number;
  /** How many changes to its reports the totals take in. */
  changes: number;
}

export type Cause = 'sender' | 'later-reports';

/** In order. A day that is left out is open and has no reports. */
export function listDays(store: Store, source?: string): Promise<SourceDay[]> {
  return store.query(
    `SELECT * EXCEPT derived REPLACE toString(cost) AS cost FROM days FINAL
     ${source === undefined ? '' : 'WHERE source = {source:String}'} ORDER BY source, day`,
    { source: source ?? '' },
  );
}

/** For each source that has any. */
export function closedDays(store: Store): Promise<{ source: string; first: Day; last: Day }[]> {
  return store.query(
    `SELECT source, min(day) AS first, max(day) AS last FROM days FINAL WHERE state = 'closed'
     GROUP BY source ORDER BY source`,
  );
}

export async function lastClosedDays(store: Store): Promise<Map<string, Day>> {
  return new Map((await closedDays(store)).map(({ source, last }) => [source, last]));
}

/** A run of holes. The counts are of its first day; both are 0 for a gap between files. */
export interface Outage {
  source: string;
  first: Day;
  last: Day;
  advertisers: number;
  expected: number;
}

export function outages(store: Store): Promise<Outage[]> {
  return store.query(
    `SELECT source, min(day) AS first, max(day) AS last,
       argMin(hole.advertisers, day) AS advertisers, argMin(hole.expected, day) AS expected
     FROM (SELECT *, day - row_number() OVER (PARTITION BY source ORDER BY day) AS run
           FROM days FINAL WHERE state = 'hole') AS hole
     GROUP BY source, run ORDER BY source, first`,
  );
}

/** The calendar as far as `through`, and the last day that is closed at all. */
export async function readCalendar(store: Store, source: string, through: Day): Promise<[Calendar, Day]> {
  const all = await store.query<{ day: Day; spenders: number }>(
    "SELECT day, spenders FROM days FINAL WHERE source = {source:String} AND state = 'closed' ORDER BY day",
    { source },
  );
  const days = all.filter(({ day }) => day <= through);
  const first = days[0]?.day ?? 0;
  const length = (days.at(-1)?.day ?? -1) - first + 1;
  const calendar = { first, closed: new Uint8Array(length), spenders: new Uint32Array(length) };
  for (const { day, spenders } of days) {
    calendar.closed[day - first] = 1;
    calendar.spenders[day - first] = spenders;
  }
  return [calendar, all.at(-1)?.day ?? 0];
}

/** Call it after the reports of these days have changed. */
export function noteChanges(store: Store, sources: { source: string; days: Day[] }[], streamed = false): Promise<void> {
  const rows = sources.flatMap(({ source, days }) => days.map((day) => ({ source, day, changes: 1, streamed })));
  return store.insert('day_changes', rows);
}

export async function addClosing(store: Store, source: string, day: Day, cause: Cause): Promise<void> {
  await store.insert('closings', [{ source, day, cause }]);
  await noteChanges(store, [{ source, days: [day] }]);
}

/** The sources whose days are out of date. */
export async function changedSources(store: Store): Promise<string[]> {
  const rows = await store.query<{ source: string }>(
    `SELECT DISTINCT source FROM day_changes FINAL
     WHERE (source, day, changes) NOT IN (SELECT source, day, changes FROM days FINAL)`,
  );
  return rows.map(({ source }) => source);
}
