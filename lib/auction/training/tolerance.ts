/** Smooth transition: each advertiser keeps `1 − tolerance` of the utility that the benchmark gave it. */

import { indices, sum } from '../../base/numbers.ts';
import { type Allocation, eachWinner, type Replay } from './replay.ts';

/** For each advertiser, over some auctions. */
export interface Ledger {
  tolerance: number;
  utility: Float64Array;
  benchmark: Float64Array;
  /** Of the utility less what is owed, had other auctions been drawn. */
  variance: Float64Array;
}

export interface Standing {
  /** All advertisers' utility, over the benchmark's. */
  kept: number;
  /** The share of advertisers who keep less than they are owed, by chance or not. */
  share_below: number;
  /** What they lack beyond two standard errors each, as a share of the benchmark's utility. */
  shortfall: number;
}

/** A mechanism cannot see ids, so it cannot make every last advertiser whole. */
const MOST_SHORTFALL = 0.01;
const [FIRST_ETA, ETA_STEP, MENDING] = [0.7, 1.12, 0.8];
/** With a sharp hinge the actor swings between squeezing advertisers and giving clicks away. */
const HINGE_WIDTH = 0.15;

export function ledgerOf(replay: Replay, allocation: Allocation, tolerance: number): Ledger {
  const [utility, benchmark, variance, surplus] = indices(4).map(() => new Float64Array(replay.advertiserCount));
  const entered: number[] = [];
  const into = (totals: Float64Array, sign: number) => (row: number, _clicks: number, _price: number, gain: number) => {
    const advertiser = replay.advertisers[row];
    totals[advertiser] += gain;
    surplus[advertiser] += sign * gain;
    entered.push(advertiser);
  };
  const [enterOurs, enterOwed] = [into(utility, 1), into(benchmark, tolerance - 1)];
  for (let auction = 0; auction < allocation.length; auction++) {
    eachWinner(replay, auction, allocation[auction], enterOurs);
    eachWinner(replay, auction, replay.benchmark[auction], enterOwed);
    for (let advertiser = entered.pop(); advertiser !== undefined; advertiser = entered.pop()) {
      variance[advertiser] += surplus[advertiser] ** 2;
      surplus[advertiser] = 0;
    }
  }
  return { tolerance, utility, benchmark, variance };
}

const lackOf = ({ tolerance, utility, benchmark }: Ledger, advertiser: number): number =>
  (1 - tolerance) * benchmark[advertiser] - utility[advertiser];

export function standingOf(ledger: Ledger): Standing {
  const total = sum(ledger.benchmark);
  if (!(total > 0)) return { kept: 1, share_below: 0, shortfall: 0 };
  const owed = indices(ledger.benchmark.length).filter((advertiser) => ledger.benchmark[advertiser] > 0);
  const beyondChance = owed.map((one) => Math.max(0, lackOf(ledger, one) - 2 * Math.sqrt(ledger.variance[one])));
  return {
    kept: sum(ledger.utility) / total,
    share_below: owed.filter((advertiser) => lackOf(ledger, advertiser) > 1e-9 * total).length / owed.length,
    shortfall: sum(beyondChance) / total,
  };
}

export const isTolerable = ({ kept, shortfall }: Standing, tolerance: number): boolean =>
  kept >= 1 - tolerance && shortfall <= MOST_SHORTFALL;

/** Whether it would hold on other auctions too, even on a quarter as many. */
export function isSafelyTolerable(ledger: Ledger): boolean {
  const margin = (3 * Math.sqrt(sum(ledger.variance))) / sum(ledger.benchmark) || 0;
  return isTolerable(standingOf(ledger), ledger.tolerance - margin);
}

/**
 * The paper's penalty, `η · max(0, (1 − ε) ū − u)`, taken on each advertiser's total. Its slope in the advertiser's
 * utility is η while that is too low and 0 otherwise, smoothed here. η itself rises until the
 * tolerance holds, and falls while it does. Each call of the result updates the multipliers from a new ledger.
 */
export function penalty(multipliers: Float64Array, usualUtility: number): (ledger: Ledger) => void {
  let pressures: Float64Array | undefined;
  let [eta, lastShortfall] = [FIRST_ETA, 0];
  return (ledger) => {
    // The actor lags. Raising η while it is already making amends overshoots, until it gives clicks away.
    const { shortfall } = standingOf(ledger);
    if (isSafelyTolerable(ledger)) eta /= ETA_STEP;
    else if (shortfall <= MOST_SHORTFALL || shortfall > MENDING * lastShortfall) eta *= ETA_STEP;
    lastShortfall = shortfall;
    pressures = multipliers.map((_, advertiser) => {
      const width = Math.sqrt(ledger.variance[advertiser]) + HINGE_WIDTH * ledger.benchmark[advertiser];
      const isShort = 1 / (1 + Math.exp(-lackOf(ledger, advertiser) / width || 0));
      return (isShort + (pressures?.[advertiser] ?? isShort)) / 2;
    });
    multipliers.set(pressures.map((pressure) => (eta * pressure) / usualUtility));
  };
}
