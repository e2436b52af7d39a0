/**
 * The paper's smooth transition constraint: advertisers keep `1 − tolerance` of their utility under the benchmark. A manual
 * bidder's utility is its bid less its price, for each click. An automatic bidder's bid is no measure of value, and its
 * utility is the results that it gets for its money.
 */

import { indices, mean, sum } from '../../base/numbers.ts';
import { quantiles } from '../../base/statistics/quantiles.ts';
import type { Equilibrium, Scenario } from './equilibrium.ts';
import { forEachWinner } from './replay.ts';

/** Each array holds one total for each advertiser, over a set of auctions. */
export interface AdvertiserUtilities {
  tolerance: number;
  utility: Float64Array;
  baseline: Float64Array;
  /** The sampling variance of the utility less the guaranteed part of the baseline. */
  variance: Float64Array;
}

export interface AdvertiserImpact {
  /** The total utility of all advertisers, as a ratio to the baseline. */
  kept: number;
  /** Nine in ten advertisers keep at least this ratio. Nothing is promised about it. */
  nine_in_ten_keep: number;
  /** The share of advertisers who keep less than `1 − tolerance`, whether by chance or not. */
  share_below: number;
  /** What they lack beyond two standard errors each, as a share of the baseline's utility. */
  shortfall: number;
}

/** A mechanism cannot see ids, so it cannot make every last advertiser whole. */
const MAX_SHORTFALL = 0.01;
const TRAINING_SHORTFALL = 0.007;
/** Chance is allowed for as in a sample of at most this many auctions, so that more logs do not make the rule stricter. */
const REFERENCE_AUCTIONS = 8000;
const BATCHES = 64;
const SHORTFALL_STANDARD_ERRORS = 2;
const MARGIN_STANDARD_ERRORS = 3;
/** A deficit below this share of all utility is rounding error. */
const EPSILON = 1e-9;
const INITIAL_ETA = 0.5;
const MIN_INITIAL_ETA = 0.15;
/** With larger steps η overshoots the point where utility outweighs revenue, and the actor gives clicks away. */
const ETA_FACTOR = 1.12;
/** A shortfall that has shrunk to this share of the previous one counts as recovering. */
const RECOVERY_RATIO = 0.8;
/** With a sharp hinge the actor swings between squeezing advertisers and giving clicks away. */
const HINGE_WIDTH = 0.15;

/** What a click is worth to its advertiser. An automatic bidder's results are valued at their cost under the benchmark. */
export function computeClickWorth({ replay, bidders, benchmark, clickResults }: Scenario, row: number): number {
  const bidder = bidders.byRow[row];
  if (bidders.strategies[bidder] === 'manual') return replay.bids[row];
  return benchmark.results[bidder] && (clickResults[row] * benchmark.spend[bidder]) / benchmark.results[bidder];
}

export function computeUtilities(
  scenario: Scenario,
  { allocation }: Equilibrium,
  tolerance: number,
): AdvertiserUtilities {
  const { replay, bidders, benchmark } = scenario;
  const { advertisers, advertiserCount, logs } = replay;
  const utility = new Float64Array(advertiserCount);
  const baseline = new Float64Array(advertiserCount);
  // Each advertiser's utility less the guaranteed part of its baseline is summed in batches of auctions, for its variance.
  const surpluses = new Float64Array(advertiserCount * BATCHES);
  function add(totals: Float64Array, weight: number, row: number, auction: number, gain: number): void {
    totals[advertisers[row]] += gain;
    surpluses[advertisers[row] * BATCHES + (auction % BATCHES)] += weight * gain;
  }
  forEachWinner(replay, allocation, (row, clicks, price, auction) =>
    add(utility, 1, row, auction, clicks * (computeClickWorth(scenario, row) - price)),
  );
  forEachWinner(replay, benchmark.allocation, (row, clicks, price, auction) => {
    // An automatic bidder's results were worth what it paid for them. It keeps that, plus what it now saves on them.
    const paid = bidders.strategies[bidders.byRow[row]] === 'manual' ? 0 : clicks * price;
    add(baseline, tolerance - 1, row, auction, clicks * (computeClickWorth(scenario, row) - price) + paid);
    add(utility, 1, row, auction, paid);
  });
  const scale = Math.max(1, logs.length / REFERENCE_AUCTIONS);
  const variance = utility.map((_, advertiser) => {
    const sums = surpluses.subarray(advertiser * BATCHES, (advertiser + 1) * BATCHES);
    const average = mean(sums);
    const deviations = sums.map((batch) => batch - average);
    return scale * sum(deviations, deviations);
  });
  return { tolerance, utility, baseline, variance };
}

