/** Platt scaling, which turns the networks' logits into probabilities, and the choice of how many units to flag. */
import { sum } from '../../base/numbers.ts';
import { rankScores } from '../../base/statistics/ranking.ts';

export interface PlattScaling {
  slope: number;
  offset: number;
}

/** One scaling for the risk of units still spending, one for that of quiet units, and one for the share of spend lost. */
export type Calibration = Record<'spending' | 'quiet' | 'lost', PlattScaling>;

export const sigmoid = (logit: number): number => 1 / (1 + Math.exp(-logit));

export const applyPlattScaling = ({ slope, offset }: PlattScaling, logit: number): number =>
  sigmoid(slope * logit + offset);

/** The probability of the bad outcome, from its logit. */
export const calibrateRisk = ({ spending, quiet }: Calibration, stillSpending: boolean, logit: number): number =>
  applyPlattScaling(stillSpending ? spending : quiet, logit);

/** The strength of a Gaussian prior on the identity, which holds the scaling there when outcomes are few. */
const PRIOR_PRECISION = 10;
const NEWTON_STEPS = 16;
/** Whole steps can overshoot for ever when the labels contradict the logits. */
const NEWTON_STEP_SIZE = 0.5;
/** A positive slope keeps the ranking as the networks gave it. */
const MIN_SLOPE = 0.1;

/** Weighted logistic regression by Newton's method. A target may lie anywhere from 0 to 1. */
export function fitPlattScaling(examples: Array<{ logit: number; target: number; weight: number }>): PlattScaling {
  let slope = 1;
  let offset = 0;
  for (let step = 0; step < NEWTON_STEPS; step++) {
    const gradient = { slope: PRIOR_PRECISION * (slope - 1), offset: PRIOR_PRECISION * offset };
    const hessian = { slope: PRIOR_PRECISION, mixed: 0, offset: PRIOR_PRECISION };
    for (const { logit, target, weight } of examples) {
      const probability = sigmoid(slope * logit + offset);
      const error = weight * (probability - target);
      const curvature = weight * probability * (1 - probability);
      gradient.slope += error * logit;
      gradient.offset += error;
      hessian.slope += curvature * logit * logit;
      hessian.mixed += curvature * logit;
      hessian.offset += curvature;
    }
    const scale = NEWTON_STEP_SIZE / (hessian.slope * hessian.offset - hessian.mixed ** 2);
    slope = Math.max(MIN_SLOPE, slope - scale * (hessian.offset * gradient.slope - hessian.mixed * gradient.offset));
    offset -= scale * (hessian.slope * gradient.offset - hessian.mixed * gradient.slope);
  }
  return { slope, offset };
}

/**
 * The share of the ranking to flag for the best F1 score. Each label is averaged with its probability, because a
 * handful of churners would otherwise swing the threshold from one training to the next.
 */
export function findBestAlertShare(probabilities: number[], labels: boolean[]): number {
  const softLabels = probabilities.map((probability, row) => (probability + Number(labels[row])) / 2);
  const positives = sum(softLabels);
  let truePositives = 0;
  let best = { f1: 0, flagged: 0 };
  rankScores(probabilities).order.forEach((row, rank) => {
    truePositives += softLabels[row];
    const f1 = (2 * truePositives) / (positives + rank + 1);
    if (f1 > best.f1) best = { f1, flagged: rank + 1 };
  });
  return best.flagged / probabilities.length;
}
