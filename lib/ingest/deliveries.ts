/** A delivery is one file or one batch of records. */
import type { Day } from '../base/day.ts';

/** Of records that name none. */
export const DEFAULT_SOURCE = 'default';

export type Kind = 'reports' | 'actions' | 'auctions';

export interface Delivery {
  /** From `stamp`. */
  id: number;
  /** Of its records that name none. */
  source: string;
  /** For a file, how many of its rows came before these. */
  offset?: number;
}

export interface Range {
  from: Day;
  through: Day;
}

let nextFree = 0;

/**
 * The time in microseconds, with `count` of them set aside for the caller. The clock gives milliseconds: the rest is
 * random, which keeps two processes apart.
 */
export function stamp(count = 1): number {
  const first = Math.max(nextFree, Date.now() * 1000 + Math.floor(Math.random() * 1000));
  nextFree = first + count;
  return first;
}

/** A statement that sums reports takes about this many at a time, so that its memory does not grow with their number. */
const SLICE_ROWS = 1_000_000;

/** Joins days, given in order, into ranges of a bounded number of rows. A day is never split. */
export function inSlices(days: { day: Day; rows: number }[]): Range[] {
  const slices: Range[] = [];
  let size = Infinity;
  for (const { day, rows } of days) {
    size += rows;
    if (size > SLICE_ROWS) {
      slices.push({ from: day, through: day });
      size = rows;
    }
    slices[slices.length - 1].through = day;
  }
  return slices;
}
