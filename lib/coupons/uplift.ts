/** Uplift modelling: a linear model of each subject's treatment effect, and the Qini curve that evaluates a ranking. */

import { mostFrequent } from '../base/collections.ts';
import { indices, mean, sum } from '../base/numbers.ts';
import { sampleVariance } from '../base/statistics/covariance.ts';
import { cupedResiduals } from '../base/statistics/cuped.ts';
import type { Estimate } from '../base/statistics/intervals.ts';
import { rankScores } from '../base/statistics/ranking.ts';
import { fitRidge } from '../base/statistics/ridge-regression.ts';
import type { WeightedObservation as Observation } from './weighting.ts';

/** An absent feature is 0. */
export type Features = Record<string, number>;

export interface UpliftExample extends Observation {
  features: Features;
  /** The dose that it got, or would have got. The effect is proportional to the dose, which is 1 by default. */
  strength?: number;
}

/** The settings of the uplift model. */
const UPLIFT = {
  /** Only the most frequent features are kept, so that thousands of categories cost no more than a few. */
  maxFeatures: 48,
  /** The ridge penalty of the outcome model. */
  outcomePenalty: 1,
  /** Effects vary far less than outcomes, so each weight starts at zero as if this many held-out examples had shown it. */
  effectPenalty: 500,
};

/** A feature with a smaller standard deviation is constant, and is dropped. */
const MIN_SPREAD = 1e-9;

const treatedShare = (observations: Observation[]): number => mean(observations.map(({ treated }) => treated));

/** Turns features into a constant and standardised columns. */
function fitEncoder(examples: UpliftExample[]): (features: Features) => number[] {
  const names = examples.flatMap(({ features }) => Object.keys(features));
  const columns = mostFrequent(names, UPLIFT.maxFeatures)
    .map((name) => {
      const values = examples.map(({ features }) => features[name] ?? 0);
      return { name, centre: mean(values), spread: Math.sqrt(sampleVariance(values)) };
    })
    .filter(({ spread }) => spread > MIN_SPREAD);
  return (features) => [1, ...columns.map(({ name, centre, spread }) => ((features[name] ?? 0) - centre) / spread)];
}

/** Fits an R-learner (Nie and Wager, 2021), which regresses the outcome's residual on the treatment's residual. */
export function fitUplift(examples: UpliftExample[]): (features: Features) => number {
  const encode = fitEncoder(examples);
  const rows = examples.map(({ features }) => encode(features));
  const outcomes = examples.map(({ outcome }) => outcome);
  const outcomeWeights = fitRidge(rows, outcomes, UPLIFT.outcomePenalty);
  const share = treatedShare(examples);
  const effectWeights = fitRidge(
    examples.map(({ treated, strength = 1, propensity = share }, index) =>
      rows[index].map((value) => value * strength * (+treated - propensity)),
    ),
    rows.map((row, index) => outcomes[index] - sum(outcomeWeights, row)),
    UPLIFT.effectPenalty,
  );
  return (features) => sum(effectWeights, encode(features));
}

export interface QiniCurve {
  /** The gain in the mean outcome from treating only the top of the ranking, in steps of a twentieth from none to all. */
  gains: number[];
  /** The mean height of that curve above the straight line of a random order. */
  area: number;
  /** Each gain with its 95% interval, which holds for that point and for one look. */
  intervals: Estimate[];
}

export const QINI_STEPS = 20;
const Z_95 = 1.96;

export function computeQiniCurve(observations: Observation[], scores: number[]): QiniCurve {
  const share = treatedShare(observations);
  // With inverse propensity weighting, each outcome is an unbiased but noisy estimate of that subject's effect.
  const effects = cupedResiduals(observations).map((value, row) => {
    const { treated, propensity = share } = observations[row];
    return value / (treated ? propensity : propensity - 1);
  });
  const ranked = Array.from(rankScores(scores).order, (row) => effects[row]);
  const intervals = indices(QINI_STEPS + 1).map((step): Estimate => {
    const top = Math.floor((step * ranked.length) / QINI_STEPS);
    const contributions = ranked.map((effect, place) => (place < top ? effect : 0));
    const value = mean(contributions);
    const halfWidth = Z_95 * Math.sqrt(sampleVariance(contributions) / ranked.length);
    return { value, low: value - halfWidth, high: value + halfWidth };
  });
  const gains = intervals.map(({ value }) => value);
  return { gains, area: mean(gains) - gains[QINI_STEPS] / 2, intervals };
}
