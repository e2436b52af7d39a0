/**
 * Satisfaction (DSPN, equation 8) as a logit: log(pleased / displeased), each a weighted sum over the window's days.
 * A day's row is `stride` long, and its first `width` columns are the indicators.
 */
import { exp } from './curves';
import { rowProduct } from './matrix';
import { add, all, at, dot, read, times, write } from './vector';

const FLOOR: f32 = 1e-4; // SATISFACTION_FLOOR in ../ops.ts

/** Also keeps, in `daySlopes`, the logit's slope in each day's `intent · indicators`. */
// biome-ignore format: outputs, inputs, sizes
export function satisfaction(
  out: usize, daySlopes: usize,
  intents: usize, indicators: usize, dayWeights: usize,
  windows: i32, days: i32, width: i32, stride: i32,
): void {
  const chances = daySlopes;
  for (let window = 0; window < windows; window++) {
    for (let row = window * days; row < (window + 1) * days; row++) {
      store<f32>(at(chances, row), -dot(at(intents, window * width), at(indicators, row * stride), width));
    }
  }
  for (let row = 0; row < windows * days; row += 4) {
    write(chances, row, f32x4.div(all(1), add(all(1), exp(read(chances, row)))));
  }

  for (let window = 0; window < windows; window++) {
    let pleased = FLOOR;
    let displeased = FLOOR;
    for (let row = window * days; row < (window + 1) * days; row++) {
      pleased += load<f32>(at(dayWeights, row)) * load<f32>(at(chances, row));
      displeased += load<f32>(at(dayWeights, row)) * (1 - load<f32>(at(chances, row)));
    }
    store<f32>(at(out, window), Mathf.log(pleased / displeased));
    const scale: f32 = 1 / pleased + 1 / displeased;
    for (let row = window * days; row < (window + 1) * days; row++) {
      const chance = load<f32>(at(chances, row));
      store<f32>(at(daySlopes, row), scale * load<f32>(at(dayWeights, row)) * chance * (1 - chance));
    }
  }
}

/** Writes the intents' slopes over zeros. */
// biome-ignore format: outputs, inputs, sizes
export function satisfactionBackward(
  intentSlopes: usize,
  slopes: usize, daySlopes: usize, indicators: usize,
  windows: i32, days: i32, width: i32, stride: i32,
): void {
  for (let window = 0; window < windows; window++) {
    const own = at(intentSlopes, window * width);
    rowProduct(own, own, at(daySlopes, window * days), 1, at(indicators, window * days * stride), stride, days, width);
    const slope = v128.load32_splat(at(slopes, window));
    for (let column = 0; column < width; column += 4) write(own, column, times(slope, read(own, column)));
  }
}
