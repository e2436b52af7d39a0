/** Estimates the average treatment effect of a randomized experiment. */

import { mean } from '../numbers.ts';
import { alwaysValidInterval } from './confidence-sequence.ts';
import { sampleVariance } from './covariance.ts';
import { cupedResiduals } from './cuped.ts';
import type { Estimate } from './intervals.ts';

export interface Observation {
  treated: boolean;
  outcome: number;
  /** A prediction of the outcome from before the treatment. CUPED uses it to narrow the interval. */
  forecast?: number;
}

/** With fewer observations in an arm, the normal interval is not reliable. */
const MIN_ARM_SIZE = 30;

/**
 * Spend has a long tail that a small holdout often misses, which understates its variance. So the holdout's variance is
 * shrunk towards that of the treated arm, with the weight of this many observations. The shrinkage may only raise it,
 * or one very large advertiser in a small holdout would be enough to prove harm.
 */
const VARIANCE_PRIOR_WEIGHT = 100;

/** The intervals are tightest at this many observations. */
const PLANNED_OBSERVATIONS = 5000;

/**
 * Returns the treated mean less the holdout's mean, or null while an arm is too small. People read the report daily, so
 * its 95% interval is one that holds at every look.
 */
export function estimateEffect(observations: Observation[]): Estimate | null {
  const residuals = cupedResiduals(observations);
  const treated = residuals.filter((_, row) => observations[row].treated);
  const holdout = residuals.filter((_, row) => !observations[row].treated);
  if (Math.min(treated.length, holdout.length) < MIN_ARM_SIZE) return null;
  const treatedVariance = sampleVariance(treated);
  const holdoutVariance = sampleVariance(holdout);
  const shrunkVariance =
    (holdout.length * holdoutVariance + VARIANCE_PRIOR_WEIGHT * treatedVariance) /
    (holdout.length + VARIANCE_PRIOR_WEIGHT);
  const variance = treatedVariance / treated.length + Math.max(holdoutVariance, shrunkVariance) / holdout.length;
  return alwaysValidInterval(mean(treated) - mean(holdout), Math.sqrt(variance), {
    samples: observations.length,
    plannedSamples: PLANNED_OBSERVATIONS,
  });
}
