/** Finds the drops that are trouble in themselves, whatever the model expects next. */

import { median } from '../../base/statistics/quantiles.ts';
import { countAge } from '../../churn/features/series.ts';
import type { MarketSeries } from '../model/market.ts';
import type { AdvertiserSeries } from '../model/series.ts';
import type { FallSettings } from '../model/settings.ts';
import { countIdleDays, meanOver, WEEK } from '../model/spans.ts';
import { summarizeUnits, UNIT_SUMMARY } from '../model/unit-summary.ts';
import { measurePeakLifts } from './peaks.ts';
import type { DropPattern } from './reason.ts';

/** A loss that has already begun matters from this share of the market's typical baseline on. */
const MIN_LOSS = 0.2;

export const isMaterial = (loss: number, market: MarketSeries): boolean =>
  loss > 0 && loss >= MIN_LOSS * market.typicalBaseline;

/** A trend is looked for over each of these numbers of days, or over all that there are, down to a minimum. */
const TREND_DAYS = [12, 21, 30, 42, 63];
const MIN_TREND_DAYS = 12;
/** A surge that is fading is no bleed, so spend must be below this share of its median over the whole history. */
const MAX_USUAL_SHARE = 0.8;
/** One run of days is below another if that holds for this share of their pairs of days. */
const MIN_PAIR_SHARE = 0.8;

function cutIntoThirds(values: number[], days: number): number[][] {
  const third = Math.floor(Math.min(days, values.length) / 3);
  return [values.slice(0, third), values.slice(third, 2 * third), values.slice(2 * third, 3 * third)];
}

/** The middle of a decline lies at least this share of the way from either end. That of a single step lies at one. */
const MIN_MIDDLE_SHARE = 0.15;

/** It takes the lower median, because the mean of two days on either side of a step is a level that was never spent. */
function isGradual([last, middle, first]: number[][]): boolean {
  const from = median(first);
  const to = median(last.slice(0, WEEK));
  const level = middle.toSorted((a, b) => a - b)[Math.floor((middle.length - 1) / 2)];
  return Math.min(from - level, level - to) >= MIN_MIDDLE_SHARE * (from - to);
}

/** The Mann-Whitney statistic. For so few days, counting the pairs is faster than ranking. A tie counts as half. */
function isBelow(later: number[], earlier: number[]): boolean {
  let pairs = 0;
  for (let now = 0; now < later.length; now++) {
    for (let then = 0; then < earlier.length; then++) pairs += (1 + Math.sign(earlier[then] - later[now])) / 2;
  }
  return pairs / (later.length * earlier.length) >= MIN_PAIR_SHARE;
}

/**
 * Finds one that still spends, but less and less. A slow decline drags the baseline down with it, so it may never be a fall
 * from one month to the next. As in Tukey's resistant line, the days are cut into thirds. Each third must be below the
 * one before, and the last week must be down on the first third by as much as a fall. One lasting step down can
 * pass this test too. It is as much trouble, but must not be described as a bleed.
 */
function findDecline(
  { daily: { cost } }: AdvertiserSeries,
  market: MarketSeries,
  settings: FallSettings,
): DropPattern | undefined {
  const recent = meanOver(cost, 0, WEEK);
  // This quick test spares most advertisers the rest.
  if (!isMaterial(2 * settings.horizon * (meanOver(cost, WEEK, 6 * WEEK) - recent), market)) return undefined;
  const lifts = measurePeakLifts(market);
  // Advertisers join in a peak by different amounts, so its days say nothing of their trend.
  const own: number[] = [];
  const adjusted: number[] = [];
  for (let ago = 0; ago < cost.length; ago++) {
    if (lifts[ago] !== 1 || !(market.index.cost[ago] > 0)) continue;
    own.push(cost[ago]);
    adjusted.push(cost[ago] / market.index.cost[ago]);
  }
  if (own.length < MIN_TREND_DAYS) return undefined;
  function isDeclining(values: number[], days: number): boolean {
    const [last, middle, first] = cutIntoThirds(values, days);
    const now = median(last.slice(0, WEEK));
    return (
      now > 0 &&
      now < (1 - settings.fallShare) * median(first) &&
      isBelow(last, middle) &&
      isBelow(middle, first) &&
      now < MAX_USUAL_SHARE * median(values.filter(Boolean))
    );
  }
  // A falling market excuses a decline, but failing to rise with the market is not one. So both of these must decline.
  const spans = TREND_DAYS.filter((days) => isDeclining(own, days) && isDeclining(adjusted, days));
  if (spans.length === 0) return undefined;
  return spans.some((days) => isGradual(cutIntoThirds(own, days))) ? 'bleeding' : 'step-down';
}

const MIN_DARK_DAYS = 3;
const MIN_STEADY_DAYS = 21;
/** One dark day is enough if units with this share of its spend have been paused. */
const MIN_PAUSED_SHARE = 0.9;

/**
 * Whether an advertiser that has always spent has now been dark for days, with no plan to end. Many come back by
 * themselves, so its risk may be low, but a manager would still want to know.
 */
function isFirstStop(series: AdvertiserSeries, market: MarketSeries): boolean {
  const { daily, baseline, timeline } = series;
  if (daily.cost[0] > 0 || !isMaterial(baseline, market)) return false;
  const costs = daily.cost.filter((_, ago) => !timeline.restDays[ago]);
  const darkDays = countIdleDays(costs);
  const before = costs.slice(darkDays, countAge(costs));
  return (
    (darkDays >= MIN_DARK_DAYS ||
      (darkDays > 0 && summarizeUnits(series)[UNIT_SUMMARY['units paused']] >= MIN_PAUSED_SHARE)) &&
    before.length >= MIN_STEADY_DAYS &&
    before.every((cost, ago) => cost > 0 || before[ago + 1] > 0)
  );
}

export function findDropPattern(
  series: AdvertiserSeries,
  market: MarketSeries,
  settings: FallSettings,
): DropPattern | undefined {
  if (isFirstStop(series, market)) return 'first-stop';
  return findDecline(series, market, settings);
}
