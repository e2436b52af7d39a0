/** The average effect of a treatment that was given at random. */
import { type Estimate, estimate, mean, sum } from '../base/numbers.ts';

export interface Observation {
  treated: boolean;
  outcome: number;
  /** Anything known beforehand that predicts the outcome. It narrows the interval. */
  forecast?: number;
}

export const VERDICTS = {
  'too-early': 'It is too early to tell: too few coupons have run their course.',
  unclear: 'It is too early to tell whether they pay: the gain could still be zero.',
  pays: 'They pay: they bring in more spend than they cost.',
  loses: 'They lose money: they bring in less spend than they cost.',
};

/** With fewer in an arm, the normal interval is not to be trusted. */
const FEWEST_IN_ARM = 30;

/**
 * Spend has a long tail, which a small holdout often misses, so that it looks steadier than it is. Its variance
 * therefore starts from that of the treated, with the weight of this many observations. That only ever raises it:
 * otherwise one giant in a small holdout would be enough to prove harm.
 */
const BORROWED = 100;

export function covariance(first: number[], second = first): number {
  const [firstMean, secondMean] = [mean(first), mean(second)];
  return sum(first.map((value, row) => (value - firstMean) * (second[row] - secondMean))) / (first.length - 1);
}

/** The outcomes, less what the forecast explains of them (CUPED). One line serves both arms, so it favours neither. */
export function surprises(observations: Observation[]): number[] {
  const outcomes = observations.map(({ outcome }) => outcome);
  const forecasts = observations.map(({ forecast = 0 }) => forecast);
  const slope = covariance(forecasts, outcomes) / covariance(forecasts) || 0;
  const offset = mean(outcomes) - slope * mean(forecasts);
  return outcomes.map((outcome, row) => outcome - offset - slope * forecasts[row]);
}

/** Treated less held out, with a 95% interval. Null while it is too early to tell. */
export function estimateEffect(observations: Observation[]): Estimate | null {
  const all = surprises(observations);
  const [treated, held] = [true, false].map((arm) => all.filter((_, row) => observations[row].treated === arm));
  if (Math.min(treated.length, held.length) < FEWEST_IN_ARM) return null;
  const [treatedVariance, ownVariance] = [covariance(treated), covariance(held)];
  const blended = (held.length * ownVariance + BORROWED * treatedVariance) / (held.length + BORROWED);
  const variance = treatedVariance / treated.length + Math.max(ownVariance, blended) / held.length;
  return estimate(mean(treated) - mean(held), Math.sqrt(variance));
}
