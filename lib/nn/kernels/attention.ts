/**
 * Action fusion (DSPN, equation 3). An action's embedding is one SIMD vector, and a day's actions are one bag. Most days
 * have no action, or one, which needs neither queries nor a softmax. So the bags are sorted from the largest down: each
 * stage then works on a run of rows, and the loops over a bag's actions end predictably.
 */
import { exp } from './activations';
import { bagStart, entryRow, entryValue } from './embedding';
import { addTransposedProduct, product } from './matrix';
import {
  accumulate,
  add,
  addOuter,
  at,
  firstLanes,
  mul,
  mulBlock,
  mulBlockTransposed,
  read,
  readInteger,
  splat,
  sub,
  sumLanes,
  write,
  writeInteger,
} from './vector';

const MAX_ACTIONS = 8; // ../ops.ts has the same value.
const QUERY_WIDTH = 4 * MAX_ACTIONS;
/** Queries are computed for two actions at a time, which is the width of a matrix product's tile. */
const PAIR_WIDTH = 8;

const zeros = memory.data(4 * PAIR_WIDTH, 16);
// These two are the workspace for one bag.
const actions = memory.data(16 * MAX_ACTIONS, 16);
const actionGrads = memory.data(16 * MAX_ACTIONS, 16);

function bagSize(starts: usize, row: i32): i32 {
  return bagStart(starts, row + 1) - bagStart(starts, row);
}

/**
 * Sorts the rows by the size of their bags, largest first. `largerThan[n]` is the number of bags with more than n
 * actions, for each n up to MAX_ACTIONS. `unsorted` is a workspace with room for every row.
 */
export function sortBags(rowIds: usize, largerThan: usize, unsorted: usize, starts: usize, rows: i32): void {
  let remaining = rows;
  for (let size = 0; size <= MAX_ACTIONS; size++) {
    let larger = 0;
    for (let index = 0, count = remaining; index < count; index++) {
      const row = size === 0 ? index : readInteger(unsorted, index);
      // The row is written to both lists, and only one of them keeps it. A branch would often be mispredicted.
      const isLarger = <i32>(bagSize(starts, row) > size);
      writeInteger(unsorted, larger, row);
      writeInteger(rowIds, remaining - 1, row);
      larger += isLarger;
      remaining -= 1 - isLarger;
    }
    writeInteger(largerThan, size, larger);
  }
}

/** The number of bags that need the queries that begin at this column. */
function countQueried(largerThan: usize, column: i32): i32 {
  return readInteger(largerThan, max(1, column >> 2));
}

function embedAction(table: usize, entries: usize, entry: i32): v128 {
  return mul(entryValue(entries, entry), v128.load(entryRow(table, entries, entry)));
}

/** Fills `actions`, which is V. Zeros pad it to whole blocks of four. */
function embedActions(table: usize, entries: usize, first: i32, count: i32): void {
  for (let slot = 0; slot < count; slot++) write(actions, 4 * slot, embedAction(table, entries, first + slot));
  for (let slot = count; slot & 3; slot++) write(actions, 4 * slot, splat(0));
}

/** Writes softmax(V Qᵀ / √count) as [slot, action], with 0 for padding, and returns the mean row of its product with V. */
function fuseActions(attention: usize, queries: usize, count: i32): v128 {
  const scale = splat(1 / sqrt(<f32>count));
  let fused = splat(0);
  for (let action = 0; action < count; action += 4) {
    const probabilities = at(attention, action);
    let maxScore = splat(-f32.MAX_VALUE);
    for (let slot = 0; slot < count; slot++) {
      const scores = mulBlockTransposed(mul(scale, read(queries, 4 * slot)), at(actions, 4 * action));
      write(probabilities, slot * MAX_ACTIONS, scores);
      maxScore = f32x4.pmax(maxScore, scores);
    }
    let sums = splat(0);
    for (let slot = 0; slot < count; slot++) {
      const weight = exp(sub(read(probabilities, slot * MAX_ACTIONS), maxScore));
      write(probabilities, slot * MAX_ACTIONS, weight);
      sums = add(sums, weight);
    }
    const inverse = v128.and(f32x4.div(splat(1), sums), firstLanes(count - action));
    for (let slot = 0; slot < count; slot++) {
      const probability = mul(read(probabilities, slot * MAX_ACTIONS), inverse);
      write(probabilities, slot * MAX_ACTIONS, probability);
      fused = add(fused, mul(sumLanes(probability), read(actions, 4 * slot)));
    }
  }
  return f32x4.div(fused, splat(<f32>count));
}

/**
 * Writes a row of `out` for each of the sorted bags. `contexts` has a row for each bag of several actions, and so have
 * `queries` and `attention`, which are saved for the backward pass.
 */
