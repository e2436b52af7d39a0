/**
 * One direction of a GRU (DSPN, equations 4 to 7), for all windows at once. A row is a window's day, and the
 * directions lie side by side in it:
 *
 *     inputs, gates, weights    │ reset  update  candidate │ reset  update  candidate │   3 · width
 *     states, previous, kept    │ forward │ backward │                                    width
 *
 * Each address points at its direction's first column. `size` is one direction's state, a multiple of four.
 */
import { addTransposedProduct, product } from './matrix';
import {
  accumulate,
  add,
  all,
  at,
  read,
  sigmoid,
  sigmoidSlope,
  subtract,
  tanh,
  tanhSlope,
  times,
  write,
} from './vector';

/** Besides the states, keeps what the gradient needs: the gates, the previous states, and those times the reset gate. */
// biome-ignore format: outputs, inputs, sizes
export function gru(
  states: usize, gates: usize, previous: usize, kept: usize,
  inputs: usize, weights: usize,
  windows: i32, days: i32, size: i32, width: i32, backward: bool,
): void {
  const stateStride = days * width;
  const gateStride = 3 * stateStride;
  const onward = backward ? -1 : 1;
  for (let step = 0; step < days; step++) {
    const day = backward ? days - 1 - step : step;
    const dayGates = at(gates, 3 * day * width);
    const dayInputs = at(inputs, 3 * day * width);
    const dayStates = at(states, day * width);
    const dayPrevious = at(previous, day * width);
    const dayKept = at(kept, day * width);
    // The first step starts from zeros, so its products are skipped.
    const depth = step === 0 ? 0 : size;
    const before = at(dayStates, -onward * width);

    product(dayGates, gateStride, dayInputs, gateStride, before, stateStride, 1, weights, 3 * width, windows, depth, 2 * size);
    for (let window = 0; window < windows; window++) {
      for (let unit = 0; unit < size; unit += 4) {
        const gate = window * gateStride + unit;
        const cell = window * stateStride + unit;
        const state = step === 0 ? all(0) : read(before, cell);
        const reset = sigmoid(read(dayGates, gate));
        write(dayGates, gate, reset);
        write(dayGates, gate + size, sigmoid(read(dayGates, gate + size)));
        write(dayPrevious, cell, state);
        write(dayKept, cell, times(reset, state));
      }
    }

    product(
      at(dayGates, 2 * size), gateStride, at(dayInputs, 2 * size), gateStride,
      dayKept, stateStride, 1, at(weights, 2 * size), 3 * width, windows, depth, size,
    );
    for (let window = 0; window < windows; window++) {
      for (let unit = 0; unit < size; unit += 4) {
        const gate = window * gateStride + unit;
        const cell = window * stateStride + unit;
        const candidate = tanh(read(dayGates, gate + 2 * size));
        write(dayGates, gate + 2 * size, candidate);
        write(dayStates, cell, add(candidate, times(read(dayGates, gate + size), subtract(read(dayPrevious, cell), candidate))));
      }
    }
  }
}

/**
 * Back through time. `transposed` is this direction's weights as [3 · size, size]; `carried` and `keptGradient` are
 * working space of [windows, size], and `carried` starts as zeros. Adds to the weights' gradient.
 */
// biome-ignore format: outputs, inputs, sizes
export function gruBackward(
  inputGradients: usize, weightGradients: usize, carried: usize, keptGradient: usize,
  gradient: usize, gates: usize, previous: usize, kept: usize, transposed: usize,
  windows: i32, days: i32, size: i32, width: i32, backward: bool,
): void {
  const stateStride = days * width;
  const gateStride = 3 * stateStride;
  for (let step = days - 1; step >= 0; step--) {
    const day = backward ? days - 1 - step : step;
    const dayGates = at(gates, 3 * day * width);
    const slopes = at(inputGradients, 3 * day * width);
    const dayPrevious = at(previous, day * width);
    const depth = step === 0 ? 0 : size;

    for (let window = 0; window < windows; window++) {
      for (let unit = 0; unit < size; unit += 4) {
        const gate = window * gateStride + unit;
        const cell = window * stateStride + unit;
        const slope = add(read(gradient, day * width + cell), read(carried, window * size + unit));
        const update = read(dayGates, gate + size);
        const candidate = read(dayGates, gate + 2 * size);
        const passed = times(slope, update);
        write(slopes, gate + size, times(times(slope, subtract(read(dayPrevious, cell), candidate)), sigmoidSlope(update)));
        write(slopes, gate + 2 * size, times(subtract(slope, passed), tanhSlope(candidate)));
        write(carried, window * size + unit, passed);
        write(keptGradient, window * size + unit, all(0));
      }
    }

    product(
      keptGradient, size, keptGradient, size,
      at(slopes, 2 * size), gateStride, 1, at(transposed, 2 * size * size), size, windows, depth, size,
    );
    for (let window = 0; window < windows; window++) {
      for (let unit = 0; unit < size; unit += 4) {
        const gate = window * gateStride + unit;
        const slope = read(keptGradient, window * size + unit);
        const reset = read(dayGates, gate);
        write(slopes, gate, times(times(slope, read(dayPrevious, window * stateStride + unit)), sigmoidSlope(reset)));
        accumulate(carried, window * size + unit, times(slope, reset));
      }
    }
    product(carried, size, carried, size, slopes, gateStride, 1, transposed, size, windows, 2 * depth, size);
  }

  addTransposedProduct(weightGradients, 3 * width, previous, width, inputGradients, 3 * width, size, windows * days, 2 * size);
  addTransposedProduct(at(weightGradients, 2 * size), 3 * width, kept, width, at(inputGradients, 2 * size), 3 * width, size, windows * days, size);
}
