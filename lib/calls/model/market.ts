/** What the market as a whole did, against which each advertiser is judged. It is small, and a sample estimates it. */

import { clamp } from 'es-toolkit';
import { mean } from '../../base/numbers.ts';
import { median, quantiles } from '../../base/statistics/quantiles.ts';
import { type AdvertiserSeries, createMeasures, type DailyMeasures, MEASURES } from './series.ts';
import { type FallSettings, RECENT_DAYS } from './settings.ts';
import { meanOver } from './spans.ts';

export interface MarketSeries {
  /**
   * The typical large advertiser's days. Each advertiser's measures are divided by their own means, and then averaged,
   * so that no whale dominates. Only ratios mean anything, such as this week's cost per click against last month's.
   */
  index: DailyMeasures;
  /** The market's move so far: its recent daily spend against that of the baseline days. */
  recentMove: number;
  /** These two give the market's scale in money. */
  medianBaseline: number;
  /** The mean baseline, or the 90th percentile if a few whales lift the mean above that. */
  typicalBaseline: number;
}

type SeriesTotals = Pick<AdvertiserSeries, 'daily' | 'baseline'>;

/** With fewer spenders than this, their moves say nothing about a market. */
const MIN_SPENDERS = 10;
const MIN_MOVE = 0.25;
const MAX_MOVE = 4;

/** The larger half by baseline, or nobody if there are too few spenders to make a market. */
function selectLargerHalf<Item extends { baseline: number }>(items: Item[]): Item[] {
  const spenders = items.filter(({ baseline }) => baseline > 0).sort((a, b) => b.baseline - a.baseline);
  return spenders.length < MIN_SPENDERS ? [] : spenders.slice(0, Math.ceil(spenders.length / 2));
}

/** The market's move: the median of spend over baseline, among the larger half of advertisers. */
export function computeMarketMove(advertisers: Array<{ baseline: number; spend: number }>): number {
  const ratios = selectLargerHalf(advertisers).map(({ baseline, spend }) => spend / baseline);
  return ratios.length === 0 ? 1 : clamp(median(ratios), MIN_MOVE, MAX_MOVE);
}

/** The daily spend of the last week, or of the later half of a history that is shorter than two weeks. */
export const computeRecentPace = ({ daily: { cost } }: SeriesTotals): number =>
  meanOver(cost, 0, Math.min(RECENT_DAYS, Math.ceil(cost.length / 2)));

/** The series must all be of one source and day. */
export function summarizeMarket(everyone: SeriesTotals[], { horizon }: FallSettings): MarketSeries {
  const days = everyone.reduce((most, { daily }) => Math.max(most, daily.cost.length), 0);
  const index = createMeasures(days);
  // An advertiser that had held days counts its days differently, so they cannot be added to the others'.
  const larger = selectLargerHalf(everyone.filter(({ daily }) => daily.cost.length === days));
  for (const measure of MEASURES) {
    if (larger.length === 0) index[measure].fill(1);
    for (const { daily } of larger) {
      const values = daily[measure];
      const scale = mean(values) * larger.length;
      if (scale > 0) for (let ago = 0; ago < values.length; ago++) index[measure][ago] += values[ago] / scale;
    }
  }
  const baselines = everyone.map(({ baseline }) => baseline).filter((baseline) => baseline > 0);
  const meanBaseline = mean(baselines) || 0;
  const [medianBaseline = 0, largeBaseline = 0] = quantiles(baselines, [0.5, 0.9]);
  return {
    index,
    recentMove: computeMarketMove(
      everyone.map((series) => ({ baseline: series.baseline, spend: horizon * computeRecentPace(series) })),
    ),
    medianBaseline,
    typicalBaseline: Math.min(meanBaseline, largeBaseline),
  };
}
