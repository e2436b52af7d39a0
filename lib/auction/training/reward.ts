/**
 * The reward that DDPG maximizes: the Lagrangian of the objective, with the bidders' reactions as its constraints. Charging
 * a budget bidder more earns nothing once it has settled, and the reward says so by a shadow price on that bidder's
 * spend. With the right shadow prices, the reward's gradient at fixed bids is the objective's gradient at equilibrium
 * (the adjoint method).
 */

import { clampMagnitude, indices, mean, sum } from '../../base/numbers.ts';
import { type AffineScores, clearAuction, findContenders, type Placement } from '../mechanism/mechanism.ts';
import { type AuctionMetrics, mapMetrics, valueOfClick } from '../metrics.ts';
import { computeRatios, type Equilibrium, type Scenario, withBids } from './equilibrium.ts';
import { computeFloorGap, computeMetricValues, type Goal } from './objective.ts';
import type { AuctionReplay } from './replay.ts';
import { computeClickWorth, computeUtilities, createPenaltyUpdater } from './tolerance.ts';

/** The terms of one scenario's reward. Training changes them as the actor moves. */
export interface RewardTerms {
  scenario: Scenario;
  metricValues: AuctionMetrics;
  /** These two have an entry for each bidder. */
  multipliers: Float64Array;
  shadowPrices: Float64Array;
  /** The weight of each advertiser's utility. */
  utilityWeights: Float64Array;
}

/** The relative change of bid at which derivatives are taken. Allocations are steps, so it cannot be small. */
const BID_STEP = 0.15;
const DAMPING = 0.6;
/** Each shadow price is shrunk towards that of its strategy, with the weight of this many average bidders. */
const POOLING = 0.5;
/** The shadow prices start far from their solution, so their first update takes this many steps. */
const FIRST_JACOBI_STEPS = 3;
/**
 * A floor's weight in the reward follows the gap to that floor, as a PI controller does. Dual ascent alone, which is its
 * integral part, lags behind the actor and overshoots.
 */
const FLOOR_WEIGHT = { initial: 0.3, integral: 3, proportional: 6, maxGap: 0.03 };

/** The shadow prices start where they are exact if all bidders are alike: a higher price alone then earns nothing. */
export function createRewardTerms(scenario: Scenario, weights: AuctionMetrics): RewardTerms {
  const metricValues = computeMetricValues(scenario, weights);
  return {
    scenario,
    metricValues,
    multipliers: scenario.benchmark.multipliers,
    shadowPrices: Float64Array.from(scenario.bidders.strategies, (one) => (one === 'manual' ? 0 : metricValues.rpm)),
    utilityWeights: new Float64Array(scenario.replay.advertiserCount),
  };
}

/** The part of a click's price that its bidder must make up for elsewhere. A target bidder's results justify the rest. */
function computeExcessSpend({ bidders, goals, clickResults }: Scenario, row: number, price: number): number {
  const bidder = bidders.byRow[row];
  if (bidders.strategies[bidder] !== 'target') return price;
  return price - (clickResults[row] * goals.spend[bidder]) / (goals.results[bidder] || 1);
}

/** `replay` is the scenario's own, or the whole of which that is a sample. */
export function computeReward(
  terms: RewardTerms,
  replay: AuctionReplay,
  auction: number,
  winners: Placement[],
): number {
  const { scenario, metricValues, shadowPrices, utilityWeights } = terms;
  const { click, cart, conversion, sale } = replay.rates;
  let reward = 0;
  for (let rank = 0; rank < winners.length; rank++) {
    const { index, price } = winners[rank];
    const row = replay.starts[auction] + index;
    const objective = metricValues.rpm * price + valueOfClick(metricValues, cart[row], conversion[row], sale[row]);
    const utility = utilityWeights[replay.advertisers[row]] * (computeClickWorth(scenario, row) - price);
    const reaction = shadowPrices[scenario.bidders.byRow[row]] * computeExcessSpend(scenario, row, price);
    reward += click[row] * replay.slotWeight(replay.logs[auction], rank) * (objective + utility - reaction);
  }
  return reward;
}

/**
 * Moves each shadow price towards the one at which a change of that bidder's multiplier leaves the reward as it is. This
 * is one damped Jacobi step on the adjoint equations.
 */
