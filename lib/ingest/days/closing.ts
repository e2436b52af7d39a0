/** Which of a source's days are closed. A pure function of the evidence, so a replay or an undo needs no other logic. */
import type { Day } from '../../base/day.ts';
import { outageJudge } from './outage.ts';

export type DayState = 'open' | 'closed' | 'hole';

export interface Evidence {
  /** For each day with reports: its unit-days, and how many advertisers spent. */
  totals: Map<Day, { rows: number; advertisers: number }>;
  /** Each file's days, in order, and the day on which it was imported. */
  files: { days: Day[]; today: Day }[];
  /** The days that the sender called complete. */
  confirmed: Set<Day>;
  /** The last day that later reports in a stream have made due. */
  dueThrough: Day;
}

/** A day further than this from all others is taken for a wrong date. */
const LONE_DAYS = 30;

/** A gap of this many days between files is a weekend. */
const BRIDGED_DAYS = 2;

/** A stream's day is due once reports arrive for this many days later. */
const STREAM_LAG = 2;

const ascending = (days: Iterable<Day>): Day[] => [...days].sort((a, b) => a - b);

/** The days with reports, less the lone ones. Where all are lone, the fullest is the believable one. */
function believableDays(totals: Evidence['totals']): Set<Day> {
  const days = ascending(totals.keys());
  const near = days.filter((day, index) => day - days[index - 1] <= LONE_DAYS || days[index + 1] - day <= LONE_DAYS);
  const rowsOn = (day: Day): number => totals.get(day)?.rows ?? 0;
  return new Set(near.length ? near : days.sort((a, b) => rowsOn(b) - rowsOn(a) || b - a).slice(0, 1));
}

/** The last day that a stream's reports make due, or -1. A single row counts only where it follows the day before. */
export function dueByReports(totals: Evidence['totals'], streamed: Day[]): Day {
  const believable = believableDays(totals);
  const isWitness = (day: Day): boolean =>
    believable.has(day) && ((totals.get(day)?.rows ?? 0) > 1 || totals.has(day - 1));
  return Math.max(-1, ...streamed.filter(isWitness).map((day) => day - STREAM_LAG));
}

/** The days that files vouch for, and those in the longer gaps between them. */
function filedDays(files: Evidence['files'], believable: Set<Day>): Map<Day, 'covered' | 'missing'> {
  const spans = files.flatMap(({ days, today }) => {
    const kept = days.filter((day) => believable.has(day));
    return kept.length ? [{ first: kept[0], last: Math.min(kept[kept.length - 1], today - 1) }] : [];
  });
  const filed = new Map<Day, 'covered' | 'missing'>();
  let reached = NaN;
  for (const { first, last } of spans.sort((a, b) => a.first - b.first)) {
    const gap = first - reached - 1 <= BRIDGED_DAYS ? 'covered' : 'missing';
    for (let day = reached + 1; day < first; day++) filed.set(day, gap);
    for (let day = first; day <= last; day++) filed.set(day, 'covered');
    reached = Math.max(last, reached || 0);
  }
  return filed;
}

/** Days that are left out are open. `expected` is how many advertisers would usually spend. */
export function judgeDays(evidence: Evidence): Map<Day, { state: DayState; expected: number }> {
  const { totals, confirmed, dueThrough } = evidence;
  const believable = believableDays(totals);
  const filed = filedDays(evidence.files, believable);
  const days = ascending([...believable, ...filed.keys(), ...confirmed]);
  const verdicts = new Map<Day, { state: DayState; expected: number }>();
  const judge = outageJudge();
  for (let day = days[0]; day <= days[days.length - 1]; day++) {
    const isDue = day <= dueThrough;
    const isComplete = confirmed.has(day) || filed.get(day) === 'covered' || (isDue && believable.has(day));
    if (!isComplete && filed.has(day)) verdicts.set(day, { state: 'hole', expected: 0 });
    else if (isComplete || isDue) {
      const { isOutage, expected } = judge(day, totals.get(day)?.advertisers ?? 0);
      const state = isOutage && !confirmed.has(day) ? 'hole' : 'closed';
      // A stream's empty day that is no outage stays unknown.
      if (isComplete || isOutage) verdicts.set(day, { state, expected: Math.round(expected) });
    }
  }
  return verdicts;
}