// biome-ignore format: outputs, inputs, sizes
export function attend(
  out: usize, queries: usize, attention: usize,
  weights: usize, contexts: usize, table: usize, starts: usize, entries: usize, rowIds: usize, largerThan: usize,
  width: i32,
): void {
  for (let column = 0; column < QUERY_WIDTH; column += PAIR_WIDTH) {
    product(
      at(queries, column), QUERY_WIDTH, zeros, 0,
      contexts, width, 1, at(weights, column), QUERY_WIDTH, countQueried(largerThan, column), width, PAIR_WIDTH,
    );
  }
  for (let bag = 0; bag < readInteger(largerThan, 0); bag++) {
    const row = readInteger(rowIds, bag);
    const count = bagSize(starts, row);
    if (count === 1) {
      write(out, 4 * bag, embedAction(table, entries, bagStart(starts, row)));
      continue;
    }
    embedActions(table, entries, bagStart(starts, row), count);
    write(out, 4 * bag, fuseActions(at(attention, bag * MAX_ACTIONS * MAX_ACTIONS), at(queries, bag * QUERY_WIDTH), count));
  }
}

/** Backpropagates from one bag's output to `actionGrads`, and adds to the gradients of its queries. */
function fuseActionsBackward(queryGrads: usize, grad: v128, attention: usize, queries: usize, count: i32): void {
  for (let slot = 0; slot < ((count + 3) & ~3); slot++) write(actionGrads, 4 * slot, splat(0));
  const meanGrad = f32x4.div(grad, splat(<f32>count));
  const scale = splat(1 / sqrt(<f32>count));
  for (let action = 0; action < count; action += 4) {
    let expectedGrad = splat(0);
    for (let slot = 0; slot < count; slot++) {
      const probabilities = read(attention, slot * MAX_ACTIONS + action);
      expectedGrad = add(expectedGrad, mul(probabilities, sumLanes(mul(meanGrad, read(actions, 4 * slot)))));
      accumulate(actionGrads, 4 * slot, mul(sumLanes(probabilities), meanGrad));
    }
    for (let slot = 0; slot < count; slot++) {
      const centeredGrad = sub(sumLanes(mul(meanGrad, read(actions, 4 * slot))), expectedGrad);
      const scores = mul(mul(scale, read(attention, slot * MAX_ACTIONS + action)), centeredGrad);
      accumulate(queryGrads, 4 * slot, mulBlock(scores, at(actions, 4 * action)));
      addOuter(at(actionGrads, 4 * action), scores, read(queries, 4 * slot));
    }
  }
}

/**
 * Adds to the gradients of the queries, their weights, the table, and the contexts' last `gradColumns` columns.
 * `transposed` is the transpose of those columns' weights.
 */
// biome-ignore format: outputs, inputs, sizes
export function attendBackward(
  queryGrads: usize, weightGrads: usize, tableGrads: usize, contextGrads: usize,
  grads: usize, queries: usize, attention: usize, transposed: usize, gradColumns: i32,
  contexts: usize, table: usize, starts: usize, entries: usize, rowIds: usize, largerThan: usize,
  width: i32,
): void {
  for (let bag = 0; bag < readInteger(largerThan, 0); bag++) {
    const row = readInteger(rowIds, bag);
    const first = bagStart(starts, row);
    const count = bagSize(starts, row);
    if (count === 1) write(actionGrads, 0, read(grads, 4 * bag));
    else {
      embedActions(table, entries, first, count);
      fuseActionsBackward(
        at(queryGrads, bag * QUERY_WIDTH), read(grads, 4 * bag),
        at(attention, bag * MAX_ACTIONS * MAX_ACTIONS), at(queries, bag * QUERY_WIDTH), count,
      );
    }
    for (let action = 0; action < count; action++) {
      const scaled = mul(entryValue(entries, first + action), read(actionGrads, 4 * action));
      accumulate(entryRow(tableGrads, entries, first + action), 0, scaled);
    }
  }
  const to = at(contextGrads, width - gradColumns);
  for (let column = 0; column < QUERY_WIDTH; column += PAIR_WIDTH) {
    const bags = countQueried(largerThan, column);
    const pairGrads = at(queryGrads, column);
    addTransposedProduct(at(weightGrads, column), QUERY_WIDTH, contexts, width, pairGrads, QUERY_WIDTH, width, bags, PAIR_WIDTH);
    product(
      to, width, to, width,
      pairGrads, QUERY_WIDTH, 1, at(transposed, column * gradColumns), gradColumns, bags, PAIR_WIDTH, gradColumns,
    );
  }
}
