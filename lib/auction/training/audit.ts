/** Checks of a mechanism's incentives. They only run it on changed bids, so they hold it to nothing that it claims. */

import type { Candidate } from '../../../schemas/generated.ts';
import { type Estimate, indices, mean, sum } from '../../base/numbers.ts';
import { clear, DEFAULT_RESERVE, type Mechanism, type Placement } from '../mechanism/mechanism.ts';
import type { Log } from '../mechanism/response.ts';
import { meanWithInterval } from '../rollout/experiment.ts';
import { allocate, type Replay, ratiosOf, sampleOf } from './replay.ts';
import type { Metrics } from './settings.ts';
import { ledgerOf, type Standing, standingOf } from './tolerance.ts';

export interface Audit {
  auctions: number;
  /** T_m: the mean Spearman correlation of bid and score, over a grid of bids. */
  monotonicity: number;
  /** PER: the mean of the price over the lowest bid that keeps the slot. */
  price_error_ratio: number;
  /** i-SIC: 1 where nobody gains from bidding a little off their value, which needs a single slot. */
  incentive_compatibility: Estimate;
  /** The share of winners who like no other slot better at its price, and what the rest would gain. */
  symmetric_nash: { holds: number; regret: number };
  advertisers: Standing;
  metrics: Metrics;
}

const AUDITED_ADS = 40_000;
const BID_FACTORS = indices(21).map((step) => 10 ** (step / 10 - 1));
const ALPHA = 0.01;

type Probe = (log: Log, ads: Candidate[]) => number[];

/** The scores of these ads. An ad's line does not depend on its rivals, so many bids can be tried at once. */
const proberOf =
  (mechanism: Mechanism): Probe =>
  (log, candidates) => {
    const { slopes, intercepts } = mechanism.lines({ ...log, candidates });
    return candidates.map(({ bid }, index) => slopes[index] * bid + intercepts[index]);
  };

function monotonicity(probe: Probe, log: Log, { index }: Placement): number {
  const ad = log.candidates[index];
  const rebids = BID_FACTORS.map((factor) => ({ ...ad, bid: factor * ad.bid }));
  const scores = probe(log, rebids);
  const ranks = indices(scores.length).sort((one, other) => scores[one] - scores[other]);
  return 1 - (6 * sum(ranks.map((rank, at) => (rank - at) ** 2))) / (ranks.length ** 3 - ranks.length);
}

function criticalBid(probe: Probe, log: Log, ad: Candidate, scoreToBeat: number): number {
  let [low, high] = [log.reserve ?? DEFAULT_RESERVE, ad.bid];
  for (let halving = 0; halving < 24; halving++) {
    const bid = (low + high) / 2;
    if (probe(log, [{ ...ad, bid }])[0] > scoreToBeat) high = bid;
    else low = bid;
  }
  return high;
}

/** The two sums of i-SIC for one auction: how utility moves with a truthful bid, and how it would if none could gain. */
function stageIncentives(replay: Replay, auction: number, mechanism: Mechanism): { actual: number; ideal: number } {
  const log = replay.logs[auction];
  const candidates = [...log.candidates];
  const [request, lines] = [{ ...log, candidates }, mechanism.lines(log)];
  const leaders = clear(log, lines, log.slots + 1).map(({ index }) => index);
  const [lower, same, higher] = [1 - ALPHA, 1, 1 + ALPHA].map((factor) => {
    const ads = log.candidates.map((ad) => ({ ...ad, bid: factor * ad.bid }));
    const moved = mechanism.lines({ ...log, candidates: ads });
    const swap = (index: number): void => {
      [candidates[index], ads[index]] = [ads[index], candidates[index]];
      [lines.slopes[index], moved.slopes[index]] = [moved.slopes[index], lines.slopes[index]];
      [lines.intercepts[index], moved.intercepts[index]] = [moved.intercepts[index], lines.intercepts[index]];
    };
    const totals = { utility: 0, value: 0 };
    for (const [index, { bid }] of ads.entries()) {
      swap(index);
      const winners = clear(request, lines, log.slots, leaders.includes(index) ? leaders : [...leaders, index]);
      swap(index);
      const place = winners.findIndex((winner) => winner.index === index);
      if (place < 0) continue;
      const clicks = replay.rates.click[replay.starts[auction] + index] * replay.slotWeight(log, place);
      totals.utility += clicks * (bid - winners[place].price);
      totals.value += clicks * bid;
    }
    return totals;
  });
  return { actual: (higher.utility - lower.utility) / (2 * ALPHA), ideal: same.value };
}

export function audit(whole: Replay, mechanism: Mechanism, tolerance: number): Audit {
  const [replay, probe] = [sampleOf(whole, AUDITED_ADS), proberOf(mechanism)];
  const winners = replay.logs.flatMap((log) => {
    const lines = mechanism.lines(log);
    const scores = clear(log, lines, log.slots + 1).map(({ score }) => score);
    return clear(log, lines).map((winner, place, { length: filled }) => {
      const ad = log.candidates[winner.index];
      const priceOf = (other: number): number => {
        const critical = ((scores[other + 1] ?? 0) - lines.intercepts[winner.index]) / lines.slopes[winner.index];
        return Math.max(critical || 0, log.reserve ?? DEFAULT_RESERVE);
      };
      const utilities = indices(filled).map((other) => replay.slotWeight(log, other) * (ad.bid - priceOf(other)));
      const exactPrice = () => criticalBid(probe, log, ad, scores[place + 1] ?? 0);
      return { log, winner, exactPrice, utility: utilities[place], envy: Math.max(...utilities) - utilities[place] };
    });
  });
  const probed = winners.slice(0, 1000);
  const stages = indices(replay.logs.length).map((auction) => stageIncentives(replay, auction, mechanism));
  const ideal = mean(stages.map((stage) => stage.ideal));
  const ratio = mean(stages.map((stage) => stage.actual)) / ideal;
  const allocation = allocate(whole, mechanism);
  const { utility: _, ...metrics } = ratiosOf(whole, allocation);
  return {
    auctions: whole.logs.length,
    monotonicity: mean(probed.map(({ log, winner }) => monotonicity(probe, log, winner))),
    price_error_ratio: mean(
      probed.flatMap(({ winner, exactPrice }) => (winner.price > 0 ? winner.price / exactPrice() : [])),
    ),
    incentive_compatibility: meanWithInterval(
      stages.map((stage) => ratio + (stage.actual - ratio * stage.ideal) / ideal),
    ),
    symmetric_nash: {
      holds: mean(winners.map(({ envy }) => Number(envy < 1e-12))),
      regret: sum(winners.map(({ envy }) => envy)) / sum(winners.map(({ utility }) => utility)),
    },
    advertisers: standingOf(ledgerOf(whole, allocation, tolerance)),
    metrics,
  };
}
