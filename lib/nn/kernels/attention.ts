/**
 * Action fusion (DSPN, equation 3). An action's embedding is one SIMD vector, and a day's actions are processed in
 * blocks of four. Loops run over whole blocks, because a loop that ends with the last action is mispredicted every
 * time. Most days have at most one action, and so need neither queries nor a softmax.
 */
import { exp } from './activations';
import { bagStart, entryId, entryValue } from './embedding';
import { rowProduct } from './matrix';
import {
  accumulate,
  add,
  addOuter,
  at,
  dot,
  firstLanes,
  mul,
  mulBlock,
  mulBlockTransposed,
  read,
  splat,
  sub,
  sumLanes,
  write,
} from './vector';

const MAX_ACTIONS = 8; // ../ops.ts has the same value.
const QUERY_WIDTH = 4 * MAX_ACTIONS;

// These buffers are the workspace for one day.
const zeros = memory.data(16 * MAX_ACTIONS, 16);
const actions = memory.data(16 * MAX_ACTIONS, 16); // V
const queries = memory.data(16 * MAX_ACTIONS, 16); // Q
/** This holds softmax(V Qᵀ / √count) as [slot, action], with 0 for padding. */
const attention = memory.data(4 * MAX_ACTIONS * MAX_ACTIONS, 16);
const actionGrads = memory.data(16 * MAX_ACTIONS, 16);
const queryGrads = memory.data(16 * MAX_ACTIONS, 16);

function embedAction(table: usize, entries: usize, entry: i32): v128 {
  return mul(entryValue(entries, entry), read(table, 4 * entryId(entries, entry)));
}

/** Fills the workspace for a day with several actions. The last action is repeated to pad its block. */
// biome-ignore format: inputs, sizes
function computeAttention(
  context: usize, weights: usize, table: usize, entries: usize,
  width: i32, first: i32, count: i32,
): void {
  const slots = (count + 3) & ~3;
  for (let slot = 0; slot < slots; slot++) {
    write(actions, 4 * slot, embedAction(table, entries, first + min(slot, count - 1)));
  }
  rowProduct(queries, zeros, context, 1, weights, QUERY_WIDTH, width, 4 * slots);

  const scale = splat(1 / sqrt(<f32>count));
  for (let action = 0; action < count; action += 4) {
    const probabilities = at(attention, action);
    let maxScore = splat(-f32.MAX_VALUE);
    for (let slot = 0; slot < slots; slot++) {
      const scores = mulBlockTransposed(mul(scale, read(queries, 4 * min(slot, count - 1))), at(actions, 4 * action));
      write(probabilities, slot * MAX_ACTIONS, scores);
      maxScore = f32x4.pmax(maxScore, scores);
    }
    let sums = splat(0);
    for (let slot = 0; slot < slots; slot++) {
      // The shift gives all ones for a real action, and zeros for padding.
      const mask = i32x4.splat((slot - count) >> 31);
      const weight = v128.and(exp(sub(read(probabilities, slot * MAX_ACTIONS), maxScore)), mask);
      write(probabilities, slot * MAX_ACTIONS, weight);
      sums = add(sums, weight);
    }
    const inverse = v128.and(f32x4.div(splat(1), sums), firstLanes(count - action));
    for (let slot = 0; slot < slots; slot++) {
      write(probabilities, slot * MAX_ACTIONS, mul(read(probabilities, slot * MAX_ACTIONS), inverse));
    }
  }
}

/** The mean of `attention · V` over each day's actions, and zeros for a day without any. */
// biome-ignore format: outputs, inputs, sizes
export function attend(
  out: usize,
  contexts: usize, weights: usize, table: usize, starts: usize, entries: usize,
  rows: i32, width: i32,
): void {
  for (let row = 0; row < rows; row++) {
    const first = bagStart(starts, row);
    const count = bagStart(starts, row + 1) - first;
    let fused = embedAction(table, select(at(entries, 2 * first), zeros, count === 1), 0);
    if (count > 1) {
      computeAttention(at(contexts, row * width), weights, table, entries, width, first, count);
      for (let action = 0; action < count; action += 4) {
        for (let slot = 0; slot < ((count + 3) & ~3); slot++) {
          fused = add(fused, mul(sumLanes(read(attention, slot * MAX_ACTIONS + action)), read(actions, 4 * slot)));
        }
      }
      fused = f32x4.div(fused, splat(<f32>count));
    }
    write(out, 4 * row, fused);
  }
}

