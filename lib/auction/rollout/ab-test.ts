/** Compares the two arms of a live test, with intervals that stay valid however often someone looks. */
import { mean, sum } from '../../base/numbers.ts';
import { alwaysValidInterval } from '../../base/statistics/confidence-sequence.ts';
import type { Estimate } from '../../base/statistics/intervals.ts';
import { type AuctionMetrics, type Metric, mapMetrics } from '../metrics.ts';
import { MIN_MARKETS } from './splits.ts';

/** The auctions of one arm, or in a split by market those of one market. Means and variances are per request. */
export interface AuctionGroup {
  isChampion: boolean;
  market: string;
  auctions: number;
  explored: number;
  means: AuctionMetrics;
  variances: AuctionMetrics;
}

export interface TestData {
  groups: AuctionGroup[];
  /** Only a split by market has this. It is what the markets did before the test. */
  marketsBefore?: AuctionGroup[];
}

export interface AbTest {
  auctions: { learned: number; gsp: number; explored: number };
  markets: { learned: number; gsp: number } | null;
  /** Each metric under the champion, as a ratio to GSP. It is null while there are too few events to tell. */
  ratios: Record<Metric, Estimate | null>;
}

/** One metric in one arm, over the units that were assigned independently: requests, or else markets. */
interface Sample {
  size: number;
  mean: number;
  variance: number;
}

/** The number of events that each arm needs before a normal approximation is reliable. */
const MIN_EVENTS = 30;
const UNDERLYING_EVENT: Record<Metric, Metric> = { rpm: 'ctr', ctr: 'ctr', acr: 'acr', cvr: 'cvr', gpm: 'cvr' };
/** The intervals are tightest at these sizes of the smaller arm. */
const PLANNED_REQUESTS = 10_000;
const PLANNED_MARKETS = 20;
/** A market's past is shrunk towards the average, as if it had this many more auctions there. */
const PRIOR_AUCTIONS = 100;

const countAuctions = (groups: AuctionGroup[]): number => sum(groups.map(({ auctions }) => auctions));
const total = (groups: AuctionGroup[], metric: Metric): number =>
  sum(groups.map(({ auctions, means }) => auctions * means[metric]));

/**
 * Markets differ far more than mechanisms do, so each is measured against what its own past predicts. The variance is
 * that of a ratio estimator with markets as clusters.
 */
function sampleMarkets(markets: AuctionGroup[], before: AuctionGroup[], metric: Metric): Sample {
  const average = total(before, metric) / countAuctions(before) || 1;
  const pasts = new Map(before.map((group) => [group.market, [group]]));
  const predicted = markets.map(({ market, auctions }) => {
    const past = pasts.get(market) ?? [];
    return (auctions * (total(past, metric) + PRIOR_AUCTIONS * average)) / (countAuctions(past) + PRIOR_AUCTIONS);
  });
  const ratio = total(markets, metric) / sum(predicted);
  const squares = markets.map((market, index) => (total([market], metric) - ratio * predicted[index]) ** 2);
  return { size: markets.length, mean: ratio, variance: sum(squares) / (markets.length - 1) / mean(predicted) ** 2 };
}

/** Each ratio's standard error comes from the delta method. `alpha` is the chance that an interval ever misses. */
export function analyzeAbTest({ groups, marketsBefore }: TestData, alpha?: number): AbTest {
  const champion = groups.filter(({ isChampion }) => isChampion);
  const control = groups.filter(({ isChampion }) => !isChampion);
  const auctions = { learned: countAuctions(champion), gsp: countAuctions(control) };

  function estimateRatio(metric: Metric): Estimate | null {
    const eventRate = total(control, UNDERLYING_EVENT[metric]) / auctions.gsp;
    if (!total(control, metric) || Math.min(auctions.learned, auctions.gsp) * eventRate < MIN_EVENTS) return null;
    if (marketsBefore && Math.min(champion.length, control.length) < MIN_MARKETS) return null;
    const [ours, theirs] = [champion, control].map((arm): Sample => {
      if (marketsBefore) return sampleMarkets(arm, marketsBefore, metric);
      return { size: arm[0].auctions, mean: arm[0].means[metric], variance: arm[0].variances[metric] };
    });
    const ratio = ours.mean / theirs.mean;
    // An arm that has by chance missed its few large sales also seems to vary little, so the other's variance is a floor.
    const variance =
      Math.max(ours.variance, theirs.variance) / ours.size + (ratio ** 2 * theirs.variance) / theirs.size;
    const plannedSamples = marketsBefore ? PLANNED_MARKETS : PLANNED_REQUESTS;
    const samples = Math.min(ours.size, theirs.size);
    const estimate = alwaysValidInterval(ratio, Math.sqrt(variance) / theirs.mean, { samples, plannedSamples, alpha });
    return { ...estimate, low: Math.max(0, estimate.low) };
  }

  return {
    auctions: { ...auctions, explored: sum(champion.map(({ explored }) => explored)) },
    markets: marketsBefore ? { learned: champion.length, gsp: control.length } : null,
    ratios: mapMetrics(estimateRatio),
  };
}
