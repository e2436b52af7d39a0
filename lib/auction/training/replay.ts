/** Logged auctions, cleared again under any mechanism and valued at expected rates. */

import { sum, thinned } from '../../base/numbers.ts';
import type { Auction } from '../mechanism/features.ts';
import { clear, gsp, type Mechanism, type Placement } from '../mechanism/mechanism.ts';
import {
  expectedRates,
  indexOfShown,
  type Log,
  type Rates,
  type Response,
  slotWeigher,
} from '../mechanism/response.ts';
import { eachMetric, METRICS, type Metrics } from './settings.ts';

/** The winners of each auction. */
export type Allocation = Placement[][];

export interface Replay {
  logs: Log[];
  /** The row of each auction's first ad. */
  starts: number[];
  rates: Rates;
  slotWeight(auction: Auction, place: number): number;
  /** Each row's advertiser, numbered from 0. A unit with no advertiser is its own. */
  advertisers: Int32Array;
  advertiserCount: number;
  benchmark: Allocation;
}

/**
 * What the mechanism that wrote the log did. Where that was a learned one, GSP stands in: otherwise each retraining
 * would take its tolerance from what the last one had left to the advertisers.
 */
function benchmarkOf(log: Log): Placement[] {
  if (log.served?.mechanism === 'learned') return clear(log, gsp().lines(log));
  return log.shown
    .toSorted((one, other) => one.slot - other.slot)
    .map((shown) => ({ index: indexOfShown(log, shown), score: 0, price: shown.cpc }));
}

export function replayAt(logs: Log[], rates: Rates, slotWeight: Replay['slotWeight']): Replay {
  const numbers = new Map<string, number>();
  const advertisers = new Int32Array(rates.click.length);
  let row = 0;
  const starts = logs.map(({ candidates }) => {
    for (const ad of candidates) {
      const id = ad.advertiser_id || ad.unit_id;
      advertisers[row++] = numbers.get(id) ?? numbers.set(id, numbers.size).size - 1;
    }
    return row - candidates.length;
  });
  const benchmark = logs.map(benchmarkOf);
  return { logs, starts, rates, slotWeight, advertisers, advertiserCount: numbers.size, benchmark };
}

export const replayOf = (logs: Log[], response: Response): Replay =>
  replayAt(logs, expectedRates(response, logs), slotWeigher(response));

/** The same replay, with only so many of its auctions as hold about `ads` ads. */
export function sampleOf(replay: Replay, ads: number): Replay {
  const count = Math.ceil((ads / replay.advertisers.length) * replay.logs.length);
  const { logs, starts, benchmark } = replay;
  return {
    ...replay,
    logs: thinned(logs, count),
    starts: thinned(starts, count),
    benchmark: thinned(benchmark, count),
  };
}

export const allocate = ({ logs }: Replay, mechanism: Mechanism): Allocation =>
  logs.map((log) => clear(log, mechanism.lines(log)));

/** Calls `visit` for each winner of one auction. Bids stand in for values, so a click's utility is bid minus price. */
export function eachWinner(
  { logs, starts, rates, slotWeight }: Replay,
  auction: number,
  winners: Placement[],
  visit: (row: number, clicks: number, price: number, utility: number) => void,
): void {
  const log = logs[auction];
  for (let place = 0; place < winners.length; place++) {
    const { index, price } = winners[place];
    const clicks = rates.click[starts[auction] + index] * slotWeight(log, place);
    visit(starts[auction] + index, clicks, price, clicks * (log.candidates[index].bid - price));
  }
}

export function metricsOf(replay: Replay, allocation: Allocation): Metrics & { utility: number } {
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
  for (let auction = 0; auction < allocation.length; auction++) eachWinner(replay, auction, allocation[auction], add);
  return { ...eachMetric((metric) => totals[metric] / allocation.length), utility: totals.utility / allocation.length };
}

/** Each metric, and the advertisers' utility, over its value under the benchmark. NaN for one that no log reports. */
export function ratiosOf(replay: Replay, allocation: Allocation): Metrics & { utility: number } {
  const [ours, benchmark] = [metricsOf(replay, allocation), metricsOf(replay, replay.benchmark)];
  const ratio = (name: keyof typeof ours): number => ours[name] / benchmark[name];
  return { ...eachMetric(ratio), utility: ratio('utility') };
}

export const objectiveOf = (weights: Metrics, ratios: Metrics): number =>
  sum(METRICS.map((metric) => weights[metric] && weights[metric] * ratios[metric]));

/** What one unit of each metric adds to an auction's reward, which averages 1 under the benchmark. */
export function worthOf(replay: Replay, weights: Metrics): Metrics {
  const benchmark = metricsOf(replay, replay.benchmark);
  return eachMetric((metric) => (benchmark[metric] > 0 ? weights[metric] / benchmark[metric] : 0));
}

/** What a click is worth, apart from its price. */
export const clickWorth = (worth: Metrics, cart: number, conversion: number, sale: number): number =>
  worth.ctr + worth.acr * cart + conversion * (worth.cvr + worth.gpm * sale);

/** The reward of one auction: its weighted metrics, plus each advertiser's utility at that advertiser's multiplier. */
export function rewarder(
  replay: Replay,
  worth: Metrics,
  multipliers: Float64Array = new Float64Array(replay.advertiserCount),
): (auction: number, winners: Placement[]) => number {
  const { logs, starts, advertisers, slotWeight } = replay;
  const { click, cart, conversion, sale } = replay.rates;
  return (auction, winners) => {
    const log = logs[auction];
    let reward = 0;
    for (let place = 0; place < winners.length; place++) {
      const { index, price } = winners[place];
      const row = starts[auction] + index;
      const utility = (log.candidates[index].bid - price) * multipliers[advertisers[row]];
      const ofClick = worth.rpm * price + clickWorth(worth, cart[row], conversion[row], sale[row]) + utility;
      reward += click[row] * slotWeight(log, place) * ofClick;
    }
    return reward;
  };
}

export const rewardsOf = (replay: Replay, worth: Metrics, allocation: Allocation): number[] => {
  const reward = rewarder(replay, worth);
  return allocation.map((winners, auction) => reward(auction, winners));
};
