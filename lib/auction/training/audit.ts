/** Audits a mechanism's incentives. It is treated as a black box, and only run again on changed bids. */

import type { Candidate } from '../../../schemas/generated.ts';
import { indices, mean, sum } from '../../base/numbers.ts';
import type { Estimate } from '../../base/statistics/intervals.ts';
import { meanWithInterval } from '../../base/statistics/mean-interval.ts';
import {
  clearAuction,
  criticalPrice,
  findContenders,
  type Mechanism,
  type Placement,
  reservePrice,
  shareAdvertiser,
} from '../mechanism/mechanism.ts';
import type { LoggedAuction } from '../mechanism/response-model.ts';
import type { AuctionMetrics } from '../metrics.ts';
import { computeRatios, type Scenario, settleMechanism } from './equilibrium.ts';
import { type AuctionReplay, sampleReplay } from './replay.ts';
import { type AdvertiserImpact, computeUtilities, summarizeImpact } from './tolerance.ts';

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
  /** These two are forecasts for when bidders have settled. The checks above are at the logged bids. */
  advertisers: AdvertiserImpact;
  metrics: AuctionMetrics;
}

const AUDITED_ADS = 40_000;
const BID_FACTORS = indices(21).map((step) => 10 ** (step / 10 - 1));
/** The relative change of bid at which i-SIC takes its finite difference. */
const ALPHA = 0.01;
const MAX_PROBED_WINNERS = 1000;
const BISECTION_STEPS = 24;
/** Envy below this is rounding error. */
const EPSILON = 1e-12;

type Probe = (log: LoggedAuction, ads: Candidate[]) => number[];

/** A probe returns the rank scores of some ads. A score does not depend on rivals, so many bids can be tried at once. */
const createProbe =
  (mechanism: Mechanism): Probe =>
  (log, candidates) => {
    const { slopes, intercepts } = mechanism.score({ ...log, candidates });
    return candidates.map(({ bid }, index) => slopes[index] * bid + intercepts[index]);
  };

function monotonicity(probe: Probe, log: LoggedAuction, { index }: Placement): number {
  const ad = log.candidates[index];
  const rebids = BID_FACTORS.map((factor) => ({ ...ad, bid: factor * ad.bid }));
  const rankScores = probe(log, rebids);
  const ranks = indices(rankScores.length).sort((one, other) => rankScores[one] - rankScores[other]);
  return 1 - (6 * sum(ranks.map((rank, at) => (rank - at) ** 2))) / (ranks.length ** 3 - ranks.length);
}

function bisectCriticalBid(
  probe: Probe,
  log: LoggedAuction,
  ad: Candidate,
  scoreToBeat: number,
  reserve: number,
): number {
  let low = reserve;
  let high = ad.bid;
  for (let step = 0; step < BISECTION_STEPS; step++) {
    const bid = (low + high) / 2;
    if (probe(log, [{ ...ad, bid }])[0] > scoreToBeat) high = bid;
    else low = bid;
  }
  return high;
}

/** i-SIC's two terms for one auction: the derivative of utility in the bid, and its value in a truthful mechanism. */
function stageIncentives(
  replay: AuctionReplay,
  auction: number,
  mechanism: Mechanism,
): { actual: number; ideal: number } {
  const log = replay.logs[auction];
  const candidates = [...log.candidates];
  const request = { ...log, candidates };
  const scores = mechanism.score(log);
  const leaders = findContenders(log, scores);
  const [lower, same, higher] = [1 - ALPHA, 1, 1 + ALPHA].map((factor) => {
    const ads = log.candidates.map((ad) => ({ ...ad, bid: factor * ad.bid }));
    const moved = mechanism.score({ ...log, candidates: ads });
    // Exchanges one ad for its rebid twin, in place. A second call undoes it.
    const swap = (index: number): void => {
      [candidates[index], ads[index]] = [ads[index], candidates[index]];
      [scores.slopes[index], moved.slopes[index]] = [moved.slopes[index], scores.slopes[index]];
      [scores.intercepts[index], moved.intercepts[index]] = [moved.intercepts[index], scores.intercepts[index]];
    };
    const totals = { utility: 0, value: 0 };
    for (const [index, { bid }] of ads.entries()) {
      swap(index);
      const winners = clearAuction(request, scores, log.slots, leaders.includes(index) ? leaders : [...leaders, index]);
      swap(index);
      const rank = winners.findIndex((winner) => winner.index === index);
      if (rank < 0) continue;
      const clicks = replay.rates.click[replay.starts[auction] + index] * replay.slotWeight(log, rank);
      totals.utility += clicks * (bid - winners[rank].price);
      totals.value += clicks * bid;
    }
    return totals;
  });
  return { actual: (higher.utility - lower.utility) / (2 * ALPHA), ideal: same.value };
}

export function auditMechanism(scenario: Scenario, mechanism: Mechanism, tolerance: number): Audit {
  const replay = sampleReplay(scenario.replay, AUDITED_ADS);
  const probe = createProbe(mechanism);
  const winners = replay.logs.flatMap((log) => {
    const scores = mechanism.score(log);
    const ranking = clearAuction(log, scores, log.slots + 1);
    return clearAuction(log, scores).map((winner, rank, { length: filled }) => {
      const ad = log.candidates[winner.index];
      function priceAt(other: number): number {
        // If the ad below that slot is the advertiser's own, then that ad's rival sets the price.
        const below = ranking[other + 1];
        const isOwn = below && shareAdvertiser(ad, log.candidates[below.index]);
        return criticalPrice(log, scores, winner.index, (isOwn ? below.rivalScore : below?.score) ?? 0);
      }
      const utilities = indices(filled).map((other) => replay.slotWeight(log, other) * (ad.bid - priceAt(other)));
      const exactPrice = () => bisectCriticalBid(probe, log, ad, winner.rivalScore, reservePrice(log, ad, scores));
      return { log, winner, exactPrice, utility: utilities[rank], envy: Math.max(...utilities) - utilities[rank] };
    });
  });
  const probed = winners.slice(0, MAX_PROBED_WINNERS);
  const stages = indices(replay.logs.length).map((auction) => stageIncentives(replay, auction, mechanism));
  const ideal = mean(stages.map((stage) => stage.ideal));
  const ratio = mean(stages.map((stage) => stage.actual)) / ideal;
  const equilibrium = settleMechanism(scenario, mechanism);
  return {
    auctions: scenario.replay.logs.length,
    monotonicity: mean(probed.map(({ log, winner }) => monotonicity(probe, log, winner))),
    price_error_ratio: mean(
      probed.flatMap(({ winner, exactPrice }) => (winner.price > 0 ? winner.price / exactPrice() : [])),
    ),
    incentive_compatibility: meanWithInterval(
      stages.map((stage) => ratio + (stage.actual - ratio * stage.ideal) / ideal),
    ),
    symmetric_nash: {
      holds: mean(winners.map(({ envy }) => Number(envy < EPSILON))),
      regret: sum(winners.map(({ envy }) => envy)) / sum(winners.map(({ utility }) => utility)),
    },
    advertisers: summarizeImpact(computeUtilities(scenario, equilibrium, tolerance)),
    metrics: computeRatios(scenario, equilibrium),
  };
}
