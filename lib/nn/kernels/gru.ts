/**
 * One direction of a GRU (DSPN, equations 4 to 7), for all windows at once. A row is a window's day, and the
 * directions lie side by side in it:
 *
 *     inputs, gates, weights    │ reset  update  candidate │ reset  update  candidate │   3 · width
 *     states                    │ forward │ backward │                                    width
 *
 * Each address points at its direction's first column. `size` is one direction's state, a multiple of four. `kept` is
 * working space of [windows, size], for the previous state times the reset gate. `panels` is working space for this
 * direction's weights, rearranged into upright strips that are one vector wide.
 */
import { sigmoid, sigmoidSlope, tanh, tanhSlope } from './curves';
import { addTransposedProduct, copyBlock, transpose } from './matrix';
import { accumulate, add, all, at, blend, read, subtract, times, write } from './vector';

/** `start + row · panel` */
function through(start: v128, row: usize, panel: usize, depth: i32): v128 {
  for (let index = 0; index < depth; index += 4) start = add(start, blend(read(row, index), at(panel, 4 * index)));
  return start;
}

/** Besides the states, keeps the gates for the gradient. */
// biome-ignore format: outputs, inputs, sizes
export function gru(
  states: usize, gates: usize, kept: usize, panels: usize,
  inputs: usize, weights: usize,
  windows: i32, days: i32, size: i32, width: i32, backward: bool,
): void {
  for (let unit = 0; unit < 3 * size; unit += 4) copyBlock(at(panels, unit * size), 4, at(weights, unit), 3 * width, size, 4, 1);
  const stride = days * width;
  const back = backward ? width : -width;

  for (let step = 0; step < days; step++) {
    const first = (backward ? days - 1 - step : step) * width;
    const end = first + windows * stride;
    // The first step starts from zeros, so its products are skipped.
    const depth = step === 0 ? 0 : size;

    // Windows do not wait on each other, so they are the inner loop.
    for (let unit = 0; unit < size; unit += 4) {
      const resetPanel = at(panels, unit * size);
      const updatePanel = at(resetPanel, size * size);
      for (let row = first, own = kept; row < end; row += stride, own = at(own, size)) {
        const before = at(states, row + back);
        const gate = 3 * row + unit;
        let reset = read(inputs, gate);
        let update = read(inputs, gate + size);
        for (let index = 0; index < depth; index += 4) {
          const state = read(before, index);
          reset = add(reset, blend(state, at(resetPanel, 4 * index)));
          update = add(update, blend(state, at(updatePanel, 4 * index)));
        }
        write(gates, gate + size, sigmoid(update));
        if (step === 0) continue;
        reset = sigmoid(reset);
        write(gates, gate, reset);
        write(own, unit, times(reset, read(before, unit)));
      }
    }
    for (let unit = 0; unit < size; unit += 4) {
      const panel = at(panels, (2 * size + unit) * size);
      for (let row = first, own = kept; row < end; row += stride, own = at(own, size)) {
        const gate = 3 * row + unit;
        const candidate = tanh(through(read(inputs, gate + 2 * size), own, panel, depth));
        const state = step === 0 ? all(0) : read(states, row + back + unit);
        write(gates, gate + 2 * size, candidate);
        write(states, row + unit, add(candidate, times(read(gates, gate + size), subtract(state, candidate))));
      }
    }
  }
}

/** Back through time. Each gate is overwritten with its input's slope. Adds to the weights' and the earlier states'. */
// biome-ignore format: outputs, inputs, sizes
export function gruBackward(
  gates: usize, weightSlopes: usize, stateSlopes: usize, kept: usize, panels: usize,
  states: usize, weights: usize,
  windows: i32, days: i32, size: i32, width: i32, backward: bool,
): void {
  for (let unit = 0; unit < size; unit += 4) transpose(at(panels, 3 * size * unit), at(weights, 3 * width * unit), 3 * width, 4, 3 * size);
  const stride = days * width;
  const back = backward ? width : -width;

  for (let step = days - 1; step >= 0; step--) {
    const first = (backward ? days - 1 - step : step) * width;
    const end = first + windows * stride;

    for (let unit = 0; unit < size; unit += 4) {
      for (let row = first; row < end; row += stride) {
        const gate = 3 * row + unit;
        const slope = read(stateSlopes, row + unit);
        const update = read(gates, gate + size);
        const candidate = read(gates, gate + 2 * size);
        const state = step === 0 ? all(0) : read(states, row + back + unit);
        const passed = times(slope, update);
        write(gates, gate + size, times(times(slope, subtract(state, candidate)), sigmoidSlope(update)));
        write(gates, gate + 2 * size, times(subtract(slope, passed), tanhSlope(candidate)));
        if (step === 0) write(gates, gate, all(0));
        else accumulate(stateSlopes, row + back + unit, passed);
      }
    }
    if (step === 0) return;

    for (let unit = 0; unit < size; unit += 4) {
      const panel = at(panels, 3 * size * unit + 8 * size);
      for (let row = first, own = kept; row < end; row += stride, own = at(own, size)) {
        const slope = through(all(0), at(gates, 3 * row + 2 * size), panel, size);
        const reset = read(gates, 3 * row + unit);
        const state = read(states, row + back + unit);
        write(own, unit, times(reset, state));
        write(gates, 3 * row + unit, times(times(slope, state), sigmoidSlope(reset)));
        accumulate(stateSlopes, row + back + unit, times(slope, reset));
      }
    }
    for (let unit = 0; unit < size; unit += 4) {
      const panel = at(panels, 3 * size * unit);
      for (let row = first; row < end; row += stride) {
        const earlier = at(stateSlopes, row + back + unit);
        write(earlier, 0, through(read(earlier, 0), at(gates, 3 * row), panel, 2 * size));
      }
    }

    const slopes = at(gates, 3 * first);
    addTransposedProduct(weightSlopes, 3 * width, at(states, first + back), stride, slopes, 3 * stride, size, windows, 2 * size);
    addTransposedProduct(at(weightSlopes, 2 * size), 3 * width, kept, size, at(slopes, 2 * size), 3 * stride, size, windows, size);
  }
}
