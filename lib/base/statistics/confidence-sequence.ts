/**
 * Always-valid intervals. A 95% interval that is computed again as data arrives will sooner or later exclude the truth.
 * A confidence sequence holds the truth at every look at once, 95% of the time, so one may stop whenever one likes.
 */
import type { Estimate } from './intervals.ts';

const ALPHA = 0.05;

/**
 * The asymptotic confidence sequence of Waudby-Smith et al. (2021), which is Robbins' normal mixture with an estimated
 * variance. It takes the place of `normalInterval` for an estimate from `samples` independent observations.
 *
 * It is tightest at `plannedSamples`, at about 1.55 times the normal interval's width, and under twice that width from
 * a tenth of that number to a hundred times it. `plannedSamples` must be the same at every look.
 */
export function alwaysValidInterval(
  value: number,
  standardError: number,
  { samples, plannedSamples, alpha = ALPHA }: { samples: number; plannedSamples: number; alpha?: number },
): Estimate {
  const boundaryTerm = -2 * Math.log(alpha);
  // This is the paper's tρ², where the mixture's scale ρ is tuned for `plannedSamples`.
  const information = (samples / plannedSamples) * (boundaryTerm + Math.log(boundaryTerm + 1));
  const halfWidth = standardError * Math.sqrt((1 + 1 / information) * (Math.log(information + 1) + boundaryTerm));
  return { value, low: value - halfWidth, high: value + halfWidth };
}
