/** Decides who is worth a call. Every floor in money is a share of the market's typical baseline. */
import { range } from 'es-toolkit';
import { flattenPeaks, measurePeakLifts } from '../reasons/peaks.ts';
import type { Forecast } from './forecast.ts';
import type { MarketSeries } from './market.ts';
import { type AdvertiserSeries, meanOver } from './series.ts';
import type { FallSettings } from './settings.ts';
import { summarizeUnits } from './unit-summary.ts';

/**
 * A fall must be more likely than not, unless a great deal is at stake. The stake is the expected loss times the risk.
 * No stake is enough below the lower risk, which keeps steady whales off the list.
 */
const THRESHOLDS = [
  { risk: 0.5, stake: 0.2 },
  { risk: 0.25, stake: 0.4 },
];

const meetsThreshold = (
  least: (typeof THRESHOLDS)[number],
  risk: number,
  loss: number,
  market: MarketSeries,
): boolean => loss > 0 && risk >= least.risk && loss * risk >= least.stake * market.typicalBaseline;

export const isWorthTheRisk = (risk: number, loss: number, market: MarketSeries): boolean =>
  THRESHOLDS.some((least) => meetsThreshold(least, risk, loss, market));

/** The floor for a loss that has already begun. */
const MIN_LOSS = 0.2;

/** Without a model, the drop so far must itself be as large as a fall. */
export const isLargeDrop = (drop: number, expected: number, market: MarketSeries, settings: FallSettings): boolean =>
  drop > settings.fallShare * expected && drop >= MIN_LOSS * market.typicalBaseline;

const WEEK = 7;
const BLEEDING_WEEKS = 6;
const MIN_BLEEDING_WEEKS = 3;
/** Fewer weeks are enough for a drop of this share. */
const STEEP_BLEED = { weeks: 2, share: 0.45 };
/** A week counts as lower if it is below this share of the week before. */
const LOWER_SHARE = 0.95;

const peakLifts = new WeakMap<MarketSeries, number[]>();

/**
 * Whether it spends every day, but has spent less week after week, beyond the market, by as much as a fall. A slow
 * decline drags the baseline down with it, so it may never be a fall from one month to the next.
 */
export function isBleeding(
  { daily, baseline }: AdvertiserSeries,
  market: MarketSeries,
  settings: FallSettings,
): boolean {
  const lifts = peakLifts.get(market) ?? measurePeakLifts(market.index.cost);
  peakLifts.set(market, lifts);
  const costs = flattenPeaks(daily.cost, lifts);
  const marketCosts = flattenPeaks(market.index.cost, lifts);
  const weekly = (values: number[], week: number): number => meanOver(values, WEEK * week, WEEK * (week + 1));
  // A falling market excuses a decline, but failing to rise with the market is not one.
  const pace = (week: number): number =>
    weekly(costs, week) * Math.min(1, weekly(marketCosts, 0) / weekly(marketCosts, week));
  // Advertisers join in a peak by different amounts, so a week that is mostly peak says nothing of their trend.
  const isPeak = (week: number): boolean =>
    weekly(
      lifts.map((lift) => Number(lift > 1)),
      week,
    ) > 0.5;
  const ordinaryWeeks = range(BLEEDING_WEEKS + 1).filter((week) => week === 0 || !isPeak(week));
  let steps = 0;
  while (pace(ordinaryWeeks[steps]) < LOWER_SHARE * pace(ordinaryWeeks[steps + 1] ?? ordinaryWeeks[steps])) steps++;
  const weeks = ordinaryWeeks[steps];
  const drop = pace(weeks) - pace(0);
  return (
    baseline > 0 &&
    weeks >= (drop > STEEP_BLEED.share * pace(weeks) ? STEEP_BLEED.weeks : MIN_BLEEDING_WEEKS) &&
    isLargeDrop(drop * settings.horizon, pace(weeks) * settings.horizon, market, settings) &&
    daily.cost.slice(0, WEEK * weeks).every((cost) => cost > 0)
  );
}

const MIN_DARK_DAYS = 3;
/** One dark day is enough if units with this share of its spend have been paused. */
const MIN_PAUSED_SHARE = 0.9;

/**
 * Whether an advertiser that has always spent has now been dark for days, with no plan to end. Many come back by
 * themselves, so its risk may be low, but a manager would still want to know.
 */
export function isFirstStop(series: AdvertiserSeries, market: MarketSeries): boolean {
  const { daily, baseline, timeline } = series;
  const costs = daily.cost.filter((_, ago) => !timeline.restDays[ago]);
  const darkDays = costs.findIndex((cost) => cost > 0);
  const before = costs.slice(darkDays, costs.findLastIndex((cost) => cost > 0) + 1);
  return (
    (darkDays >= MIN_DARK_DAYS || (darkDays > 0 && summarizeUnits(series)['units paused'] >= MIN_PAUSED_SHARE)) &&
    baseline > 0 &&
    baseline >= MIN_LOSS * market.typicalBaseline &&
    before.length >= MIN_BLEEDING_WEEKS * WEEK &&
    before.every((cost, ago) => cost > 0 || before[ago + 1] > 0)
  );
}

/** A team has time for this share of its advertisers, and for at least this many. */
const MAX_LIST_SHARE = 0.05;
const MIN_LIST_LENGTH = 10;
const NEARLY_CERTAIN = { risk: 0.85, stake: 0.3 };

/** So many more are kept for their size, since the priority underrates a slow bleed. */
const EXTRA_SHARE = 0.01;
const MIN_EXTRA = 3;

/**
 * Takes those outside the highest priorities off the list, apart from the nearly certain falls and the few largest
 * spenders. A large market comes in pieces, each of which is a random sample of it.
 */
export function shortenList(everyone: AdvertiserSeries[], forecasts: Forecast[], market: MarketSeries): void {
  const count = (share: number, least: number): number => Math.max(least, Math.round(share * everyone.length));
  const isNearlyCertain = ({ fall_risk, loss_at_risk }: Forecast): boolean =>
    meetsThreshold(NEARLY_CERTAIN, fall_risk ?? 0, loss_at_risk, market);
  const dropped = forecasts
    .map((forecast, row) => ({ forecast, baseline: everyone[row].baseline }))
    .sort((a, b) => b.forecast.priority - a.forecast.priority)
    .slice(count(MAX_LIST_SHARE, MIN_LIST_LENGTH))
    .filter(({ forecast }) => forecast.worth_call && !isNearlyCertain(forecast))
    .sort((a, b) => b.baseline - a.baseline)
    .slice(count(EXTRA_SHARE, MIN_EXTRA));
  for (const { forecast } of dropped) forecast.worth_call = false;
}
