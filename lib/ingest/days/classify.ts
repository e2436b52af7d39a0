/**
 * Decides which of a source's days are closed, and which are holes. It is a pure function of the evidence, so a
 * redelivery, a backfill or an undo needs no logic of its own.
 */
import type { Day } from '../../base/day.ts';
import { createOutageDetector } from './outage.ts';

/** On a closed day, a unit with no row spent nothing. On an open day or in a hole, its spend is unknown. */
export type DayState = 'open' | 'closed' | 'hole';

/** For each day with reports: its number of unit-days, and how many advertisers spent. */
export type DayCounts = Map<Day, { rows: number; advertisers: number }>;

/** The reasons to take days for complete. */
export interface Claims {
  /** Each file's days, in order, and the day on which it was imported. The last has no rows if its title names it. */
  files: { days: Day[]; today: Day }[];
  /** The days that the sender closed explicitly. */
  confirmed: Set<Day>;
  /** Those of them that close even though they lie beyond the last report. */
  forced?: Set<Day>;
  /** The days that were reopened, and that nothing has closed since. */
  reopened?: Set<Day>;
  /** The last day that later reports in a stream have made due, or -1. */
  dueThrough: Day;
}

export interface DayVerdict {
  state: DayState;
  /** How many advertisers would usually spend on the day, or 0 when that is not known. */
  expected: number;
}

/** A day that is further than this from every other is taken for a wrong date. */
const MAX_DAYS_FROM_OTHERS = 30;

/** A gap of up to this many days between files may be a weekend. */
const MAX_BRIDGED_DAYS = 2;

/** A stream's day is due once reports arrive for this many days later. */
const STREAM_LAG_DAYS = 2;

/** Day 0 was a Thursday. */
const isWeekend = (day: Day): boolean => [2, 3].includes(day % 7);

const sortDays = (days: Iterable<Day>): Day[] => [...days].sort((a, b) => a - b);

/** The days with reports, without the outliers. If every day is an outlier, the one with the most rows is kept. */
function findPlausibleDays(counts: DayCounts): Set<Day> {
  const days = sortDays(counts.keys());
  const plausible = days.filter(
    (day, index) => day - days[index - 1] <= MAX_DAYS_FROM_OTHERS || days[index + 1] - day <= MAX_DAYS_FROM_OTHERS,
  );
  if (plausible.length > 0) return new Set(plausible);
  const countRows = (day: Day): number => counts.get(day)?.rows ?? 0;
  return new Set(days.sort((a, b) => countRows(b) - countRows(a) || b - a).slice(0, 1));
}

/**
 * The last day that a stream's reports make due, or -1. A day with a single row may be a wrong date, so it counts only
 * if the day before it has reports.
 */
export function findLastDueDay(counts: DayCounts, streamedDays: Day[]): Day {
  const plausible = findPlausibleDays(counts);
  const isTrusted = (day: Day): boolean =>
    plausible.has(day) && ((counts.get(day)?.rows ?? 0) > 1 || counts.has(day - 1));
  return Math.max(-1, ...streamedDays.filter(isTrusted).map((day) => day - STREAM_LAG_DAYS));
}

/** Marks the days that files cover, and the days in the longer gaps between files. */
function computeFileCoverage(
  files: Claims['files'],
  counts: DayCounts,
  plausible: Set<Day>,
): Map<Day, 'covered' | 'missing'> {
  const spans = files.flatMap(({ days, today }) => {
    const kept = days.filter((day) => plausible.has(day) || !counts.has(day));
    return kept.length ? [{ first: kept[0], last: Math.min(kept[kept.length - 1], today - 1) }] : [];
  });
  const coverage = new Map<Day, 'covered' | 'missing'>();
  // A day between files is a day of rest only if nobody spent a week before either, or else if it is at a weekend.
  const isRestDay = (day: Day): boolean =>
    coverage.get(day - 7) === 'covered' ? !counts.get(day - 7)?.advertisers : isWeekend(day);
  let coveredThrough: Day | undefined;
  for (const { first, last } of spans.sort((a, b) => a.first - b.first)) {
    const gapStart = coveredThrough === undefined ? first : coveredThrough + 1;
    const isShort = first - gapStart <= MAX_BRIDGED_DAYS;
    for (let day = gapStart; day < first; day++) coverage.set(day, isShort && isRestDay(day) ? 'covered' : 'missing');
    for (let day = first; day <= last; day++) coverage.set(day, 'covered');
    coveredThrough = Math.max(last, coveredThrough ?? 0);
  }
  return coverage;
}

/** Returns the closed days and the holes, in order of day. A day that is left out is open. */
export function classifyDays(counts: DayCounts, claims: Claims): Map<Day, DayVerdict> {
  const { files, forced, reopened, dueThrough } = claims;
  const plausible = findPlausibleDays(counts);
  const coverage = computeFileCoverage(files, counts, plausible);
  // A close can overtake its own reports, so it waits for them, or for those of a later day.
  const lastReported = Math.max(...plausible);
  const confirmed = new Set(
    [...claims.confirmed].filter((day) => day <= lastReported || counts.has(day) || forced?.has(day)),
  );
  const days = sortDays([...plausible, ...coverage.keys(), ...confirmed]);
  const verdicts = new Map<Day, DayVerdict>();
  const detectOutage = createOutageDetector();
  for (let day = days[0]; day <= days[days.length - 1]; day++) {
    if (reopened?.has(day)) continue;
    const isDue = day <= dueThrough;
    const isComplete = confirmed.has(day) || coverage.get(day) === 'covered' || (isDue && plausible.has(day));
    if (!isComplete && coverage.has(day)) {
      verdicts.set(day, { state: 'hole', expected: 0 });
    } else if (isComplete || isDue) {
      const advertisers = counts.get(day)?.advertisers ?? 0;
      const { isOutage: isLow, expected } = detectOutage(day, advertisers);
      // While anyone spends the day is closed, and only the advertisers that are missing are held.
      const isOutage = isLow && advertisers === 0;
      const state = isOutage && !confirmed.has(day) ? 'hole' : 'closed';
      // A stream's empty day stays open unless it is an outage, since nothing says that it is complete.
      if (isComplete || isOutage) verdicts.set(day, { state, expected: Math.round(expected) });
    }
  }
  return verdicts;
}
