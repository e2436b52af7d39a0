/** Offline replay: logged auctions are cleared again under any mechanism, and valued at their expected rates. */

import { sampleEvenly } from '../../base/collections.ts';
import { sum } from '../../base/numbers.ts';
import type { Auction } from '../mechanism/features.ts';
import { clearAuction, gsp, type Mechanism, type Placement } from '../mechanism/mechanism.ts';
import {
  createSlotWeights,
  findShownIndex,
  type LoggedAuction,
  predictRates,
  type Rates,
  type ResponseModel,
} from '../mechanism/response-model.ts';
import type { AuctionMetrics } from '../metrics.ts';
import { METRICS, mapMetrics, valueOfClick } from '../metrics.ts';

/** The winners of each auction. */
export type Allocation = Placement[][];

export interface AuctionReplay {
  logs: LoggedAuction[];
  /** The row of each auction's first ad. */
  starts: number[];
  rates: Rates;
  slotWeight(auction: Auction, rank: number): number;
  /** Each row's advertiser, numbered from 0. A unit with no advertiser is its own. */
  advertisers: Int32Array;
  advertiserCount: number;
  /** The allocation that other mechanisms are compared with. */
  baseline: Allocation;
}

/**
 * The baseline is what the logging mechanism did. Where that was a learned one, GSP takes its place. Otherwise the
 * tolerance would compound, as each retraining took its share from what the last one had left to the advertisers.
 */
function baselinePlacements(log: LoggedAuction): Placement[] {
  if (log.served?.mechanism === 'learned') return clearAuction(log, gsp().score(log));
  return log.shown
    .toSorted((one, other) => one.slot - other.slot)
    .map((shown) => ({ index: findShownIndex(log, shown), score: 0, price: shown.cpc }));
}

export function replayWithRates(
  logs: LoggedAuction[],
  rates: Rates,
  slotWeight: AuctionReplay['slotWeight'],
): AuctionReplay {
  const advertiserIndices = new Map<string, number>();
  const advertisers = new Int32Array(rates.click.length);
  let row = 0;
  const starts = logs.map(({ candidates }) => {
    for (const ad of candidates) {
      const id = ad.advertiser_id || ad.unit_id;
      advertisers[row++] = advertiserIndices.get(id) ?? advertiserIndices.set(id, advertiserIndices.size).size - 1;
    }
    return row - candidates.length;
  });
  const baseline = logs.map(baselinePlacements);
  return { logs, starts, rates, slotWeight, advertisers, advertiserCount: advertiserIndices.size, baseline };
}

export const buildReplay = (logs: LoggedAuction[], response: ResponseModel): AuctionReplay =>
  replayWithRates(logs, predictRates(response, logs), createSlotWeights(response));

/** Samples the auctions evenly, so that about `ads` ads remain. */
export function sampleReplay(replay: AuctionReplay, ads: number): AuctionReplay {
  const count = Math.ceil((ads / replay.advertisers.length) * replay.logs.length);
  const { logs, starts, baseline } = replay;
  return {
    ...replay,
    logs: sampleEvenly(logs, count),
    starts: sampleEvenly(starts, count),
    baseline: sampleEvenly(baseline, count),
  };
}

export const allocate = ({ logs }: AuctionReplay, mechanism: Mechanism): Allocation =>
  logs.map((log) => clearAuction(log, mechanism.score(log)));

/** Calls `visit` for each winner of one auction. Bids stand in for values, so a click's utility is bid minus price. */
export function forEachWinner(
  { logs, starts, rates, slotWeight }: AuctionReplay,
  auction: number,
  winners: Placement[],
  visit: (row: number, clicks: number, price: number, utility: number) => void,
): void {
  const log = logs[auction];
  for (let rank = 0; rank < winners.length; rank++) {
    const { index, price } = winners[rank];
    const clicks = rates.click[starts[auction] + index] * slotWeight(log, rank);
    visit(starts[auction] + index, clicks, price, clicks * (log.candidates[index].bid - price));
  }
}

export function computeMetrics(replay: AuctionReplay, allocation: Allocation): AuctionMetrics & { utility: number } {
  const { cart, conversion, sale } = replay.rates;
  const totals = { rpm: 0, ctr: 0, acr: 0, cvr: 0, gpm: 0, utility: 0 };
  const add = (row: number, clicks: number, price: number, utility: number): void => {
    totals.rpm += clicks * price;
    totals.ctr += clicks;
    totals.acr += clicks * cart[row];
    totals.cvr += clicks * conversion[row];
    totals.gpm += clicks * conversion[row] * sale[row];
    totals.utility += utility;
  };
  for (let auction = 0; auction < allocation.length; auction++)
    forEachWinner(replay, auction, allocation[auction], add);
  return { ...mapMetrics((metric) => totals[metric] / allocation.length), utility: totals.utility / allocation.length };
}

/** Each metric, and the advertisers' utility, as a ratio to the baseline. A metric that no log reports is NaN. */
export function computeRatios(replay: AuctionReplay, allocation: Allocation): AuctionMetrics & { utility: number } {
  const ours = computeMetrics(replay, allocation);
  const baseline = computeMetrics(replay, replay.baseline);
  const ratio = (name: keyof typeof ours): number => ours[name] / baseline[name];
  return { ...mapMetrics(ratio), utility: ratio('utility') };
}

export const computeObjective = (weights: AuctionMetrics, ratios: AuctionMetrics): number =>
  sum(METRICS.map((metric) => weights[metric] && weights[metric] * ratios[metric]));

/** What one unit of each metric adds to an auction's reward, which averages 1 under the baseline. */
export function computeMetricValues(replay: AuctionReplay, weights: AuctionMetrics): AuctionMetrics {
  const baseline = computeMetrics(replay, replay.baseline);
  return mapMetrics((metric) => (baseline[metric] > 0 ? weights[metric] / baseline[metric] : 0));
}

/** The reward of one auction: its weighted metrics, plus each advertiser's utility at that advertiser's multiplier. */
export function createReward(
  replay: AuctionReplay,
  metricValues: AuctionMetrics,
  multipliers: Float64Array = new Float64Array(replay.advertiserCount),
): (auction: number, winners: Placement[]) => number {
  const { logs, starts, advertisers, slotWeight } = replay;
  const { click, cart, conversion, sale } = replay.rates;
  return (auction, winners) => {
    const log = logs[auction];
    let reward = 0;
    for (let rank = 0; rank < winners.length; rank++) {
      const { index, price } = winners[rank];
      const row = starts[auction] + index;
      const utility = (log.candidates[index].bid - price) * multipliers[advertisers[row]];
      const rewardPerClick =
        metricValues.rpm * price + valueOfClick(metricValues, cart[row], conversion[row], sale[row]) + utility;
      reward += click[row] * slotWeight(log, rank) * rewardPerClick;
    }
    return reward;
  };
}

export const computeRewards = (
  replay: AuctionReplay,
  metricValues: AuctionMetrics,
  allocation: Allocation,
): number[] => {
  const reward = createReward(replay, metricValues);
  return allocation.map((winners, auction) => reward(auction, winners));
};
