/**
 * One direction of a GRU (DSPN, equations 4 to 7), for a band of windows at once. A row is a window's day, and the
 * directions lie side by side in it:
 *
 *     inputs, gates, weights    │ reset  update  candidate │ reset  update  candidate │   3 · width
 *     states                    │ forward │ backward │                                    width
 *
 * Each address points at its direction's first column. `size` is the length of one direction's state, and a multiple
 * of four. A step is one long chain of dependent operations, so each of its stages is a loop of its own over the
 * windows, which the processor can overlap.
 */
import { sigmoid, sigmoidDerivative, tanh, tanhDerivative } from './activations';
import { addTransposedProduct, product } from './matrix';
import { accumulate, add, at, mul, read, splat, sub, write } from './vector';

/** The first step starts from a state of zeros, so it needs no products and no reset gate. */
function firstStep(states: usize, gates: usize, inputs: usize, windows: i32, stride: i32, size: i32): void {
  for (let unit = 0; unit < size; unit += 4) {
    const updates = at(gates, size + unit);
    const candidates = at(updates, size);
    sigmoid(updates, at(inputs, size + unit), 3 * stride, windows);
    tanh(candidates, at(inputs, 2 * size + unit), 3 * stride, windows);
    for (let row = 0; row < windows * stride; row += stride) {
      const candidate = read(candidates, 3 * row);
      write(states, row + unit, sub(candidate, mul(read(updates, 3 * row), candidate)));
    }
  }
}

/** Writes the states, and saves the gates for the backward pass. */
// biome-ignore format: outputs, inputs, sizes
export function gru(
  states: usize, gates: usize,
  inputs: usize, weights: usize,
  windows: i32, days: i32, size: i32, width: i32, backward: bool,
): void {
  const stride = days * width;
  const end = windows * stride;
  const toNext = backward ? -width : width;
  let day = backward ? stride - width : 0;
  firstStep(at(states, day), at(gates, 3 * day), at(inputs, 3 * day), windows, stride, size);

  for (let step = 1; step < days; step++) {
    const previous = at(states, day);
    day += toNext;
    const next = at(states, day);
    const resets = at(gates, 3 * day);
    const updates = at(resets, size);
    const candidates = at(updates, size);
    product(
      resets, 3 * stride, at(inputs, 3 * day), 3 * stride,
      previous, stride, 1, weights, 3 * width, windows, size, 2 * size,
    );
    for (let unit = 0; unit < size; unit += 4) {
      sigmoid(at(resets, unit), at(resets, unit), 3 * stride, windows);
      sigmoid(at(updates, unit), at(updates, unit), 3 * stride, windows);
      // Until it is known, the next state's place holds the previous state times the reset gate.
      for (let row = 0; row < end; row += stride) {
        write(next, row + unit, mul(read(resets, 3 * row + unit), read(previous, row + unit)));
      }
    }
    product(
      candidates, 3 * stride, at(inputs, 3 * day + 2 * size), 3 * stride,
      next, stride, 1, at(weights, 2 * size), 3 * width, windows, size, size,
    );
    for (let unit = 0; unit < size; unit += 4) {
      tanh(at(candidates, unit), at(candidates, unit), 3 * stride, windows);
      for (let row = 0; row < end; row += stride) {
        const candidate = read(candidates, 3 * row + unit);
        const kept = mul(read(updates, 3 * row + unit), sub(read(previous, row + unit), candidate));
        write(next, row + unit, add(candidate, kept));
      }
    }
  }
}

/**
 * Backpropagation through time. It overwrites each gate with the gradient of its input, and adds to the gradients of
 * the weights and of the earlier states. `transposed` is the transpose of the weights, and points at this direction's
 * first row.
 */
// biome-ignore format: outputs, inputs, sizes
export function gruBackward(
  gates: usize, weightGrads: usize, stateGrads: usize,
  states: usize, transposed: usize,
  windows: i32, days: i32, size: i32, width: i32, backward: bool,
): void {
  const stride = days * width;
  const end = windows * stride;
  const toPrevious = backward ? width : -width;

  for (let step = days - 1, day = backward ? 0 : stride - width; step >= 0; step--, day += toPrevious) {
    const grads = at(stateGrads, day);
    const previous = at(states, day + toPrevious);
    const previousGrads = at(grads, toPrevious);
    const resets = at(gates, 3 * day);
    const updates = at(resets, size);
    const candidates = at(updates, size);

    for (let unit = 0; unit < size; unit += 4) {
      for (let row = 0; row < end; row += stride) {
        const grad = read(grads, row + unit);
        const update = read(updates, 3 * row + unit);
        const candidate = read(candidates, 3 * row + unit);
        const state = step === 0 ? splat(0) : read(previous, row + unit);
        const carriedGrad = mul(grad, update);
        write(updates, 3 * row + unit, mul(mul(grad, sub(state, candidate)), sigmoidDerivative(update)));
        write(candidates, 3 * row + unit, mul(sub(grad, carriedGrad), tanhDerivative(candidate)));
        write(grads, row + unit, splat(0));
        if (step === 0) write(resets, 3 * row + unit, splat(0));
        else accumulate(previousGrads, row + unit, carriedGrad);
      }
    }
    if (step === 0) return;

    // This state's gradient is spent. Its place takes the gradient of `reset · previous`, and then that product itself.
    const gated = grads;
    product(
      gated, stride, gated, stride,
      candidates, 3 * stride, 1, at(transposed, 2 * size * size), size, windows, size, size,
    );
    for (let unit = 0; unit < size; unit += 4) {
      for (let row = 0; row < end; row += stride) {
        const grad = read(gated, row + unit);
        const reset = read(resets, 3 * row + unit);
        const state = read(previous, row + unit);
        write(gated, row + unit, mul(reset, state));
        write(resets, 3 * row + unit, mul(mul(grad, state), sigmoidDerivative(reset)));
        accumulate(previousGrads, row + unit, mul(grad, reset));
      }
    }
    for (let gate = 0; gate < 2 * size; gate += size) {
      product(
        previousGrads, stride, previousGrads, stride,
        at(resets, gate), 3 * stride, 1, at(transposed, gate * size), size, windows, size, size,
      );
    }
    addTransposedProduct(weightGrads, 3 * width, previous, stride, resets, 3 * stride, size, windows, 2 * size);
    addTransposedProduct(at(weightGrads, 2 * size), 3 * width, gated, stride, candidates, 3 * stride, size, windows, size);
  }
}
