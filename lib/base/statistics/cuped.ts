/** CUPED (Deng et al., 2013), which reduces an experiment's variance with a covariate that was known before it began. */
import { mean } from '../numbers.ts';
import { sampleCovariance, sampleVariance } from './covariance.ts';

/** Returns the outcomes less what the forecast explains. One regression serves both arms, so it favours neither. */
export function cupedResiduals(observations: Array<{ outcome: number; forecast?: number }>): number[] {
  const outcomes = observations.map(({ outcome }) => outcome);
  const forecasts = observations.map(({ forecast = 0 }) => forecast);
  const slope = sampleCovariance(forecasts, outcomes) / sampleVariance(forecasts) || 0;
  const intercept = mean(outcomes) - slope * mean(forecasts);
  return outcomes.map((outcome, row) => outcome - intercept - slope * forecasts[row]);
}
