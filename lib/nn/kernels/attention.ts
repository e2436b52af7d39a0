/**
 * Action fusion (DSPN, equation 3). An action's embedding is one vector of four floats. Most days have no action or
 * one, which needs no query and no softmax, and padding is never touched.
 */
import { amountOf, idOf, startOf } from './embedding';
import { rowProduct } from './matrix';
import { accumulate, add, addRow, all, at, dot, read, times, total, write } from './vector';

const MOST = 8; // MOST_ACTIONS in ../ops.ts
const QUERY_WIDTH = 4 * MOST;

// One day's working space.
const zeros = memory.data(16 * MOST, 16);
const actions = memory.data(16 * MOST, 16); // V
const queries = memory.data(16 * MOST, 16); // Q
const attention = memory.data(4 * MOST * MOST, 16);
const actionGradients = memory.data(16 * MOST, 16);
const queryGradients = memory.data(16 * MOST, 16);

function share(action: i32, slot: i32): f32 {
  return load<f32>(at(attention, action * MOST + slot));
}

/** Fills the working space: attention = softmax(V Qᵀ / √count). */
function weighDay(
  situation: usize,
  width: i32,
  weights: usize,
  table: usize,
  entries: usize,
  first: i32,
  count: i32,
): void {
  for (let action = 0; action < count; action++) {
    write(
      actions,
      4 * action,
      times(all(amountOf(entries, first + action)), read(table, 4 * idOf(entries, first + action))),
    );
  }
  store<f32>(attention, 1);
  if (count === 1) return;

  rowProduct(queries, zeros, situation, 1, weights, QUERY_WIDTH, width, 4 * count);
  const scale: f32 = 1 / sqrt(<f32>count);
  for (let action = 0; action < count; action++) {
    const shares = at(attention, action * MOST);
    let highest = -f32.MAX_VALUE;
    for (let slot = 0; slot < count; slot++) {
      const match = scale * total(times(read(actions, 4 * action), read(queries, 4 * slot)));
      store<f32>(at(shares, slot), match);
      if (match > highest) highest = match;
    }
    let sum: f32 = 0;
    for (let slot = 0; slot < count; slot++) {
      const weight = Mathf.exp(share(action, slot) - highest);
      store<f32>(at(shares, slot), weight);
      sum += weight;
    }
    for (let slot = 0; slot < count; slot++) store<f32>(at(shares, slot), share(action, slot) / sum);
  }
}

/** The mean of `attention · V` over each day's actions, and zeros for a day without any. */
// biome-ignore format: outputs, inputs, sizes
export function attend(
  out: usize,
  situations: usize, weights: usize, table: usize, starts: usize, entries: usize,
  rows: i32, width: i32,
): void {
  for (let row = 0; row < rows; row++) {
    const first = startOf(starts, row);
    const count = startOf(starts, row + 1) - first;
    let fused = all(0);
    if (count > 0) weighDay(at(situations, row * width), width, weights, table, entries, first, count);
    for (let action = 0; action < count; action++) {
      for (let slot = 0; slot < count; slot++) {
        fused = add(fused, times(all(share(action, slot) / <f32>count), read(actions, 4 * slot)));
      }
    }
    write(out, 4 * row, fused);
  }
}

/** Adds to the three gradients. It works the attention out again, which costs less than keeping it. */
// biome-ignore format: outputs, inputs, sizes
export function attendBackward(
  situationGradients: usize, weightGradients: usize, tableGradients: usize,
  gradient: usize, situations: usize, weights: usize, table: usize, starts: usize, entries: usize,
  rows: i32, width: i32,
): void {
  for (let row = 0; row < rows; row++) {
    const first = startOf(starts, row);
    const count = startOf(starts, row + 1) - first;
    if (count === 0) continue;
    const situation = at(situations, row * width);
    weighDay(situation, width, weights, table, entries, first, count);
    for (let slot = 0; slot < count; slot++) {
      write(actionGradients, 4 * slot, all(0));
      write(queryGradients, 4 * slot, all(0));
    }

    const pooled = times(read(gradient, 4 * row), all(1 / <f32>count));
    const scale: f32 = 1 / sqrt(<f32>count);
    for (let action = 0; action < count; action++) {
      let expected: f32 = 0;
      for (let slot = 0; slot < count; slot++) {
        expected += share(action, slot) * total(times(pooled, read(actions, 4 * slot)));
        accumulate(actionGradients, 4 * slot, times(all(share(action, slot)), pooled));
      }
      for (let slot = 0; count > 1 && slot < count; slot++) {
        const match = all(scale * share(action, slot) * (total(times(pooled, read(actions, 4 * slot))) - expected));
        accumulate(actionGradients, 4 * action, times(match, read(queries, 4 * slot)));
        accumulate(queryGradients, 4 * slot, times(match, read(actions, 4 * action)));
      }
    }

    for (let action = 0; action < count; action++) {
      const scaled = times(all(amountOf(entries, first + action)), read(actionGradients, 4 * action));
      accumulate(tableGradients, 4 * idOf(entries, first + action), scaled);
    }
    for (let input = 0; count > 1 && input < width; input++) {
      const slope = dot(queryGradients, at(weights, input * QUERY_WIDTH), 4 * count);
      store<f32>(at(situationGradients, row * width + input), slope);
      addRow(at(weightGradients, input * QUERY_WIDTH), queryGradients, load<f32>(at(situation, input)), 4 * count);
    }
  }
}
