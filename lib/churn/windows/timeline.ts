/** The days behind a score, counted back from it. Holes are left out, so an outage never looks like a quiet spell. */
import type { Day } from '../../base/day.ts';
import { type Calendar, HISTORY_DAYS, NEVER, REPORT, REPORT_WIDTH, type UnitHistory } from './history.ts';

export interface Timeline {
  asOf: Day;
  /** The first day that features may read. */
  from: Day;
  /** The closed days, newest first: a day's index here is how long "ago" it was. */
  days: Day[];
  /** By `day - from`, how long ago that day was, or −1 for a hole. */
  ago: Int16Array;
  /** By `ago`, whether the whole market rested. */
  rested: boolean[];
  calendar: Calendar;
}

export const isClosed = ({ first, closed }: Calendar, day: Day): boolean => closed[day - first] === 1;

/** A market rests by habit: almost nobody spent, and it was the same a week before. */
function rests({ first, spenders }: Calendar, day: Day): boolean {
  function isEmpty(index: number): boolean {
    for (let other = Math.max(0, index - 6); other <= index; other++)
      if (spenders[index] <= 0.1 * spenders[other]) return true;
    return false;
  }
  return day - first >= 7 && isEmpty(day - first) && isEmpty(day - first - 7);
}

export function timelineOf(calendar: Calendar, asOf: Day, window: number): Timeline {
  const from = Math.max(calendar.first, asOf + 1 - window - HISTORY_DAYS);
  const days: Day[] = [];
  const ago = new Int16Array(asOf + 1 - from);
  for (let day = asOf; day >= from; day--) {
    ago[day - from] = isClosed(calendar, day) ? days.push(day) - 1 : -1;
  }
  return { asOf, from, days, ago, rested: days.map((day) => rests(calendar, day)), calendar };
}

/** The offset of the unit's first report row that is on or after the day. */
export function firstRowFrom({ reports }: UnitHistory, day: Day): number {
  let low = 0;
  let high = (reports.length / REPORT_WIDTH) | 0;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (reports[middle * REPORT_WIDTH + REPORT.day] < day) low = middle + 1;
    else high = middle;
  }
  return low * REPORT_WIDTH;
}

const isCurrent = (reports: Float64Array, row: number, on: Day): boolean =>
  reports[row + REPORT.knownFrom] <= on && on < reports[row + REPORT.knownUntil];

/** The offsets of the unit's rows from `from` to `through`, in the versions that were current on `knownOn`. */
export function rowsOf(unit: UnitHistory, from: Day, through: Day, knownOn: Day): number[] {
  const { reports } = unit;
  const rows: number[] = [];
  for (let row = firstRowFrom(unit, from); row < reports.length; row += REPORT_WIDTH) {
    if (reports[row + REPORT.day] > through) break;
    if (isCurrent(reports, row, knownOn)) rows.push(row);
  }
  return rows;
}

/** The earliest of the timeline's last so many closed days. */
export const firstOfLast = ({ days }: Timeline, count: number): Day => days[Math.min(count, days.length) - 1];

/** How long ago a row's day was, or −1 if that is a hole or the row was not current at the timeline's end. */
export const agoOf = (reports: Float64Array, row: number, { ago, from, asOf }: Timeline): number =>
  isCurrent(reports, row, asOf) ? ago[(reports[row + REPORT.day] | 0) - from] : -1;

/** The offsets of the unit's rows on the timeline's last so many closed days, as they were known at its end. */
export const knownRows = (unit: UnitHistory, timeline: Timeline, count: number = Infinity): number[] =>
  rowsOf(unit, firstOfLast(timeline, count), timeline.asOf, timeline.asOf).filter(
    (row) => agoOf(unit.reports, row, timeline) >= 0,
  );

/**
 * Adds the unit's spend on each of the last days to `costs`, by `ago`, and counts it among each day's `spenders`.
 * Gives how long ago it last spent, or Infinity if not on these days.
 */
export function addSpend(unit: UnitHistory, timeline: Timeline, costs: number[], spenders?: number[]): number {
  const { reports } = unit;
  let idleDays = Infinity;
  for (let row = firstRowFrom(unit, firstOfLast(timeline, costs.length)); row < reports.length; row += REPORT_WIDTH) {
    if (reports[row + REPORT.day] > timeline.asOf) break;
    const ago = agoOf(reports, row, timeline);
    if (ago < 0) continue;
    costs[ago] += reports[row + REPORT.cost];
    if (reports[row + REPORT.cost] <= 0 || idleDays === ago) continue;
    if (spenders) spenders[ago]++;
    idleDays = ago;
  }
  return idleDays;
}

/** The day of the unit's first row on the timeline, or NEVER. */
export function openedOn(unit: UnitHistory, timeline: Timeline): Day {
  const { reports } = unit;
  for (let row = firstRowFrom(unit, timeline.from); row < reports.length; row += REPORT_WIDTH) {
    if (reports[row + REPORT.day] > timeline.asOf) break;
    if (agoOf(reports, row, timeline) >= 0) return reports[row + REPORT.day];
  }
  return NEVER;
}