/** Backpropagates from one day's output to its actions and queries. The workspace must hold that day. */
function computeAttentionBackward(grad: v128, count: i32): void {
  const slots = (count + 3) & ~3;
  for (let slot = 0; slot < slots; slot++) {
    write(actionGrads, 4 * slot, splat(0));
    write(queryGrads, 4 * slot, splat(0));
  }
  const meanGrad = f32x4.div(grad, splat(<f32>count));
  const scale = splat(1 / sqrt(<f32>count));
  for (let action = 0; action < count; action += 4) {
    let expectedGrad = splat(0);
    for (let slot = 0; slot < slots; slot++) {
      const probabilities = read(attention, slot * MAX_ACTIONS + action);
      expectedGrad = add(expectedGrad, mul(probabilities, sumLanes(mul(meanGrad, read(actions, 4 * slot)))));
      accumulate(actionGrads, 4 * slot, mul(sumLanes(probabilities), meanGrad));
    }
    for (let slot = 0; slot < slots; slot++) {
      const centeredGrad = sub(sumLanes(mul(meanGrad, read(actions, 4 * slot))), expectedGrad);
      const scores = mul(mul(scale, read(attention, slot * MAX_ACTIONS + action)), centeredGrad);
      accumulate(queryGrads, 4 * slot, mulBlock(scores, at(actions, 4 * action)));
      addOuter(at(actionGrads, 4 * action), scores, read(queries, 4 * slot));
    }
  }
}

/**
 * Adds to the gradients of the query weights, the table, and the contexts from column `firstGradColumn` on. It
 * recomputes the attention, which costs less than storing it.
 */
// biome-ignore format: outputs, inputs, sizes
export function attendBackward(
  contextGrads: usize, weightGrads: usize, tableGrads: usize, firstGradColumn: i32,
  grads: usize, contexts: usize, weights: usize, table: usize, starts: usize, entries: usize,
  rows: i32, width: i32,
): void {
  for (let row = 0; row < rows; row++) {
    const first = bagStart(starts, row);
    const count = bagStart(starts, row + 1) - first;
    if (count === 0) continue;
    write(actionGrads, 0, read(grads, 4 * row));
    if (count > 1) {
      const context = at(contexts, row * width);
      computeAttention(context, weights, table, entries, width, first, count);
      computeAttentionBackward(read(grads, 4 * row), count);
      for (let slot = 0; slot < count; slot += 4) {
        const block = at(queryGrads, 4 * slot);
        const first = read(block, 0);
        const second = read(block, 4);
        const third = read(block, 8);
        const fourth = read(block, 12);
        for (let input = 0; input < width; input++) {
          const factor = v128.load32_splat(at(context, input));
          const to = at(weightGrads, input * QUERY_WIDTH + 4 * slot);
          accumulate(to, 0, mul(factor, first)); accumulate(to, 4, mul(factor, second));
          accumulate(to, 8, mul(factor, third)); accumulate(to, 12, mul(factor, fourth));
        }
        for (let input = firstGradColumn; input < width; input++) {
          const to = at(contextGrads, row * width + input);
          store<f32>(to, load<f32>(to) + dot(block, at(weights, input * QUERY_WIDTH + 4 * slot), 16));
        }
      }
    }
    for (let action = 0; action < count; action++) {
      const scaled = mul(entryValue(entries, first + action), read(actionGrads, 4 * action));
      accumulate(tableGrads, 4 * entryId(entries, first + action), scaled);
    }
  }
}
