/** Windows as the numbers that the network reads. */
import type { Bags } from '../../nn/ops.ts';

/** Each array holds its windows one after another, and a window's days oldest first. */
export interface Batch {
  size: number;
  /** [window · day, DAY_WIDTH]: the indicators, a 1, and the day's other features. */
  days: Float32Array;
  /** [window · day]: how much each day counts towards satisfaction. */
  dayWeights: Float32Array;
  /** [window, SUMMARY_WIDTH]: the signs of leaving that are not about performance. */
  summary: Float32Array;
  /** [window, HABITS_WIDTH]: the advertiser's long-run mix of actions. */
  habits: Float32Array;
  /** Three bags a window: its unit, advertiser and category. An unknown id's bag is empty. */
  ids: Bags;
  /** A bag a day: the end-of-day bids and premiums, and the actions on tags and on positions. */
  bids: Bags;
  tags: Bags;
  positions: Bags;
}

export class BagWriter {
  #starts: Int32Array;
  #entries: Float32Array;
  #bags = 0;
  #count = 0;

  /** The entries grow past their first guess when they must. */
  constructor(bags: number, entries: number) {
    this.#starts = new Int32Array(bags + 1);
    this.#entries = new Float32Array(2 * entries + 2);
  }

  add(id: number, value: number): void {
    if (2 * this.#count === this.#entries.length) {
      const full = this.#entries;
      this.#entries = new Float32Array(2 * full.length);
      this.#entries.set(full);
    }
    this.#entries[2 * this.#count] = id;
    this.#entries[2 * this.#count++ + 1] = value;
  }

  /** Ends a bag, keeping its last `most` entries. */
  close(most: number = Infinity): void {
    const start = this.#starts[this.#bags];
    if (this.#count - start > most) {
      this.#entries.copyWithin(2 * start, 2 * (this.#count - most), 2 * this.#count);
      this.#count = start + most;
    }
    this.#starts[++this.#bags] = this.#count;
  }

  finish(): Bags {
    return { starts: this.#starts, entries: this.#entries.subarray(0, 2 * this.#count) };
  }
}

/** Calls `visit` for each run of consecutive windows, with where the run starts among those chosen. */
function forEachRun(windows: Uint32Array, visit: (first: number, end: number, place: number) => void): void {
  for (let place = 0, next = 1; place < windows.length; next++) {
    if (next < windows.length && windows[next] === windows[next - 1] + 1) continue;
    visit(windows[place], windows[next - 1] + 1, place);
    place = next;
  }
}

function copy(to: Float32Array, place: number, from: Float32Array, first: number, end: number): void {
  // Making a view costs as much as copying some dozens of numbers.
  if (end - first > 48) to.set(from.subarray(first, end), place);
  else for (let index = first; index < end; index++) to[place++] = from[index];
}

export function selectRows(values: Float32Array, size: number, windows: Uint32Array): Float32Array {
  const width = values.length / size;
  const chosen = new Float32Array(windows.length * width);
  forEachRun(windows, (first, end, place) => copy(chosen, place * width, values, first * width, end * width));
  return chosen;
}

function selectBags({ starts, entries }: Bags, size: number, windows: Uint32Array): Bags {
  const each = (starts.length - 1) / size;
  const chosen = new Int32Array(windows.length * each + 1);
  for (let place = 0; place < windows.length; place++) {
    const shift = chosen[place * each] - starts[windows[place] * each];
    for (let bag = 1; bag <= each; bag++) chosen[place * each + bag] = starts[windows[place] * each + bag] + shift;
  }
  const kept = new Float32Array(2 * chosen[chosen.length - 1]);
  forEachRun(windows, (first, end, place) =>
    copy(kept, 2 * chosen[place * each], entries, 2 * starts[first * each], 2 * starts[end * each]),
  );
  return { starts: chosen, entries: kept };
}

function changed(
  batch: Batch,
  size: number,
  rows: (values: Float32Array) => Float32Array,
  bags: (values: Bags) => Bags,
): Batch {
  return {
    size,
    days: rows(batch.days),
    dayWeights: rows(batch.dayWeights),
    summary: rows(batch.summary),
    habits: rows(batch.habits),
    ids: bags(batch.ids),
    bids: bags(batch.bids),
    tags: bags(batch.tags),
    positions: bags(batch.positions),
  };
}

/** A copy of some of the batch's windows. */
export const select = (batch: Batch, windows: Uint32Array): Batch =>
  changed(
    batch,
    windows.length,
    (values) => selectRows(values, batch.size, windows),
    (bags) => selectBags(bags, batch.size, windows),
  );

/** A view of the windows from `first` up to `end`. */
export function stretch(batch: Batch, first: number, end: number): Batch {
  return changed(
    batch,
    end - first,
    (values) => values.subarray((first * values.length) / batch.size, (end * values.length) / batch.size),
    ({ starts, entries }) => {
      const each = (starts.length - 1) / batch.size;
      const own = starts.slice(first * each, end * each + 1);
      const [low, high] = [own[0], own[own.length - 1]];
      for (let bag = 0; bag < own.length; bag++) own[bag] -= low;
      return { starts: own, entries: entries.subarray(2 * low, 2 * high) };
    },
  );
}
