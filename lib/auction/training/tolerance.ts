/** The paper's smooth transition constraint: each advertiser keeps `1 − tolerance` of its utility under the baseline. */

import { indices, sum } from '../../base/numbers.ts';
import { type Allocation, type AuctionReplay, forEachWinner } from './replay.ts';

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
  /** The share of advertisers who keep less than the tolerance guarantees, whether by chance or not. */
  share_below: number;
  /** What they lack beyond two standard errors each, as a share of the baseline's utility. */
  shortfall: number;
}

/** A mechanism cannot see ids, so it cannot make every last advertiser whole. */
const MAX_SHORTFALL = 0.01;
const SHORTFALL_STANDARD_ERRORS = 2;
const MARGIN_STANDARD_ERRORS = 3;
/** A deficit below this share of all utility is rounding error. */
const EPSILON = 1e-9;
const INITIAL_ETA = 0.7;
const ETA_FACTOR = 1.12;
/** A shortfall that has shrunk to this share of the previous one counts as recovering. */
const RECOVERY_RATIO = 0.8;
/** With a sharp hinge the actor swings between squeezing advertisers and giving clicks away. */
const HINGE_WIDTH = 0.15;

export function computeUtilities(
  replay: AuctionReplay,
  allocation: Allocation,
  tolerance: number,
): AdvertiserUtilities {
  const utility = new Float64Array(replay.advertiserCount);
  const baseline = new Float64Array(replay.advertiserCount);
  const variance = new Float64Array(replay.advertiserCount);
  // These two hold the current auction's surplus of each advertiser, and the advertisers that have one.
  const surplus = new Float64Array(replay.advertiserCount);
  const touched: number[] = [];
  const addTo =
    (totals: Float64Array, weight: number) => (row: number, _clicks: number, _price: number, gain: number) => {
      const advertiser = replay.advertisers[row];
      totals[advertiser] += gain;
      surplus[advertiser] += weight * gain;
      touched.push(advertiser);
    };
  const addUtility = addTo(utility, 1);
  const addBaseline = addTo(baseline, tolerance - 1);
  for (let auction = 0; auction < allocation.length; auction++) {
    forEachWinner(replay, auction, allocation[auction], addUtility);
    forEachWinner(replay, auction, replay.baseline[auction], addBaseline);
    for (let advertiser = touched.pop(); advertiser !== undefined; advertiser = touched.pop()) {
      variance[advertiser] += surplus[advertiser] ** 2;
      surplus[advertiser] = 0;
    }
  }
  return { tolerance, utility, baseline, variance };
}

const computeDeficit = ({ tolerance, utility, baseline }: AdvertiserUtilities, advertiser: number): number =>
  (1 - tolerance) * baseline[advertiser] - utility[advertiser];

export function summarizeImpact(utilities: AdvertiserUtilities): AdvertiserImpact {
  const total = sum(utilities.baseline);
  if (!(total > 0)) return { kept: 1, share_below: 0, shortfall: 0 };
  const protectedAdvertisers = indices(utilities.baseline.length).filter(
    (advertiser) => utilities.baseline[advertiser] > 0,
  );
  const beyondChance = protectedAdvertisers.map((one) =>
    Math.max(0, computeDeficit(utilities, one) - SHORTFALL_STANDARD_ERRORS * Math.sqrt(utilities.variance[one])),
  );
  return {
    kept: sum(utilities.utility) / total,
    share_below:
      protectedAdvertisers.filter((advertiser) => computeDeficit(utilities, advertiser) > EPSILON * total).length /
      protectedAdvertisers.length,
    shortfall: sum(beyondChance) / total,
  };
}

export const meetsTolerance = ({ kept, shortfall }: AdvertiserImpact, tolerance: number): boolean =>
  kept >= 1 - tolerance && shortfall <= MAX_SHORTFALL;

/** Leaves a margin for sampling error, so that the tolerance also holds on a held-out set a quarter of the size. */
export function meetsToleranceWithMargin(utilities: AdvertiserUtilities): boolean {
  const margin = (MARGIN_STANDARD_ERRORS * Math.sqrt(sum(utilities.variance))) / sum(utilities.baseline) || 0;
  return meetsTolerance(summarizeImpact(utilities), utilities.tolerance - margin);
}

/**
 * The paper's penalty, `η · max(0, (1 − ε) ū − u)`, applied to each advertiser's total utility. Its gradient is η while
 * that utility is too low and 0 otherwise, and a sigmoid smooths the step. As in dual ascent, η rises while the tolerance
 * is violated and falls while it holds. The returned function updates the Lagrange `multipliers` in place.
 */
export function createPenaltyUpdater(
  multipliers: Float64Array,
  baselineUtility: number,
): (utilities: AdvertiserUtilities) => void {
  let violations: Float64Array | undefined;
  let eta = INITIAL_ETA;
  let lastShortfall = 0;
  return (utilities) => {
    // The actor lags behind η. Raising η during a recovery would overshoot, and the actor would give clicks away.
    const { shortfall } = summarizeImpact(utilities);
    if (meetsToleranceWithMargin(utilities)) eta /= ETA_FACTOR;
    else if (shortfall <= MAX_SHORTFALL || shortfall > RECOVERY_RATIO * lastShortfall) eta *= ETA_FACTOR;
    lastShortfall = shortfall;
    violations = multipliers.map((_, advertiser) => {
      const width = Math.sqrt(utilities.variance[advertiser]) + HINGE_WIDTH * utilities.baseline[advertiser];
      const violation = 1 / (1 + Math.exp(-computeDeficit(utilities, advertiser) / width || 0));
      return (violation + (violations?.[advertiser] ?? violation)) / 2;
    });
    multipliers.set(violations.map((violation) => (eta * violation) / baselineUtility));
  };
}
