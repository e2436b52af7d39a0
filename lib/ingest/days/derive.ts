/** The steps that bring a source's rows of `days` up to date. `deriveDays` does the reads and writes between them. */
import { isDeepStrictEqual } from 'node:util';
import type { Day } from '../../base/day.ts';
import { type Claims, classifyDays, type DayCounts, type DayVerdict } from './classify.ts';
import { type DayTotals, EMPTY_TOTALS, isRevised, type SourceDay, updateTotals } from './totals.ts';

/** One source's rows. A day that is left out is open and has no reports. */
export type DayRows = Map<Day, SourceDay>;

const OPEN: DayVerdict = { state: 'open', expected: 0 };

const getRow = (source: string, rows: DayRows, day: Day): SourceDay =>
  rows.get(day) ?? { source, day, changes: 0, level: 1, revision: 0, ...OPEN, ...EMPTY_TOTALS };

/** Selects the days whose reports have changed since they were last summed. */
export function selectChangedDays(
  source: string,
  stored: DayRows,
  counts: { day: Day; changes: number }[],
): SourceDay[] {
  return counts
    .filter(({ day, changes }) => getRow(source, stored, day).changes !== changes)
    .map(({ day, changes }) => ({ ...getRow(source, stored, day), changes }));
}

/** Returns all the rows, with new totals for the days that were summed. */
export function applyTotals(stored: DayRows, summed: SourceDay[], totals: Map<Day, DayTotals>): DayRows {
  const rows = new Map(stored);
  for (const row of summed) rows.set(row.day, updateTotals(row, totals.get(row.day) ?? EMPTY_TOTALS));
  return rows;
}

export const selectReportedDays = (days: DayRows): DayCounts => new Map([...days].filter(([, { rows }]) => rows > 0));

/** Gives every day its state, and lists the days in order. */
export function applyStates(source: string, rows: DayRows, claims: Claims): SourceDay[] {
  const verdicts = classifyDays(selectReportedDays(rows), claims);
  return [...new Set([...rows.keys(), ...verdicts.keys()])]
    .sort((a, b) => a - b)
    .map((day) => ({ ...getRow(source, rows, day), ...(verdicts.get(day) ?? OPEN) }));
}

/** Holds are judged again from the first day that was revised, or that is closed and among `marked`. */
export function findFirstDayToJudge(stored: DayRows, days: SourceDay[], marked: Day[]): Day | undefined {
  const isMarked = ({ day, state }: SourceDay): boolean => state === 'closed' && marked.includes(day);
  return days.find((row) => isRevised(stored.get(row.day), row) || isMarked(row))?.day;
}

/** Selects the rows that differ from the stored ones. A day gets the new revision if a score would read it differently. */
export function selectRowsToSave(
  stored: DayRows,
  days: SourceDay[],
  { levels, changedHolds }: { levels: Map<Day, number>; changedHolds: { day: Day }[] },
  revision: number,
): SourceDay[] {
  const daysWithNewHolds = new Set(changedHolds.map(({ day }) => day));
  return days
    .map((row) => ({ ...row, level: levels.get(row.day) ?? row.level }))
    .map((row) => (daysWithNewHolds.has(row.day) || isRevised(stored.get(row.day), row) ? { ...row, revision } : row))
    .filter((row) => !isDeepStrictEqual(row, stored.get(row.day)));
}
