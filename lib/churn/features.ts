/** The one piece of code that turns windows into a batch, for training, daily scoring and live scoring alike. */
import { type Account, accountOf, HABITS_WIDTH } from './account.ts';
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
import { type Replayed, replay } from './replay.ts';
import { tamed } from './series.ts';
import type { ChurnSettings } from './settings.ts';
import { SUMMARY_WIDTH, summaryOf } from './summary.ts';
import { idsOf, type Vocabulary } from './vocabulary.ts';
import type { Window } from './windows.ts';

export const DAY_WIDTH = INTENT_WIDTH + 8;

/** What the features were made from, which reasons are made from too. */
export interface Facts {
  results: Results;
  replayed: Replayed;
  account: Account;
}

/** Each day further back counts this much less towards satisfaction. */
export const FADE = 0.8;

/** The paper's indicators: each over its highest value in the window, with every day counting the same. */
function writePaperDays(days: Float32Array, dayWeights: Float32Array, { days: measures }: Results): void {
  const count = dayWeights.length;
  INDICATORS.forEach((_, indicator) => {
    const values = Array.from({ length: count }, (_, ago) =>
      indicatorValue(indicator, measures, ago * MEASURES.length),
    );
    const highest = Math.max(...values) || 1;
    for (let ago = 0; ago < count; ago++) days[(count - 1 - ago) * DAY_WIDTH + indicator] = values[ago] / highest;
  });
  dayWeights.fill(1 / count);
}

/** The wide form's indicators: each against the unit's usual. Only days with spend count, and recent ones most. */
function writeWideDays(days: Float32Array, dayWeights: Float32Array, { costs, days: measures, usual }: Results): void {
  const count = dayWeights.length;
  let total = 0;
  for (let ago = 0, weight = 1; ago < count; ago++) {
    if (!(costs[ago] > 0)) continue;
    writeLogRatios(days, (count - 1 - ago) * DAY_WIDTH, measures, ago * MEASURES.length, usual);
    dayWeights[count - 1 - ago] = weight;
    total += weight;
    weight *= FADE;
  }
  for (let day = 0; day < count; day++) dayWeights[day] /= total;
}

/** Windows of one advertiser and day should be neighbours, as `windowsOn` gives them: they share some work. */
export function encode(windows: Window[], settings: ChurnSettings, vocabulary: Vocabulary, facts?: Facts[]): Batch {
  const [size, count] = [windows.length, settings.window];
  const days = new Float32Array(size * count * DAY_WIDTH);
  const dayWeights = new Float32Array(size * count);
  const summary = new Float32Array(size * SUMMARY_WIDTH);
  const habits = new Float32Array(size * HABITS_WIDTH);
  const ids = new BagWriter();
  const bags = { bids: new BagWriter(), tag: new BagWriter(), position: new BagWriter() };
  let account: Account | undefined;

  windows.forEach((window, index) => {
    const previous = windows[index - 1];
    if (!account || previous.advertiser !== window.advertiser || previous.timeline !== window.timeline) {
      account = accountOf(window.advertiser, window.timeline, count, vocabulary);
    }
    const results = resultsOf(window, count);
    const replayed = replay(window, count, vocabulary, bags);
    const own = days.subarray(index * count * DAY_WIDTH, (index + 1) * count * DAY_WIDTH);
    (settings.form === 'paper' ? writePaperDays : writeWideDays)(
      own,
      dayWeights.subarray(index * count, (index + 1) * count),
      results,
    );

    const highest = Math.max(...results.costs.slice(0, count));
    for (let ago = 0; ago < count; ago++) {
      const cost = Math.max(0, results.costs[ago] ?? 0);
      let column = (count - 1 - ago) * DAY_WIDTH + INDICATORS.length;
      own[column++] = 1;
      if (settings.form === 'paper') continue;
      own[column++] = cost > 0 ? 1 : 0;
      own[column++] = window.timeline.rested[ago] === false ? 0 : 1;
      own[column++] = cost / highest;
      own[column++] = tamed(cost / (settings.epsilon || highest / 100)) / 3;
      own[column++] = tamed(results.days[ago * MEASURES.length + 1]) / 3;
      own[column++] = tamed(replayed.actions[ago]) / 2;
      own[column++] = replayed.budgetChanges[ago];
      own[column++] = replayed.paused[ago];
    }

    summary.set(summaryOf(window, results.costs, replayed, account, settings), index * SUMMARY_WIDTH);
    if (settings.form === 'wide') habits.set(account.habits, index * HABITS_WIDTH);
    facts?.push({ results, replayed, account });
    for (const id of idsOf(window)) {
      const row = vocabulary.ids.get(id);
      if (row !== undefined) ids.add(row, 1);
      ids.close();
    }
  });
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
