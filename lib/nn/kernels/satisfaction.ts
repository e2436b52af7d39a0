/**
 * Satisfaction (DSPN, equation 8) as a logit: log(satisfied / dissatisfied), each a weighted sum over the window's
 * days. A day's row is `stride` long, and its first `width` columns are the indicators.
 */
import { exp } from './activations';
import { rowProduct } from './matrix';
import { add, at, dot, mul, read, splat, write } from './vector';

const FLOOR: f32 = 1e-4; // This is SATISFACTION_FLOOR in ../ops.ts.

/** Also saves, in `dayDerivatives`, the logit's derivative with respect to each day's `intent · indicators`. */
// biome-ignore format: outputs, inputs, sizes
export function satisfaction(
  out: usize, dayDerivatives: usize,
  intents: usize, indicators: usize, dayWeights: usize,
  windows: i32, days: i32, width: i32, stride: i32,
): void {
  const probabilities = dayDerivatives;
  for (let window = 0; window < windows; window++) {
    for (let row = window * days; row < (window + 1) * days; row++) {
      store<f32>(at(probabilities, row), -dot(at(intents, window * width), at(indicators, row * stride), width));
    }
  }
  for (let row = 0; row < windows * days; row += 4) {
    write(probabilities, row, f32x4.div(splat(1), add(splat(1), exp(read(probabilities, row)))));
  }

  for (let window = 0; window < windows; window++) {
    let satisfied = FLOOR;
    let dissatisfied = FLOOR;
    for (let row = window * days; row < (window + 1) * days; row++) {
      satisfied += load<f32>(at(dayWeights, row)) * load<f32>(at(probabilities, row));
      dissatisfied += load<f32>(at(dayWeights, row)) * (1 - load<f32>(at(probabilities, row)));
    }
    store<f32>(at(out, window), Mathf.log(satisfied / dissatisfied));
    const scale: f32 = 1 / satisfied + 1 / dissatisfied;
    for (let row = window * days; row < (window + 1) * days; row++) {
      const probability = load<f32>(at(probabilities, row));
      store<f32>(at(dayDerivatives, row), scale * load<f32>(at(dayWeights, row)) * probability * (1 - probability));
    }
  }
}

/** Writes the intents' gradient, which must start as zeros. */
// biome-ignore format: outputs, inputs, sizes
export function satisfactionBackward(
  intentGrads: usize,
  grads: usize, dayDerivatives: usize, indicators: usize,
  windows: i32, days: i32, width: i32, stride: i32,
): void {
  for (let window = 0; window < windows; window++) {
    const intentGrad = at(intentGrads, window * width);
    const windowIndicators = at(indicators, window * days * stride);
    rowProduct(intentGrad, intentGrad, at(dayDerivatives, window * days), 1, windowIndicators, stride, days, width);
    const grad = v128.load32_splat(at(grads, window));
    for (let column = 0; column < width; column += 4) write(intentGrad, column, mul(grad, read(intentGrad, column)));
  }
}
