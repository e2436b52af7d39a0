/**
 * Action fusion (DSPN, equation 3). An action's embedding is one vector, and a day's actions are taken four at a time,
 * as a block. Loops run over whole blocks, since one that ends where the actions do is mispredicted every time.
 * Most days have no action or one, which needs no query and no softmax.
 */
import { exp } from './curves';
import { amountOf, idOf, startOf } from './embedding';
import { rowProduct } from './matrix';
import {
  accumulate,
  add,
  addOuter,
  all,
  at,
  blend,
  dot,
  dots,
  firstLanes,
  read,
  subtract,
  times,
  total,
  write,
} from './vector';

const MOST = 8; // MOST_ACTIONS in ../ops.ts
const QUERY_WIDTH = 4 * MOST;

// One day's working space.
const zeros = memory.data(16 * MOST, 16);
const actions = memory.data(16 * MOST, 16); // V
const queries = memory.data(16 * MOST, 16); // Q
const attention = memory.data(4 * MOST * MOST, 16); // softmax(V Qᵀ / √count) as [slot, action], and 0 for padding
const actionSlopes = memory.data(16 * MOST, 16);
const querySlopes = memory.data(16 * MOST, 16);

function actionOf(table: usize, entries: usize, entry: i32): v128 {
  return times(amountOf(entries, entry), read(table, 4 * idOf(entries, entry)));
}

/** Fills the working space for a day of several actions. The last one pads its block. */
// biome-ignore format: inputs, sizes
function weighDay(
  situation: usize, weights: usize, table: usize, entries: usize,
  width: i32, first: i32, count: i32,
): void {
  const slots = (count + 3) & ~3;
  for (let slot = 0; slot < slots; slot++) write(actions, 4 * slot, actionOf(table, entries, first + min(slot, count - 1)));
  rowProduct(queries, zeros, situation, 1, weights, QUERY_WIDTH, width, 4 * slots);

  const scale = all(1 / sqrt(<f32>count));
  for (let action = 0; action < count; action += 4) {
    const shares = at(attention, action);
    let highest = all(-f32.MAX_VALUE);
    for (let slot = 0; slot < slots; slot++) {
      const matches = dots(times(scale, read(queries, 4 * min(slot, count - 1))), at(actions, 4 * action));
      write(shares, slot * MOST, matches);
      highest = f32x4.pmax(highest, matches);
    }
    let sums = all(0);
    for (let slot = 0; slot < slots; slot++) {
      const weight = v128.and(exp(subtract(read(shares, slot * MOST), highest)), i32x4.splat((slot - count) >> 31));
      write(shares, slot * MOST, weight);
      sums = add(sums, weight);
    }
    const inverse = v128.and(f32x4.div(all(1), sums), firstLanes(count - action));
    for (let slot = 0; slot < slots; slot++) write(shares, slot * MOST, times(read(shares, slot * MOST), inverse));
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
    let fused = actionOf(table, select(at(entries, 2 * first), zeros, count === 1), 0);
    if (count > 1) {
      weighDay(at(situations, row * width), weights, table, entries, width, first, count);
      for (let action = 0; action < count; action += 4) {
        for (let slot = 0; slot < ((count + 3) & ~3); slot++) {
          fused = add(fused, times(total(read(attention, slot * MOST + action)), read(actions, 4 * slot)));
        }
      }
      fused = f32x4.div(fused, all(<f32>count));
    }
    write(out, 4 * row, fused);
  }
}

/** From the slope of a weighed day's result to those of its actions and queries. */
function weighDayBackward(slope: v128, count: i32): void {
  const slots = (count + 3) & ~3;
  for (let slot = 0; slot < slots; slot++) {
    write(actionSlopes, 4 * slot, all(0));
    write(querySlopes, 4 * slot, all(0));
  }
  const each = f32x4.div(slope, all(<f32>count));
  const scale = all(1 / sqrt(<f32>count));
  for (let action = 0; action < count; action += 4) {
    let expected = all(0);
    for (let slot = 0; slot < slots; slot++) {
      const shares = read(attention, slot * MOST + action);
      expected = add(expected, times(shares, total(times(each, read(actions, 4 * slot)))));
      accumulate(actionSlopes, 4 * slot, times(total(shares), each));
    }
    for (let slot = 0; slot < slots; slot++) {
      const surprise = subtract(total(times(each, read(actions, 4 * slot))), expected);
      const matches = times(times(scale, read(attention, slot * MOST + action)), surprise);
      accumulate(querySlopes, 4 * slot, blend(matches, at(actions, 4 * action)));
      addOuter(at(actionSlopes, 4 * action), matches, read(queries, 4 * slot));
    }
  }
}

/**
 * Adds to the three slopes; to the situations' only from column `learnsFrom` on. It works the attention out again,
 * which costs less than keeping it.
 */
// biome-ignore format: outputs, inputs, sizes
export function attendBackward(
  situationSlopes: usize, weightSlopes: usize, tableSlopes: usize, learnsFrom: i32,
  slopes: usize, situations: usize, weights: usize, table: usize, starts: usize, entries: usize,
  rows: i32, width: i32,
): void {
  for (let row = 0; row < rows; row++) {
    const first = startOf(starts, row);
    const count = startOf(starts, row + 1) - first;
    if (count === 0) continue;
    write(actionSlopes, 0, read(slopes, 4 * row));
    if (count > 1) {
      const situation = at(situations, row * width);
      weighDay(situation, weights, table, entries, width, first, count);
      weighDayBackward(read(slopes, 4 * row), count);
      for (let slot = 0; slot < count; slot += 4) {
        const block = at(querySlopes, 4 * slot);
        const first = read(block, 0), second = read(block, 4), third = read(block, 8), fourth = read(block, 12);
        for (let input = 0; input < width; input++) {
          const factor = v128.load32_splat(at(situation, input));
          const to = at(weightSlopes, input * QUERY_WIDTH + 4 * slot);
          accumulate(to, 0, times(factor, first)); accumulate(to, 4, times(factor, second));
          accumulate(to, 8, times(factor, third)); accumulate(to, 12, times(factor, fourth));
        }
        for (let input = learnsFrom; input < width; input++) {
          const to = at(situationSlopes, row * width + input);
          store<f32>(to, load<f32>(to) + dot(block, at(weights, input * QUERY_WIDTH + 4 * slot), 16));
        }
      }
    }
    for (let action = 0; action < count; action++) {
      const scaled = times(amountOf(entries, first + action), read(actionSlopes, 4 * action));
      accumulate(tableSlopes, 4 * idOf(entries, first + action), scaled);
    }
  }
}