const computeDeficit = ({ tolerance, utility, baseline }: AdvertiserUtilities, advertiser: number): number =>
  (1 - tolerance) * baseline[advertiser] - utility[advertiser];

export function summarizeImpact(utilities: AdvertiserUtilities): AdvertiserImpact {
  const total = sum(utilities.baseline);
  if (!(total > 0)) return { kept: 1, nine_in_ten_keep: 1, share_below: 0, shortfall: 0 };
  const protectedAdvertisers = indices(utilities.baseline.length).filter(
    (advertiser) => utilities.baseline[advertiser] > 0,
  );
  const beyondChance = protectedAdvertisers.map((one) =>
    Math.max(0, computeDeficit(utilities, one) - SHORTFALL_STANDARD_ERRORS * Math.sqrt(utilities.variance[one])),
  );
  return {
    kept: sum(utilities.utility) / total,
    nine_in_ten_keep: quantiles(
      protectedAdvertisers.map((one) => utilities.utility[one] / utilities.baseline[one]),
      [0.1],
    )[0],
    share_below:
      protectedAdvertisers.filter((advertiser) => computeDeficit(utilities, advertiser) > EPSILON * total).length /
      protectedAdvertisers.length,
    shortfall: sum(beyondChance) / total,
  };
}

export const meetsTolerance = ({ kept, shortfall }: AdvertiserImpact, tolerance: number): boolean =>
  kept >= 1 - tolerance && shortfall <= MAX_SHORTFALL;

/** How far the tolerance is from holding, with a margin so that it also holds on other logs. It is 0 if it holds. */
export function computeToleranceGap(utilities: AdvertiserUtilities): number {
  const margin = (MARGIN_STANDARD_ERRORS * Math.sqrt(sum(utilities.variance))) / sum(utilities.baseline) || 0;
  const { kept, shortfall } = summarizeImpact(utilities);
  return Math.max(0, 1 - utilities.tolerance + margin - kept) + Math.max(0, shortfall - TRAINING_SHORTFALL);
}

/**
 * The paper's penalty, `η · max(0, (1 − ε) ū − u)`, applied to each advertiser's total utility. Its gradient is η while
 * that utility is too low and 0 otherwise, and a sigmoid smooths the step. As in dual ascent, η rises while the tolerance
 * is violated and falls while it holds. The returned function updates the Lagrange `multipliers` in place.
 */
export function createPenaltyUpdater(
  multipliers: Float64Array,
  auctions: number,
  revenueWeight: number,
): (utilities: AdvertiserUtilities) => void {
  let violations: Float64Array | undefined;
  // If utility outweighed revenue from the start, the actor would begin by giving clicks away.
  let eta = Math.max(MIN_INITIAL_ETA, INITIAL_ETA * revenueWeight);
  let lastShortfall = 0;
  return (utilities) => {
    // The actor lags behind η. Raising η during a recovery would overshoot, and the actor would give clicks away.
    const { shortfall } = summarizeImpact(utilities);
    if (computeToleranceGap(utilities) === 0) eta /= ETA_FACTOR;
    else if (shortfall <= MAX_SHORTFALL || shortfall > RECOVERY_RATIO * lastShortfall) eta *= ETA_FACTOR;
    lastShortfall = shortfall;
    violations = multipliers.map((_, advertiser) => {
      const width = Math.sqrt(utilities.variance[advertiser]) + HINGE_WIDTH * utilities.baseline[advertiser];
      const violation = 1 / (1 + Math.exp(-computeDeficit(utilities, advertiser) / width || 0));
      return (violation + (violations?.[advertiser] ?? violation)) / 2;
    });
    const baselineUtility = sum(utilities.baseline) / auctions || 1;
    multipliers.set(violations.map((violation) => (eta * violation) / baselineUtility));
  };
}
