/**
 * One direction of a GRU (DSPN, equations 4 to 7), for all windows at once. A row is a window's day, and the
 * directions lie side by side in it:
 *
 *     inputs, gates, weights    │ reset  update  candidate │ reset  update  candidate │   3 · width
 *     states                    │ forward │ backward │                                    width
 *
 * Each address points at its direction's first column. `size` is the length of one direction's state, and a multiple
 * of four. `gatedStates` is a workspace of [windows, size] for the previous state times the reset gate. `panels` is a
 * workspace for this direction's weights, packed into vertical strips that are one vector wide.
 */
import { sigmoid, sigmoidDerivative, tanh, tanhDerivative } from './activations';
import { addTransposedProduct, copyBlock, transpose } from './matrix';
import { accumulate, add, at, mul, mulBlock, read, splat, sub, write } from './vector';

/** `start + row · panel` */
function addPanelProduct(start: v128, row: usize, panel: usize, depth: i32): v128 {
  for (let index = 0; index < depth; index += 4) start = add(start, mulBlock(read(row, index), at(panel, 4 * index)));
  return start;
}

/** Writes the states, and saves the gates for the backward pass. */
// biome-ignore format: outputs, inputs, sizes
export function gru(
  states: usize, gates: usize, gatedStates: usize, panels: usize,
  inputs: usize, weights: usize,
  windows: i32, days: i32, size: i32, width: i32, backward: bool,
): void {
  for (let unit = 0; unit < 3 * size; unit += 4) {
    copyBlock(at(panels, unit * size), 4, at(weights, unit), 3 * width, size, 4, 1);
  }
  const stride = days * width;
  const toPrevious = backward ? width : -width;

  for (let step = 0; step < days; step++) {
    const first = (backward ? days - 1 - step : step) * width;
    const end = first + windows * stride;
    // The first step starts from zeros, so its products are skipped.
    const depth = step === 0 ? 0 : size;

    // Windows are independent of each other, so they are the inner loop.
    for (let unit = 0; unit < size; unit += 4) {
      const resetPanel = at(panels, unit * size);
      const updatePanel = at(resetPanel, size * size);
      for (let row = first, gatedState = gatedStates; row < end; row += stride, gatedState = at(gatedState, size)) {
        const previous = at(states, row + toPrevious);
        const gate = 3 * row + unit;
        let reset = read(inputs, gate);
        let update = read(inputs, gate + size);
        for (let index = 0; index < depth; index += 4) {
          const state = read(previous, index);
          reset = add(reset, mulBlock(state, at(resetPanel, 4 * index)));
          update = add(update, mulBlock(state, at(updatePanel, 4 * index)));
        }
        write(gates, gate + size, sigmoid(update));
        if (step === 0) continue;
        reset = sigmoid(reset);
        write(gates, gate, reset);
        write(gatedState, unit, mul(reset, read(previous, unit)));
      }
    }
    for (let unit = 0; unit < size; unit += 4) {
      const panel = at(panels, (2 * size + unit) * size);
      for (let row = first, gatedState = gatedStates; row < end; row += stride, gatedState = at(gatedState, size)) {
        const gate = 3 * row + unit;
        const candidate = tanh(addPanelProduct(read(inputs, gate + 2 * size), gatedState, panel, depth));
        const state = step === 0 ? splat(0) : read(states, row + toPrevious + unit);
        write(gates, gate + 2 * size, candidate);
        write(states, row + unit, add(candidate, mul(read(gates, gate + size), sub(state, candidate))));
      }
    }
  }
}

/**
 * Backpropagation through time. It overwrites each gate with the gradient of its input, and adds to the gradients of
 * the weights and of the earlier states.
 */
// biome-ignore format: outputs, inputs, sizes
export function gruBackward(
  gates: usize, weightGrads: usize, stateGrads: usize, gatedStates: usize, panels: usize,
  states: usize, weights: usize,
  windows: i32, days: i32, size: i32, width: i32, backward: bool,
): void {
  for (let unit = 0; unit < size; unit += 4) {
    transpose(at(panels, 3 * size * unit), at(weights, 3 * width * unit), 3 * width, 4, 3 * size);
  }
  const stride = days * width;
  const toPrevious = backward ? width : -width;

  for (let step = days - 1; step >= 0; step--) {
    const first = (backward ? days - 1 - step : step) * width;
    const end = first + windows * stride;

    for (let unit = 0; unit < size; unit += 4) {
      for (let row = first; row < end; row += stride) {
        const gate = 3 * row + unit;
        const grad = read(stateGrads, row + unit);
        const update = read(gates, gate + size);
        const candidate = read(gates, gate + 2 * size);
        const state = step === 0 ? splat(0) : read(states, row + toPrevious + unit);
        const carriedGrad = mul(grad, update);
        write(gates, gate + size, mul(mul(grad, sub(state, candidate)), sigmoidDerivative(update)));
        write(gates, gate + 2 * size, mul(sub(grad, carriedGrad), tanhDerivative(candidate)));
        if (step === 0) write(gates, gate, splat(0));
        else accumulate(stateGrads, row + toPrevious + unit, carriedGrad);
      }
    }
    if (step === 0) return;

    for (let unit = 0; unit < size; unit += 4) {
      const panel = at(panels, 3 * size * unit + 8 * size);
      for (let row = first, gatedState = gatedStates; row < end; row += stride, gatedState = at(gatedState, size)) {
        const grad = addPanelProduct(splat(0), at(gates, 3 * row + 2 * size), panel, size);
        const reset = read(gates, 3 * row + unit);
        const state = read(states, row + toPrevious + unit);
        write(gatedState, unit, mul(reset, state));
        write(gates, 3 * row + unit, mul(mul(grad, state), sigmoidDerivative(reset)));
        accumulate(stateGrads, row + toPrevious + unit, mul(grad, reset));
      }
    }
    for (let unit = 0; unit < size; unit += 4) {
      const panel = at(panels, 3 * size * unit);
      for (let row = first; row < end; row += stride) {
        const previousGrad = at(stateGrads, row + toPrevious + unit);
        write(previousGrad, 0, addPanelProduct(read(previousGrad, 0), at(gates, 3 * row), panel, 2 * size));
      }
    }

    const grads = at(gates, 3 * first);
    addTransposedProduct(
      weightGrads, 3 * width,
      at(states, first + toPrevious), stride, grads, 3 * stride, size, windows, 2 * size,
    );
    addTransposedProduct(
      at(weightGrads, 2 * size), 3 * width,
      gatedStates, size, at(grads, 2 * size), 3 * stride, size, windows, size,
    );
  }
}
