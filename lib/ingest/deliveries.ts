/** A delivery is one file or one batch of records. Its id is the time at which it began to arrive. */

export { DEFAULT_SOURCE } from '../records/source.ts';

export interface Delivery {
  /** A timestamp from `nextTimestamp`. For a file it is also the id of the import. */
  id: number;
  /** The source of those of its records that name none. */
  source: string;
  /** Set only for a file: how many of its records came before the ones being encoded. */
  offset?: number;
}

let nextFree = 0;

/**
 * Returns the time in microseconds, and reserves `count` values from there on, so that each record of a batch can have
 * its own. The clock gives only milliseconds. The remaining digits are random, which keeps two processes apart.
 */
export function nextTimestamp(count = 1): number {
  const first = Math.max(nextFree, Date.now() * 1000 + Math.floor(Math.random() * 1000));
  nextFree = first + count;
  return first;
}
