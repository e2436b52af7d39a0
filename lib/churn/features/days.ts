/** The features of each of a window's days, in the paper's form and in the wide form. */
import { clampMagnitude, indices } from '../../base/numbers.ts';
import type { Timeline } from '../windows/timeline.ts';
import type { FeatureBatch } from './batch.ts';
import type { WindowFacts } from './facts.ts';
import { INDICATOR_TERMS, INDICATORS, INTENT_WIDTH, indicatorValue, MEASURES } from './indicators.ts';
import type { Performance } from './performance.ts';
import { log1p } from './series.ts';

/** The columns of a day that follow its indicators. The paper's form fills only `bias`. */
export const DAY_COLUMN = {
  /** It is always 1, so that an intent's last weight acts as a bias. */
  bias: INTENT_WIDTH - 1,
  hasSpend: INTENT_WIDTH,
  isRestDay: INTENT_WIDTH + 1,
  spendVsPeak: INTENT_WIDTH + 2,
  spendVsEpsilon: INTENT_WIDTH + 3,
  logClicks: INTENT_WIDTH + 4,
  logActions: INTENT_WIDTH + 5,
  budgetChange: INTENT_WIDTH + 6,
  pausedShare: INTENT_WIDTH + 7,
} as const;
export const DAY_WIDTH = INDICATORS.length + Object.keys(DAY_COLUMN).length;

/** Each earlier day with spend weighs this much as the next one in a window's satisfaction. */
export const SATISFACTION_DECAY = 0.8;

/** Both sides of a ratio are padded by this share of the usual value, on top of about one event. */
const RATIO_PADDING = 0.05;
const MAX_LOG_RATIO = 3;

const CLICKS = MEASURES.indexOf('clicks');
const COST = MEASURES.indexOf('cost');
const CONVERSIONS = MEASURES.indexOf('conversions');
const REVENUE = MEASURES.indexOf('revenue');

/** Where one window's days go in a batch. The day `ago` days back is in row `lastRow - ago`. */
interface DayRows extends Pick<FeatureBatch, 'days' | 'dayWeights'> {
  lastRow: number;
  windowDays: number;
}

/** The paper's form divides each indicator by its highest value in the window, and weighs all days equally. */
export function writePaperDays({ days, dayWeights, lastRow, windowDays }: DayRows, performance: Performance): void {
  for (const column of INDICATORS.keys()) {
    const values = indices(windowDays).map((ago) => indicatorValue(column, performance.days, ago * MEASURES.length));
    const highest = Math.max(...values) || 1;
    for (let ago = 0; ago < windowDays; ago++) days[(lastRow - ago) * DAY_WIDTH + column] = values[ago] / highest;
  }
  dayWeights.fill(1 / windowDays, lastRow + 1 - windowDays, lastRow + 1);
}

/** The amount of a measure that one event brings: 1 for a count, a usual order for revenue, and nothing for cost. */
function sizeOfOneEvent(measure: number, usual: number[]): number {
  if (measure === REVENUE) return usual[CONVERSIONS] > 0 ? usual[REVENUE] / usual[CONVERSIONS] : 0;
  return measure === COST ? 0 : 1;
}

/**
 * Writes the log of each indicator over its usual value, for each day with spend.
 *
 * A rate compares its outcome, such as conversions, with what that day's exposure, such as clicks, would usually bring.
 * Both sides are padded, so that one sale in place of none is not taken for a boom. An indicator that the unit has never
 * had stays at 0.
 */
function writeLogRatios({ days, lastRow, windowDays }: DayRows, performance: Performance): void {
  const { costs, usual, days: measures } = performance;
  const dayCount = Math.min(costs.length, windowDays);
  for (let column = 0; column < INDICATOR_TERMS.length; column++) {
    const { numerator, denominator } = INDICATOR_TERMS[column];
    // A price is cost over an outcome, so it is computed as the outcome per cost and then negated.
    const isInverted = numerator === COST && denominator >= 0;
    const outcome = isInverted ? denominator : numerator;
    const exposure = isInverted ? numerator : denominator;
    if (usual[outcome] === 0 || (exposure >= 0 && usual[exposure] === 0)) continue;
    const padding = RATIO_PADDING * usual[outcome] + sizeOfOneEvent(outcome, usual);
    const usualRate = exposure < 0 ? usual[outcome] : usual[outcome] / usual[exposure];
    for (let ago = 0; ago < dayCount; ago++) {
      if (!(costs[ago] > 0)) continue;
      const expected = exposure < 0 ? usualRate : usualRate * measures[ago * MEASURES.length + exposure];
      const logRatio = Math.log((measures[ago * MEASURES.length + outcome] + padding) / (expected + padding));
      days[(lastRow - ago) * DAY_WIDTH + column] = clampMagnitude(isInverted ? -logRatio : logRatio, MAX_LOG_RATIO);
    }
  }
}

/** The wide form compares each indicator with its usual value. Only days with spend have weight, and recent ones most. */
export function writeWideDays(rows: DayRows, { restDays }: Timeline, facts: WindowFacts, epsilon: number): void {
  const { days, dayWeights, lastRow, windowDays } = rows;
  const { performance, actions } = facts;
  const { costs } = performance;
  writeLogRatios(rows, performance);

  let weight = 1;
  let totalWeight = 0;
  let peakCost = 0;
  for (let ago = 0; ago < Math.min(windowDays, costs.length); ago++) {
    if (!(costs[ago] > 0)) continue;
    dayWeights[lastRow - ago] = weight;
    peakCost = Math.max(peakCost, costs[ago]);
    totalWeight += weight;
    weight *= SATISFACTION_DECAY;
  }

  // The divisors 2 and 3 bring the logs to about the range of the other columns.
  for (let ago = 0; ago < windowDays; ago++) {
    dayWeights[lastRow - ago] /= totalWeight;
    const cost = ago < costs.length && costs[ago] > 0 ? costs[ago] : 0;
    const offset = (lastRow - ago) * DAY_WIDTH;
    days[offset + DAY_COLUMN.hasSpend] = cost > 0 ? 1 : 0;
    // A day from before the timeline counts as a rest day too.
    days[offset + DAY_COLUMN.isRestDay] = restDays[ago] === false ? 0 : 1;
    days[offset + DAY_COLUMN.spendVsPeak] = cost / peakCost;
    days[offset + DAY_COLUMN.spendVsEpsilon] = log1p(cost / (epsilon || peakCost / 100)) / 3;
    days[offset + DAY_COLUMN.logClicks] = log1p(performance.days[ago * MEASURES.length + CLICKS]) / 3;
    days[offset + DAY_COLUMN.logActions] = log1p(actions.counts[ago]) / 2;
    days[offset + DAY_COLUMN.budgetChange] = actions.budgetChanges[ago];
    days[offset + DAY_COLUMN.pausedShare] = actions.paused[ago];
  }
}
