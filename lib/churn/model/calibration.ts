/** From the network's logit to a probability, and from that to an alert. */
import { sum } from '../../base/numbers.ts';
import { rank } from '../../base/statistics/classification.ts';

/** Platt's line, for the units that are still spending, for those already quiet, and for the share of spend lost. */
export type Calibration = Record<'spending' | 'quiet' | 'lost', Line>;
interface Line {
  slope: number;
  offset: number;
}

export const sigmoid = (logit: number): number => 1 / (1 + Math.exp(-logit));

export const calibrated = ({ slope, offset }: Line, logit: number): number => sigmoid(slope * logit + offset);

/** Holds the line near the network's own where there are few outcomes to move it. */
const PRIOR_PRECISION = 10;

/** Logistic regression by Newton's method. A target may lie between 0 and 1. */
export function fitLine(cases: Array<{ logit: number; target: number; weight: number }>): Line {
  let [slope, offset] = [1, 0];
  for (let round = 0; round < 16; round++) {
    let [slopeGradient, offsetGradient] = [PRIOR_PRECISION * (slope - 1), PRIOR_PRECISION * offset];
    let [slopeCurve, sharedCurve, offsetCurve] = [PRIOR_PRECISION, 0, PRIOR_PRECISION];
    for (const { logit, target, weight } of cases) {
      const chance = sigmoid(slope * logit + offset);
      const [error, curve] = [weight * (chance - target), weight * chance * (1 - chance)];
      slopeGradient += error * logit;
      offsetGradient += error;
      slopeCurve += curve * logit * logit;
      sharedCurve += curve * logit;
      offsetCurve += curve;
    }
    // Half steps, because whole ones can overshoot for ever when the labels contradict the logits.
    const damping = 0.5 / (slopeCurve * offsetCurve - sharedCurve ** 2);
    slope = Math.max(0.1, slope - damping * (offsetCurve * slopeGradient - sharedCurve * offsetGradient));
    offset -= damping * (slopeCurve * offsetGradient - sharedCurve * slopeGradient);
  }
  return { slope, offset };
}

/**
 * The share of the ranking whose alerts have the best F1 score. Each outcome is averaged with its calibrated chance, or a
 * handful of churners would swing the threshold from one training to the next.
 */
export function bestShare(chances: number[], labels: boolean[]): number {
  const outcomes = chances.map((chance, row) => (chance + Number(labels[row])) / 2);
  const positives = sum(outcomes);
  let [best, flagged, caught] = [0, 0, 0];
  rank(chances).order.forEach((row, place) => {
    caught += outcomes[row];
    const f1 = (2 * caught) / (positives + place + 1);
    if (f1 > best) [best, flagged] = [f1, place + 1];
  });
  return flagged / chances.length;
}
