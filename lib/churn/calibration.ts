/** From the network's logit to a probability, and from that to an alert. */
import { rank } from './metrics.ts';

/** Platt's line, one for units that are still spending and one for those already quiet. */
export type Calibration = Record<'spending' | 'quiet', Line>;
interface Line {
  slope: number;
  offset: number;
}

export const sigmoid = (logit: number): number => 1 / (1 + Math.exp(-logit));

export function calibrated(calibration: Calibration, logit: number, stillSpending: boolean): number {
  const { slope, offset } = stillSpending ? calibration.spending : calibration.quiet;
  return sigmoid(slope * logit + offset);
}

/** The network is nearly calibrated as it is, so a few validation days should move the line only a little. */
const PRIOR_PRECISION = 1 / 0.15 ** 2;

/** Newton's method. Neighbouring windows share an outcome, so each counts as `weight` of an observation. */
export function fitLine(logits: number[], labels: boolean[], weight: number): Line {
  let [slope, offset] = [1, 0];
  for (let round = 0; round < 30; round++) {
    let [slopeGradient, offsetGradient] = [PRIOR_PRECISION * (slope - 1), PRIOR_PRECISION * offset];
    let [slopeCurve, sharedCurve, offsetCurve] = [PRIOR_PRECISION, 0, PRIOR_PRECISION];
    logits.forEach((logit, row) => {
      const chance = sigmoid(slope * logit + offset);
      const [error, curve] = [weight * (chance - Number(labels[row])), weight * chance * (1 - chance)];
      slopeGradient += error * logit;
      offsetGradient += error;
      slopeCurve += curve * logit * logit;
      sharedCurve += curve * logit;
      offsetCurve += curve;
    });
    // Half steps, because whole ones can overshoot for ever when the labels contradict the logits.
    const damping = 0.5 / (slopeCurve * offsetCurve - sharedCurve ** 2);
    slope = Math.max(0.1, slope - damping * (offsetCurve * slopeGradient - sharedCurve * offsetGradient));
    offset -= damping * (slopeCurve * offsetGradient - sharedCurve * slopeGradient);
  }
  return { slope, offset };
}

/** The probability from which alerts have the best F1 score. An even chance, where there is no outcome to go by. */
export function bestThreshold(chances: number[], labels: boolean[]): number {
  const positives = labels.filter(Boolean).length;
  let [best, threshold, caught] = [0, 0.5, 0];
  rank(chances).order.forEach((row, place) => {
    caught += Number(labels[row]);
    const f1 = (2 * caught) / (positives + place + 1);
    if (f1 > best) [best, threshold] = [f1, chances[row]];
  });
  return threshold;
}
