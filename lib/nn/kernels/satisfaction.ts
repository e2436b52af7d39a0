/** Satisfaction (DSPN, equation 8) as a logit: log(pleased / displeased), each a weighted sum over the window's days. */
import { addRow, at, dot } from './vector';

const FLOOR: f32 = 1e-4; // SATISFACTION_FLOOR in ../ops.ts

/** Also keeps, in `slopes`, the logit's slope in each day's `intent · indicators`. */
// biome-ignore format: outputs, inputs, sizes
export function satisfaction(
  out: usize, slopes: usize,
  intents: usize, indicators: usize, dayWeights: usize,
  windows: i32, days: i32, width: i32,
): void {
  for (let window = 0; window < windows; window++) {
    let pleased = FLOOR;
    let displeased = FLOOR;
    for (let row = window * days; row < (window + 1) * days; row++) {
      const weight = load<f32>(at(dayWeights, row));
      const chance: f32 = 1 / (1 + Mathf.exp(-dot(at(intents, window * width), at(indicators, row * width), width)));
      pleased += weight * chance;
      displeased += weight * (1 - chance);
      store<f32>(at(slopes, row), weight * chance * (1 - chance));
    }
    store<f32>(at(out, window), Mathf.log(pleased / displeased));
    for (let row = window * days; row < (window + 1) * days; row++) {
      store<f32>(at(slopes, row), load<f32>(at(slopes, row)) * (1 / pleased + 1 / displeased));
    }
  }
}

/** Adds to the intents' gradient. */
// biome-ignore format: outputs, inputs, sizes
export function satisfactionBackward(
  intentGradients: usize,
  gradient: usize, slopes: usize, indicators: usize,
  windows: i32, days: i32, width: i32,
): void {
  for (let window = 0; window < windows; window++) {
    for (let row = window * days; row < (window + 1) * days; row++) {
      const slope = load<f32>(at(gradient, window)) * load<f32>(at(slopes, row));
      addRow(at(intentGradients, window * width), at(indicators, row * width), slope, width);
    }
  }
}
