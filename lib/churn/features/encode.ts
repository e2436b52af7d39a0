/** Turns windows into a batch of features. Training, daily scoring and live scoring all go through here. */
import type { ChurnSettings } from '../model/settings.ts';
import type { Window } from '../windows/windows.ts';
import { writeActionSequences } from './action-sequence.ts';
import { HABITS_WIDTH } from './advertiser.ts';
import { AdvertiserCache } from './advertiser-cache.ts';
import { BagWriter, type FeatureBatch } from './batch.ts';
import { FEATURES_PER_INPUT, writeCustomInputs } from './custom-inputs.ts';
import { DAY_COLUMN, DAY_WIDTH, writePaperDays, writeWideDays } from './days.ts';
import type { WindowFacts } from './facts.ts';
import { computePerformance } from './performance.ts';
import { writeSummary } from './summary.ts';
import { findEmbeddingRows, IDS_PER_WINDOW, type Vocabulary } from './vocabulary.ts';

/** A larger batch is for training. It goes in shared memory, so that the workers need no copies of it. */
const MAX_UNSHARED_WINDOWS = 1000;
/** A first guess at how many bids stand on a day. */
const EXPECTED_BIDS = 8;

function allocate(windowCount: number, width: number): Float32Array {
  const bytes = windowCount * width * Float32Array.BYTES_PER_ELEMENT;
  return new Float32Array(windowCount > MAX_UNSHARED_WINDOWS ? new SharedArrayBuffer(bytes) : new ArrayBuffer(bytes));
}

/**
 * Encodes the windows, and appends each one's facts to `allFacts` if that is given. Neighbouring windows of one
 * advertiser and day share some work, so the order that `buildWindows` gives is the fastest.
 */
export function encodeWindows(
  windows: Window[],
  settings: ChurnSettings,
  vocabulary: Vocabulary,
  allFacts?: WindowFacts[],
  cache: AdvertiserCache = new AdvertiserCache(),
): FeatureBatch {
  const size = windows.length;
  const windowDays = settings.window;
  const dayCount = size * windowDays;
  const days = allocate(size, windowDays * DAY_WIDTH);
  const dayWeights = allocate(size, windowDays);
  const { builtInWidth, customInputs } = vocabulary;
  const summaryWidth = builtInWidth + FEATURES_PER_INPUT * customInputs.length;
  const summary = allocate(size, summaryWidth);
  const habits = allocate(size, HABITS_WIDTH);
  const ids = new BagWriter(IDS_PER_WINDOW * size, IDS_PER_WINDOW * size);
  const bags = {
    bids: new BagWriter(dayCount, EXPECTED_BIDS * dayCount),
    tags: new BagWriter(dayCount, dayCount),
    positions: new BagWriter(dayCount, dayCount),
  };
  for (let row = 0; row < dayCount; row++) days[row * DAY_WIDTH + DAY_COLUMN.bias] = 1;

  // This is a plain loop because V8 discards a closure's optimised code at each full garbage collection.
  for (let index = 0; index < size; index++) {
    const window = windows[index];
    const advertiser = cache.load(window, windowDays, vocabulary);
    const facts = {
      performance: computePerformance(window, windowDays),
      actions: writeActionSequences(window, windowDays, vocabulary, cache, bags),
      advertiser,
      custom: writeCustomInputs(summary, index * summaryWidth + builtInWidth, window, customInputs, windowDays),
    };
    allFacts?.push(facts);

    const rows = { days, dayWeights, lastRow: (index + 1) * windowDays - 1, windowDays };
    if (settings.form === 'paper') {
      writePaperDays(rows, facts.performance);
    } else {
      writeWideDays(rows, window.timeline, facts, settings.epsilon);
      habits.set(advertiser.habits, index * HABITS_WIDTH);
    }
    writeSummary(summary, index * summaryWidth, builtInWidth, window, facts, settings);
    for (const row of findEmbeddingRows(vocabulary, window)) {
      if (row !== undefined) ids.add(row, 1);
      ids.closeBag();
    }
  }
  return {
    size,
    days,
    dayWeights,
    summary,
    habits,
    ids: ids.finish(),
    bids: bags.bids.finish(),
    tags: bags.tags.finish(),
    positions: bags.positions.finish(),
  };
}
