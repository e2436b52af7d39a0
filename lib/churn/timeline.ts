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
export function firstRowFrom({ reports }: UnitHistory, day: Day): number {
  let [low, high] = [0, reports.length / REPORT_WIDTH];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (reports[middle * REPORT_WIDTH + REPORT.day] < day) low = middle + 1;
    else high = middle;
  }
  return low * REPORT_WIDTH;
}

/** Visits the unit's rows from `from` to `through`, in the versions that were current on `knownOn`. */
export function eachRow(
  unit: UnitHistory,
  from: Day,
  through: Day,
  knownOn: Day,
  visit: (row: number, day: Day) => void,
): void {
  const { reports } = unit;
  for (let row = firstRowFrom(unit, from); row < reports.length; row += REPORT_WIDTH) {
    const day = reports[row + REPORT.day];
    if (day > through) break;
    if (reports[row + REPORT.knownFrom] <= knownOn && knownOn < reports[row + REPORT.knownUntil]) visit(row, day);
  }
}

/** The same over the timeline's last `days` closed days, as they were known at its end. */
export function eachKnownRow(
  unit: UnitHistory,
  timeline: Timeline,
  days: number,
  visit: (row: number, ago: number) => void,
): void {
  const from = timeline.days[Math.min(days, timeline.days.length) - 1];
  eachRow(unit, from, timeline.asOf, timeline.asOf, (row, day) => {
    const ago = timeline.ago[day - timeline.from];
    if (timeline.days[ago] === day) visit(row, ago);
  });
}
