/** Each source's days: their state and their totals, derived from the reports, the imports and the closings. */
import { isDeepStrictEqual } from 'node:util';
import type { Calendar } from '../churn/history.ts';
import type { Day } from '../day.ts';
import { type DayState, dueByReports, judgeDays } from '../days/closing.ts';
import { stamp } from './deliveries.ts';
import { listImports } from './imports.ts';
import { type DayTotals, sumDays } from './reports.ts';
import type { Store } from './store.ts';

export interface SourceDay extends DayTotals {
  source: string;
  day: Day;
  state: DayState;
  /** How many advertisers would usually spend on it; 0 when that is not known. */
  expected: number;
  /** How many changes to its reports the totals take in. */
  changes: number;
}

type Cause = 'sender' | 'later-reports';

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

const NO_REPORTS: DayTotals = { rows: 0, cost: '0', spenders: 0, advertisers: 0 };

/** A quick derivation sums changed days again only up to this many rows. */
const QUICK_ROWS = 200_000;

/**
 * Brings a source's days up to date, and returns the day that its streamed reports have newly made due, if any. A
 * quick derivation, which a busy stream can afford every second, puts off the large sums that decide nothing.
 */
export async function deriveDays(store: Store, source: string, { quick = false } = {}): Promise<Day | undefined> {
  const derived = stamp();
  // A file is marked as published after its changes are noted, so read in the opposite order.
  const imports = await listImports(store);
  const closings = await store.query<{ day: Day; cause: Cause }>(
    'SELECT day, cause FROM closings WHERE source = {source:String}',
    { source },
  );
  const [before, written] = await Promise.all([
    listDays(store, source).then((days) => new Map(days.map((row) => [row.day, row]))),
    store.query<{ day: Day; changes: number; streamed: boolean }>(
      'SELECT day, changes, streamed FROM day_changes FINAL WHERE source = {source:String}',
      { source },
    ),
  ]);
  const closedBy = (cause: Cause): Day[] => closings.filter((row) => row.cause === cause).map(({ day }) => day);
  const evidence = {
    files: imports
      .filter(({ kind, state }) => kind === 'reports' && (state === 'published' || state === 'done'))
      .flatMap(({ sources, today }) =>
        sources.filter((of) => of.source === source).map(({ days }) => ({ days, today })),
      ),
    confirmed: new Set(closedBy('sender')),
    dueThrough: Math.max(-1, ...closedBy('later-reports')),
  };

  const after = new Map(before);
  const rowOf = (day: Day): SourceDay =>
    after.get(day) ?? { source, day, state: 'open', expected: 0, changes: 0, ...NO_REPORTS };
  const stale = written.filter(({ day, changes }) => rowOf(day).changes !== changes);
  const isCheap = stale.reduce((sum, { day }) => sum + rowOf(day).rows, 0) <= QUICK_ROWS;
  const matters = (day: Day): boolean => {
    const { rows, state } = rowOf(day);
    const isOwed = state === 'hole' || day <= evidence.dueThrough || evidence.confirmed.has(day);
    return rows < 2 || (state === 'closed' ? isCheap : isOwed);
  };
  const resummed = stale.filter(({ day }) => !quick || matters(day));
  const totals = await sumDays(
    store,
    source,
    resummed.map(({ day }) => day),
  );
  for (const { day, changes } of resummed) {
    const [old, now] = [rowOf(day), totals.get(day) ?? NO_REPORTS];
    // Features read `spenders`, so a restatement must not reach back through it into earlier scores.
    const spenders = old.state === 'closed' && old.rows === now.rows ? old.spenders : now.spenders;
    after.set(day, { ...old, ...now, spenders, changes });
  }

  const reported = new Map([...after].filter(([, { rows }]) => rows > 0));
  const verdicts = judgeDays({ ...evidence, totals: reported });
  const rows = [...new Set([...after.keys(), ...verdicts.keys()])]
    .map((day) => ({ ...rowOf(day), ...(verdicts.get(day) ?? { state: 'open', expected: 0 }) }))
    .filter((row) => !isDeepStrictEqual(row, before.get(row.day)));
  const due = dueByReports(
    reported,
    written.filter(({ streamed }) => streamed).map(({ day }) => day),
  );
  const isNewlyDue = due > evidence.dueThrough;
  // While a closing is owed, its day stays marked as changed, so that the next run finds it if this one is killed.
  if (isNewlyDue) await noteChanges(store, [{ source, days: [due] }]);
  await store.insert(
    'days',
    rows.map((row) => ({ ...row, derived })),
  );
  return isNewlyDue ? due : undefined;
}