function updateShadowPrices(terms: RewardTerms, scores: AffineScores[]): void {
  const { scenario, multipliers, shadowPrices } = terms;
  const { replay, bidders } = scenario;
  const reacts = bidders.strategies.map((strategy, bidder) => strategy !== 'manual' || multipliers[bidder] < 1);
  const rewardChanges = new Float64Array(reacts.length);
  const excessChanges = new Float64Array(reacts.length);

  function nudgeEachBid(auction: number): void {
    const log = replay.logs[auction];
    const contenders = findContenders(log, scores[auction]);
    for (const index of contenders) {
      const row = replay.starts[auction] + index;
      const bidder = bidders.byRow[row];
      if (!reacts[bidder]) continue;
      const { bid } = log.candidates[index];
      for (const sign of [1, -1]) {
        log.candidates[index].bid = bid * Math.exp(sign * BID_STEP);
        const winners = clearAuction(log, scores[auction], log.slots, contenders);
        rewardChanges[bidder] += sign * computeReward(terms, replay, auction, winners);
        const rank = winners.findIndex((winner) => winner.index === index);
        if (rank < 0) continue;
        const clicks = replay.rates.click[row] * replay.slotWeight(log, rank);
        excessChanges[bidder] += sign * clicks * computeExcessSpend(scenario, row, winners[rank].price);
      }
      log.candidates[index].bid = bid;
    }
  }

  for (let auction = 0; reacts.includes(true) && auction < replay.logs.length; auction++) {
    withBids(scenario, auction, multipliers, () => nudgeEachBid(auction));
  }
  for (const strategy of new Set(bidders.strategies)) {
    const group = indices(reacts.length).filter((bidder) => bidders.strategies[bidder] === strategy);
    const weights = group.map((bidder) => Math.max(0, excessChanges[bidder]));
    const weighted = group.map(
      (bidder, at) => weights[at] && shadowPrices[bidder] * weights[at] + rewardChanges[bidder],
    );
    const priorWeight = POOLING * mean(weights);
    const pooled = sum(weighted) / sum(weights);
    group.forEach((bidder, at) => {
      const solution = (weighted[at] + priorWeight * pooled) / (weights[at] + priorWeight) || 0;
      shadowPrices[bidder] += DAMPING * ((reacts[bidder] ? solution : 0) - shadowPrices[bidder]);
    });
  }
}

/** Returns a function that makes one scenario's reward follow the latest equilibrium. */
export function createRewardUpdater(
  terms: RewardTerms,
  goal: Goal,
): (equilibrium: Equilibrium, scores: AffineScores[]) => void {
  const { scenario } = terms;
  const { bidders, benchmark, replay } = scenario;
  // Only what manual bidders pay more is sure to stay, so only that part of the revenue pulls against their utility.
  const isManual = bidders.strategies.map((strategy) => strategy === 'manual');
  const revenueWeight = (goal.weights.rpm * sum(isManual, benchmark.spend)) / sum(benchmark.spend);
  const updatePenalty = createPenaltyUpdater(terms.utilityWeights, replay.logs.length, revenueWeight);
  let floorWeights = mapMetrics((metric): number => (goal.floors[metric] ? FLOOR_WEIGHT.initial : 0));
  let jacobiSteps = FIRST_JACOBI_STEPS;
  return (equilibrium, scores) => {
    const ratios = computeRatios(scenario, equilibrium);
    const gaps = mapMetrics((metric) => clampMagnitude(computeFloorGap(goal, ratios, metric), FLOOR_WEIGHT.maxGap));
    floorWeights = mapMetrics((metric) => Math.max(0, floorWeights[metric] + FLOOR_WEIGHT.integral * gaps[metric]));
    const weights = mapMetrics(
      (metric) => goal.weights[metric] + Math.max(0, floorWeights[metric] + FLOOR_WEIGHT.proportional * gaps[metric]),
    );
    terms.metricValues = computeMetricValues(scenario, weights);
    terms.multipliers = equilibrium.multipliers;
    if (goal.tolerance < 1) updatePenalty(computeUtilities(scenario, equilibrium, goal.tolerance));
    for (let step = 0; step < jacobiSteps; step++) updateShadowPrices(terms, scores);
    jacobiSteps = 1;
  };
}
