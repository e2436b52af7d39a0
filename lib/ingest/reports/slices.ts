/** Splits work on many days into slices, so that a statement's memory does not grow with the number of days. */
import type { Day, DayRange } from '../../base/day.ts';

const MAX_SLICE_ROWS = 1_000_000;

/** Joins days, given in order, into ranges with a bounded number of rows. A day is never split. */
export function sliceDays(days: { day: Day; rows: number }[]): DayRange[] {
  const slices: DayRange[] = [];
  let sliceRows = Infinity;
  for (const { day, rows } of days) {
    sliceRows += rows;
    if (sliceRows > MAX_SLICE_ROWS) {
      slices.push({ from: day, through: day });
      sliceRows = rows;
    }
    slices[slices.length - 1].through = day;
  }
  return slices;
}
