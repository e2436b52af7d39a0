/** Keeps the experiment's estimates unbiased when the holdout's share has changed. */
import { sumBy } from 'es-toolkit';
import { cupedResiduals } from '../base/statistics/cuped.ts';
import type { Estimate } from '../base/statistics/intervals.ts';
import { estimateEffect, type Observation } from '../base/statistics/treatment-effect.ts';

export interface WeightedObservation extends Observation {
  /** Its chance of being treated when it was drawn. It may be left out if all had the same chance. */
  propensity?: number;
}

/**
 * Estimates the effect on the treated. Were the arms simply pooled, a season with a large holdout would count for more in
 * one arm than in the other. So each held-out subject is weighted by its odds of treatment (the Hájek estimator).
 */
export function estimateEffectOnTreated(observations: WeightedObservation[]): Estimate | null {
  const residuals = cupedResiduals(observations);
  const rows = observations.map(({ treated, propensity = 0.5 }, row) => ({
    treated,
    outcome: residuals[row],
    odds: propensity / (1 - propensity),
  }));
  const holdout = rows.filter(({ treated }) => !treated);
  const totalOdds = sumBy(holdout, ({ odds }) => odds);
  const centre = sumBy(holdout, ({ odds, outcome }) => odds * outcome) / totalOdds;
  // The plain mean and variance of these values are the weighted mean's, by the delta method.
  for (const row of holdout) row.outcome = centre + ((row.outcome - centre) * row.odds * holdout.length) / totalOdds;
  return estimateEffect(rows);
}
