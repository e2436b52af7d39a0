/** The closed days that a score may read, counted back from it. Holes are left out, so an outage never looks like churn. */
import type { Day } from '../../base/day.ts';
import { NEVER } from '../../base/day.ts';
import type { Calendar } from '../../ingest/days/calendar.ts';
import { HISTORY_DAYS, REPORT, REPORT_WIDTH, type UnitHistory } from './history.ts';

export interface Timeline {
  asOf: Day;
  /** The first day that features may read. */
  from: Day;
  /** The closed days, newest first: a day's index here is how many days "ago" it was. */
  days: Day[];
  /** How many days ago each day was, or −1 for a hole. It is indexed by `day - from`. */
  ago: Int16Array;
  /** Whether the whole market rested, by days ago. */
  restDays: boolean[];
  calendar: Calendar;
}

export const isClosed = ({ first, closed }: Calendar, day: Day): boolean => closed[day - first] === 1;

const WEEK = 7;
/** A day is nearly empty if it has at most this share of the spenders of some day in the week that ends on it. */
const NEARLY_EMPTY_SHARE = 0.1;

/** A rest day is a weekly habit of the whole market: it was nearly empty, and so was the same day a week before. */
function isRestDay({ first, spenders }: Calendar, day: Day): boolean {
  function isNearlyEmpty(index: number): boolean {
    for (let other = Math.max(0, index + 1 - WEEK); other <= index; other++) {
      if (spenders[index] <= NEARLY_EMPTY_SHARE * spenders[other]) return true;
    }
    return false;
  }
  return day - first >= WEEK && isNearlyEmpty(day - first) && isNearlyEmpty(day - first - WEEK);
}

export function buildTimeline(calendar: Calendar, asOf: Day, window: number): Timeline {
  const from = Math.max(calendar.first, asOf + 1 - window - HISTORY_DAYS);
  const days: Day[] = [];
  const ago = new Int16Array(asOf + 1 - from);
  for (let day = asOf; day >= from; day--) {
    ago[day - from] = isClosed(calendar, day) ? days.push(day) - 1 : -1;
  }
  return { asOf, from, days, ago, restDays: days.map((day) => isRestDay(calendar, day)), calendar };
}

/** Finds the offset of the unit's first report row on or after the day, by binary search. */
export function findFirstRow({ reports }: UnitHistory, day: Day): number {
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
export function selectReportRows(unit: UnitHistory, from: Day, through: Day, knownOn: Day): number[] {
  const { reports } = unit;
  const rows: number[] = [];
  for (let row = findFirstRow(unit, from); row < reports.length; row += REPORT_WIDTH) {
    if (reports[row + REPORT.day] > through) break;
    if (isCurrent(reports, row, knownOn)) rows.push(row);
  }
  return rows;
}

/** The earliest of the timeline's last `count` closed days. */
export const startOfLastDays = ({ days }: Timeline, count: number): Day => days[Math.min(count, days.length) - 1];

/** How long ago a row's day was, or −1 if that is a hole or the row was not current at the timeline's end. */
export const daysAgo = (reports: Float64Array, row: number, { ago, from, asOf }: Timeline): number =>
  isCurrent(reports, row, asOf) ? ago[(reports[row + REPORT.day] | 0) - from] : -1;

/** The offsets of the unit's rows on the timeline's last `count` closed days, as they were known at its end. */
export function knownRows(unit: UnitHistory, timeline: Timeline, count: number = Infinity): number[] {
  const rows: number[] = [];
  const end = findFirstRow(unit, timeline.asOf + 1);
  for (let row = findFirstRow(unit, startOfLastDays(timeline, count)); row < end; row += REPORT_WIDTH) {
    if (daysAgo(unit.reports, row, timeline) >= 0) rows.push(row);
  }
  return rows;
}

/**
 * Adds the unit's spend to `costs`, which is indexed by days ago, and counts the unit among each day's `spenders`.
 * Returns how many days ago it last spent, or Infinity if it spent on none of those days.
 */
export function addSpend(unit: UnitHistory, timeline: Timeline, costs: number[], spenders?: number[]): number {
  const { reports } = unit;
  let idleDays = Infinity;
  for (
    let row = findFirstRow(unit, startOfLastDays(timeline, costs.length));
    row < reports.length;
    row += REPORT_WIDTH
  ) {
    if (reports[row + REPORT.day] > timeline.asOf) break;
    const ago = daysAgo(reports, row, timeline);
    if (ago < 0) continue;
    costs[ago] += reports[row + REPORT.cost];
    // A day may have a row for each segment, and the unit is counted only once.
    if (reports[row + REPORT.cost] <= 0 || idleDays === ago) continue;
    if (spenders) spenders[ago]++;
    idleDays = ago;
  }
  return idleDays;
}

/** The day of the unit's first row on the timeline, or NEVER. */
export function firstReportDay(unit: UnitHistory, timeline: Timeline): Day {
  const { reports } = unit;
  for (let row = findFirstRow(unit, timeline.from); row < reports.length; row += REPORT_WIDTH) {
    if (reports[row + REPORT.day] > timeline.asOf) break;
    if (daysAgo(reports, row, timeline) >= 0) return reports[row + REPORT.day];
  }
  return NEVER;
}
