/** The one piece of code that turns windows into a batch, for training, daily scoring and live scoring alike. */
import { indices } from '../../base/numbers.ts';
import type { ChurnSettings } from '../model/settings.ts';
import type { Timeline } from '../windows/timeline.ts';
import type { Window } from '../windows/windows.ts';
import { type Replayed, replay } from './action-sequence.ts';
import { codesBy } from './actions.ts';
import { ACCOUNT_WIDTH, type Account, accountOf, HABITS_WIDTH } from './advertiser.ts';
import { BagWriter, type Batch } from './batch.ts';
import {
  INDICATORS,
  INTENT_WIDTH,
  indicatorValue,
  MEASURES,
  type Results,
  resultsOf,
  writeLogRatios,
} from './indicators.ts';
import { tamed } from './series.ts';
import { SUMMARY_WIDTH, summaryOf } from './summary.ts';
import { idsOf, type Vocabulary } from './vocabulary.ts';

export const DAY_WIDTH = INTENT_WIDTH + 8;

/** What the features were made from, which reasons are made from too. */
export interface Facts {
  results: Results;
  replayed: Replayed;
  account: Account;
}

/** Each day further back counts this much less towards satisfaction. */
export const FADE = 0.8;
const SHARED_WINDOWS = 1000;
const CLICKS = MEASURES.indexOf('clicks');

/** A batch's days, and the row of one window's last day. Its earlier days come before it. */
interface Rows extends Pick<Batch, 'days' | 'dayWeights'> {
  last: number;
  count: number;
}

/** The paper's indicators: each over its highest value in the window, with every day counting the same. */
function writePaperDays({ days, dayWeights, last, count }: Rows, results: Results): void {
  INDICATORS.forEach((_, indicator) => {
    const values = indices(count).map((ago) => indicatorValue(indicator, results.days, ago * MEASURES.length));
    const highest = Math.max(...values) || 1;
    for (let ago = 0; ago < count; ago++) days[(last - ago) * DAY_WIDTH + indicator] = values[ago] / highest;
  });
  dayWeights.fill(1 / count, last + 1 - count, last + 1);
}

/** The wide form's indicators: each against the unit's usual. Only days with spend count, and recent ones most. */
function writeWideDays(rows: Rows, { rested }: Timeline, { results, replayed }: Facts, epsilon: number): void {
  const { days, dayWeights, last, count } = rows;
  const { costs } = results;
  writeLogRatios(days, last * DAY_WIDTH, DAY_WIDTH, results);
  let [total, highest] = [0, 0];
  for (let ago = 0, weight = 1; ago < Math.min(count, costs.length); ago++) {
    if (!(costs[ago] > 0)) continue;
    dayWeights[last - ago] = weight;
    highest = Math.max(highest, costs[ago]);
    total += weight;
    weight *= FADE;
  }
  for (let ago = 0; ago < count; ago++) {
    dayWeights[last - ago] /= total;
    const cost = ago < costs.length && costs[ago] > 0 ? costs[ago] : 0;
    let column = (last - ago) * DAY_WIDTH + INTENT_WIDTH;
    days[column++] = cost > 0 ? 1 : 0;
    days[column++] = rested[ago] === false ? 0 : 1;
    days[column++] = cost / highest;
    days[column++] = tamed(cost / (epsilon || highest / 100)) / 3;
    days[column++] = tamed(results.days[ago * MEASURES.length + CLICKS]) / 3;
    days[column++] = tamed(replayed.actions[ago]) / 2;
    days[column++] = replayed.budgetChanges[ago];
    days[column++] = replayed.paused[ago];
  }
}

/** Quicker than `set`, for a plain array. */
function put(values: number[], out: Float32Array, first: number): void {
  for (let at = 0; at < values.length; at++) out[first + at] = values[at];
}

/** Windows of one advertiser and day should be neighbours, as `windowsOn` gives them: they share some work. */
export function encode(windows: Window[], settings: ChurnSettings, vocabulary: Vocabulary, facts?: Facts[]): Batch {
  const [size, count] = [windows.length, settings.window];
  // A batch to train on goes to every worker, which then need no copies.
  const Memory = size > SHARED_WINDOWS ? SharedArrayBuffer : ArrayBuffer;
  const [days, dayWeights, summary, habits] = [count * DAY_WIDTH, count, SUMMARY_WIDTH, HABITS_WIDTH].map(
    (width) => new Float32Array(new Memory(4 * size * width)),
  );
  const ids = new BagWriter(3 * size, 3 * size);
  const daily = (entries: number): BagWriter => new BagWriter(size * count, entries * size * count);
  const bags = { bids: daily(8), tag: daily(1), position: daily(1) };
  const codesOf = codesBy(vocabulary);
  let account: Account | undefined;
  for (let row = 0; row < size * count; row++) days[row * DAY_WIDTH + INDICATORS.length] = 1;

  // Hot code is kept out of closures: V8 drops their compiled form at each full collection.
  for (let index = 0; index < size; index++) {
    const [window, previous] = [windows[index], windows[Math.max(0, index - 1)]];
    if (!account || previous.advertiser !== window.advertiser || previous.timeline !== window.timeline) {
      account = accountOf(window.advertiser, window.timeline, count, codesOf);
    }
    const own = {
      results: resultsOf(window, count),
      replayed: replay(window, count, vocabulary, codesOf, bags),
      account,
    };
    const rows = { days, dayWeights, last: (index + 1) * count - 1, count };
    if (settings.form === 'paper') writePaperDays(rows, own.results);
    else {
      writeWideDays(rows, window.timeline, own, settings.epsilon);
      put(account.habits, habits, index * HABITS_WIDTH);
    }
    put(account.signs, summary, index * SUMMARY_WIDTH);
    put(
      summaryOf(window, own.results.costs, own.replayed, account, settings),
      summary,
      index * SUMMARY_WIDTH + ACCOUNT_WIDTH,
    );
    facts?.push(own);
    for (const id of idsOf(window)) {
      const row = vocabulary.ids.get(id);
      if (row !== undefined) ids.add(row, 1);
      ids.close();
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
    tags: bags.tag.finish(),
    positions: bags.position.finish(),
  };
}
