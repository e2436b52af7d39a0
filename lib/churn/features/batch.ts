/** A batch of windows as the arrays that the network reads, and ways to take some of its windows. */
import type { Bags } from '../../nn/ops.ts';

/** Each array holds its windows one after another, and a window's days oldest first. */
export interface FeatureBatch {
  /** The number of windows. */
  size: number;
  /** [window · day, DAY_WIDTH]: the indicators, and then the columns of DAY_COLUMN. */
  days: Float32Array;
  /** [window · day]: each day's weight in its window's satisfaction. */
  dayWeights: Float32Array;
  /** [window, feature]: the signs of churn that are not about performance. The model's vocabulary sets the width. */
  summary: Float32Array;
  /** [window, HABITS_WIDTH]: the advertiser's long-run mix of actions. */
  habits: Float32Array;
  /** Three bags for each window: its unit, its advertiser and its category. The bag of an unknown id is empty. */
  ids: Bags;
  /** One bag for each day: the bids and premiums that stood at its end, its actions on tags, and those on positions. */
  bids: Bags;
  tags: Bags;
  positions: Bags;
}

export const getSummaryWidth = ({ summary, size }: FeatureBatch): number => summary.length / size;

/** Builds embedding bags, one after another. An entry is two numbers: a row of the embedding table, and its weight. */
export class BagWriter {
  #starts: Int32Array;
  #entries: Float32Array;
  #bagCount = 0;
  #entryCount = 0;

  /** `expectedEntries` is only a first guess, and the writer grows when it must. */
  constructor(bags: number, expectedEntries: number) {
    this.#starts = new Int32Array(bags + 1);
    this.#entries = new Float32Array(2 * expectedEntries + 2);
  }

  add(row: number, weight: number): void {
    if (2 * this.#entryCount === this.#entries.length) {
      const full = this.#entries;
      this.#entries = new Float32Array(2 * full.length);
      this.#entries.set(full);
    }
    this.#entries[2 * this.#entryCount] = row;
    this.#entries[2 * this.#entryCount + 1] = weight;
    this.#entryCount++;
  }

  /** Ends the current bag, keeping only its last `maxEntries` entries. */
  closeBag(maxEntries: number = Infinity): void {
    const start = this.#starts[this.#bagCount];
    if (this.#entryCount - start > maxEntries) {
      this.#entries.copyWithin(2 * start, 2 * (this.#entryCount - maxEntries), 2 * this.#entryCount);
      this.#entryCount = start + maxEntries;
    }
    this.#starts[++this.#bagCount] = this.#entryCount;
  }

  finish(): Bags {
    return { starts: this.#starts, entries: this.#entries.subarray(0, 2 * this.#entryCount) };
  }
}

/** Calls `visit` for each run of consecutive windows, with the run's bounds and its position in `windows`. */
function forEachRun(windows: Uint32Array, visit: (first: number, end: number, position: number) => void): void {
  let position = 0;
  for (let next = 1; position < windows.length; next++) {
    if (next < windows.length && windows[next] === windows[next - 1] + 1) continue;
    visit(windows[position], windows[next - 1] + 1, position);
    position = next;
  }
}

/** A loop copies up to this many numbers faster than `set`, which first needs a view. */
const MAX_LOOP_COPY = 48;

function copyRange(target: Float32Array, offset: number, source: Float32Array, first: number, end: number): void {
  if (end - first > MAX_LOOP_COPY) target.set(source.subarray(first, end), offset);
  else for (let index = first; index < end; index++) target[offset + index - first] = source[index];
}

/** Provides an array of this length, whose contents may be anything. */
type Allocate = (length: number) => Float32Array;

const allocateNew: Allocate = (length) => new Float32Array(length);

/** Copies some windows' rows out of a matrix that holds `size` windows. */
export function selectRows(
  values: Float32Array,
  size: number,
  windows: Uint32Array,
  allocate: Allocate = allocateNew,
): Float32Array {
  const width = (values.length / size) | 0;
  const selected = allocate(windows.length * width);
  forEachRun(windows, (first, end, position) =>
    copyRange(selected, position * width, values, first * width, end * width),
  );
  return selected;
}

function selectBags(bags: Bags, size: number, windows: Uint32Array, allocate: Allocate): Bags {
  const perWindow = ((bags.starts.length - 1) / size) | 0;
  const { buffer, byteOffset, length } = allocate(windows.length * perWindow + 1);
  const starts = new Int32Array(buffer, byteOffset, length);
  starts[0] = 0;
  for (let position = 0; position < windows.length; position++) {
    const target = position * perWindow;
    const source = windows[position] * perWindow;
    const shift = starts[target] - bags.starts[source];
    for (let bag = 1; bag <= perWindow; bag++) starts[target + bag] = bags.starts[source + bag] + shift;
  }
  const entries = allocate(2 * starts[starts.length - 1]);
  forEachRun(windows, (first, end, position) => {
    const offset = 2 * starts[position * perWindow];
    copyRange(entries, offset, bags.entries, 2 * bags.starts[first * perWindow], 2 * bags.starts[end * perWindow]);
  });
  return { starts, entries };
}

function sliceBags(bags: Bags, size: number, first: number, end: number): Bags {
  const perWindow = (bags.starts.length - 1) / size;
  const starts = bags.starts.slice(first * perWindow, end * perWindow + 1);
  const firstEntry = starts[0];
  const entries = bags.entries.subarray(2 * firstEntry, 2 * starts[starts.length - 1]);
  for (let bag = 0; bag < starts.length; bag++) starts[bag] -= firstEntry;
  return { starts, entries };
}

function mapBatch(
  batch: FeatureBatch,
  size: number,
  mapRows: (values: Float32Array) => Float32Array,
  mapBags: (bags: Bags) => Bags,
): FeatureBatch {
  return {
    size,
    days: mapRows(batch.days),
    dayWeights: mapRows(batch.dayWeights),
    summary: mapRows(batch.summary),
    habits: mapRows(batch.habits),
    ids: mapBags(batch.ids),
    bids: mapBags(batch.bids),
    tags: mapBags(batch.tags),
    positions: mapBags(batch.positions),
  };
}

/** Returns a copy of some of the batch's windows. */
export const selectWindows = (batch: FeatureBatch, windows: Uint32Array, allocate = allocateNew): FeatureBatch =>
  mapBatch(
    batch,
    windows.length,
    (values) => selectRows(values, batch.size, windows, allocate),
    (bags) => selectBags(bags, batch.size, windows, allocate),
  );

let minibatchMemory = new Float32Array();

/** Like `selectWindows`, but the copy is valid only until the next call. Memory that is reused stays in the cache. */
export function selectMinibatch(batch: FeatureBatch, windows: Uint32Array): FeatureBatch {
  let used = 0;
  return selectWindows(batch, windows, (length) => {
    used += length;
    if (used > minibatchMemory.length) minibatchMemory = new Float32Array(2 * used);
    return minibatchMemory.subarray(used - length, used);
  });
}

/** Returns a view of the windows from `first` up to, but not including, `end`. */
export const sliceBatch = (batch: FeatureBatch, first: number, end: number): FeatureBatch =>
  mapBatch(
    batch,
    end - first,
    (values) => values.subarray((first * values.length) / batch.size, (end * values.length) / batch.size),
    (bags) => sliceBags(bags, batch.size, first, end),
  );

/** The same number of bags, with nothing in them. */
export const emptyBags = ({ starts }: Bags): Bags => ({
  starts: new Int32Array(starts.length),
  entries: new Float32Array(),
});
