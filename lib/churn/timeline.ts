/** The days behind a score, counted back from it. Holes are left out, so an outage never looks like a quiet spell. */
import type { Day } from '../day.ts';
import { type Calendar, HISTORY_DAYS, REPORT, REPORT_WIDTH, type UnitHistory } from './history.ts';

export interface Timeline {
  asOf: Day;
  /** The first day that features may read. */
  from: Day;
  /** The closed days, newest first: a day's index here is how long "ago" it was. */
  days: Day[];
  /** By `day - from`, how long ago that day was. A hole has the index of the closed day after it. */
  ago: Uint16Array;
  /** By `ago`, whether the whole market rested. */
  rested: boolean[];
  calendar: Calendar;
}

export const isClosed = ({ first, closed }: Calendar, day: Day): boolean => closed[day - first] === 1;

/** A market rests by habit: almost nobody spent, and it was the same a week before. */
function rests({ first, spenders }: Calendar, day: Day): boolean {
  const isEmpty = (index: number): boolean =>
    spenders[index] <= 0.1 * Math.max(...spenders.subarray(Math.max(0, index - 6), index + 1));
  return day - first >= 7 && isEmpty(day - first) && isEmpty(day - first - 7);
}

export function timelineOf(calendar: Calendar, asOf: Day, window: number): Timeline {
  const from = Math.max(calendar.first, asOf + 1 - window - HISTORY_DAYS);
  const days: Day[] = [];
  const ago = new Uint16Array(asOf + 1 - from);
  for (let day = asOf; day >= from; day--) {
    if (isClosed(calendar, day)) days.push(day);
    ago[day - from] = days.length - 1;
  }
  return { asOf, from, days, ago, rested: days.map((day) => rests(calendar, day)), calendar };
}

/** The offset of the unit's first report row that is on or after the day. */
function firstRowFrom({ reports }: UnitHistory, day: Day): number {
  let [low, high] = [0, reports.length / REPORT_WIDTH];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (reports[middle * REPORT_WIDTH + REPORT.day] < day) low = middle + 1;
    else high = middle;
  }
  return low * REPORT_WIDTH;
}

/** The offsets of the unit's rows from `from` to `through`, in the versions that were current on `knownOn`. */
export function rowsOf(unit: UnitHistory, from: Day, through: Day, knownOn: Day): number[] {
  const { reports } = unit;
  const rows: number[] = [];
  for (
    let row = firstRowFrom(unit, from);
    row < reports.length && reports[row + REPORT.day] <= through;
    row += REPORT_WIDTH
  ) {
    if (reports[row + REPORT.knownFrom] <= knownOn && knownOn < reports[row + REPORT.knownUntil]) rows.push(row);
  }
  return rows;
}

/** The earliest of the timeline's last so many closed days. */
export const firstOfLast = ({ days }: Timeline, count: number): Day => days[Math.min(count, days.length) - 1];

/** The unit's rows on the timeline's last so many closed days, as they were known at its end. */
export function knownRows(unit: UnitHistory, timeline: Timeline, count: number = Infinity): number[] {
  const { asOf, days, calendar } = timeline;
  const rows = rowsOf(unit, firstOfLast(timeline, count), asOf, asOf);
  const hasHoles = days.length < timeline.ago.length;
  return hasHoles ? rows.filter((row) => isClosed(calendar, unit.reports[row + REPORT.day])) : rows;
}

export const agoOf = ({ reports }: UnitHistory, row: number, { ago, from }: Timeline): number =>
  ago[reports[row + REPORT.day] - from];
