/** Estimates the average treatment effect of a randomized experiment. */

import { mean } from '../base/numbers.ts';
import { alwaysValidInterval } from '../base/statistics/confidence-sequence.ts';
import { sampleVariance } from '../base/statistics/covariance.ts';
import { cupedResiduals } from '../base/statistics/cuped.ts';
import type { Estimate } from '../base/statistics/intervals.ts';

export interface Observation {
  treated: boolean;
  outcome: number;
  /** A prediction of the outcome from before the treatment. CUPED uses it to narrow the interval. */
  forecast?: number;
}

export const VERDICTS = {
  'too-early': 'It is too early to tell: too few coupons have run their course.',
  unclear: 'It is too early to tell whether they pay: the gain could still be zero.',
  pays: 'They pay: they bring in more spend than they cost.',
  loses: 'They lose money: they bring in less spend than they cost.',
};

/** With fewer observations in an arm, the normal interval is not reliable. */
const MIN_ARM_SIZE = 30;

/**
 * Spend has a long tail that a small holdout often misses, which understates its variance. So the holdout's variance is
 * shrunk towards that of the treated arm, with the weight of this many observations. The shrinkage may only raise it,
 * or one very large advertiser in a small holdout would be enough to prove harm.
 */
const VARIANCE_PRIOR_WEIGHT = 100;

/** The intervals are tightest at this many measured coupons. */
const PLANNED_COUPONS = 5000;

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
    plannedSamples: PLANNED_COUPONS,
  });
}
