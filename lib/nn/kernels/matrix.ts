/** Matrix products and transposition. */
import { add, at, firstLanes, mul, read, write } from './vector';

/** The last vector of a row may reach past its end. Only the lanes in `mask` change. */
function writeMasked(address: usize, offset: i32, value: v128, mask: v128): void {
  write(address, offset, v128.bitselect(value, read(address, offset), mask));
}

/**
 * `out = start + left · right`, where left is [rows, depth] and right is [depth, columns]. `start` may be `out`, or a
 * bias with a stride of 0. `leftStep` is the distance between left's columns, so swapping it with `leftStride` reads
 * left transposed. Every output adds its terms in one order, so a row's result does not depend on its batch.
 */
// biome-ignore format: one matrix a line
export function product(
  out: usize, outStride: i32,
  start: usize, startStride: i32,
  left: usize, leftStride: i32, leftStep: i32,
  right: usize, rightStride: i32,
  rows: i32, depth: i32, columns: i32,
): void {
  const outRow = <usize>(outStride << 2);
  const startRow = <usize>(startStride << 2);
  const leftRow = <usize>(leftStride << 2);
  const leftNext = <usize>(leftStep << 2);
  const rightNext = <usize>(rightStride << 2);
  const tiledRows = rows & ~3;
  const tiledColumns = columns & ~7;

  // Tiles of 4 × 8, whose eight sums stay in registers.
  for (let row = 0; row < tiledRows; row += 4) {
    for (let column = 0; column < tiledColumns; column += 8) {
      let from = at(start, row * startStride + column);
      let low0 = v128.load(from); let high0 = v128.load(from, 16); from += startRow;
      let low1 = v128.load(from); let high1 = v128.load(from, 16); from += startRow;
      let low2 = v128.load(from); let high2 = v128.load(from, 16); from += startRow;
      let low3 = v128.load(from); let high3 = v128.load(from, 16);
      let factors = at(left, row * leftStride);
      let terms = at(right, column);
      for (const end = terms + <usize>depth * rightNext; terms < end; terms += rightNext, factors += leftNext) {
        const low = v128.load(terms);
        const high = v128.load(terms, 16);
        let factor = v128.load32_splat(factors);
        low0 = add(low0, mul(factor, low)); high0 = add(high0, mul(factor, high));
        factor = v128.load32_splat(factors + leftRow);
        low1 = add(low1, mul(factor, low)); high1 = add(high1, mul(factor, high));
        factor = v128.load32_splat(factors + 2 * leftRow);
        low2 = add(low2, mul(factor, low)); high2 = add(high2, mul(factor, high));
        factor = v128.load32_splat(factors + 3 * leftRow);
        low3 = add(low3, mul(factor, low)); high3 = add(high3, mul(factor, high));
      }
      let to = at(out, row * outStride + column);
      v128.store(to, low0); v128.store(to, high0, 16); to += outRow;
      v128.store(to, low1); v128.store(to, high1, 16); to += outRow;
      v128.store(to, low2); v128.store(to, high2, 16); to += outRow;
      v128.store(to, low3); v128.store(to, high3, 16);
    }

    // Tiles of 4 × 4 take the last columns.
    for (let column = tiledColumns; column < columns; column += 4) {
      const from = at(start, row * startStride + column);
      let sums0 = read(from, 0);
      let sums1 = read(from, startStride);
      let sums2 = read(from, 2 * startStride);
      let sums3 = read(from, 3 * startStride);
      let factors = at(left, row * leftStride);
      let terms = at(right, column);
      for (const end = terms + <usize>depth * rightNext; terms < end; terms += rightNext, factors += leftNext) {
        const term = v128.load(terms);
        sums0 = add(sums0, mul(v128.load32_splat(factors), term));
        sums1 = add(sums1, mul(v128.load32_splat(factors + leftRow), term));
        sums2 = add(sums2, mul(v128.load32_splat(factors + 2 * leftRow), term));
        sums3 = add(sums3, mul(v128.load32_splat(factors + 3 * leftRow), term));
      }
      const to = at(out, row * outStride + column);
      const mask = firstLanes(columns - column);
      writeMasked(to, 0, sums0, mask); writeMasked(to, outStride, sums1, mask);
      writeMasked(to, 2 * outStride, sums2, mask); writeMasked(to, 3 * outStride, sums3, mask);
    }
  }

  for (let row = tiledRows; row < rows; row++) {
    rowProduct(
      at(out, row * outStride), at(start, row * startStride),
      at(left, row * leftStride), leftStep, right, rightStride, depth, columns,
    );
  }
}

/** One row of `product`. */
// biome-ignore format: one matrix a line
export function rowProduct(
  out: usize,
  start: usize,
  left: usize, leftStep: i32,
  right: usize, rightStride: i32,
  depth: i32, columns: i32,
): void {
  let column = 0;
  for (; column + 16 <= columns; column += 16) {
    let first = read(start, column);
    let second = read(start, column + 4);
    let third = read(start, column + 8);
    let fourth = read(start, column + 12);
    for (let index = 0; index < depth; index++) {
      const factor = v128.load32_splat(at(left, index * leftStep));
      const terms = at(right, index * rightStride + column);
      first = add(first, mul(factor, v128.load(terms)));
      second = add(second, mul(factor, v128.load(terms, 16)));
      third = add(third, mul(factor, v128.load(terms, 32)));
      fourth = add(fourth, mul(factor, v128.load(terms, 48)));
    }
    write(out, column, first); write(out, column + 4, second);
    write(out, column + 8, third); write(out, column + 12, fourth);
  }
  for (; column < columns; column += 4) {
    let sums = read(start, column);
    for (let index = 0; index < depth; index++) {
      sums = add(sums, mul(v128.load32_splat(at(left, index * leftStep)), read(right, index * rightStride + column)));
    }
    writeMasked(out, column, sums, firstLanes(columns - column));
  }
}

export function transpose(out: usize, source: usize, stride: i32, rows: i32, columns: i32): void {
  for (let row = 0; row < rows; row++) {
    for (let column = 0; column < columns; column++) {
      store<f32>(at(out, column * rows + row), load<f32>(at(source, row * stride + column)));
    }
  }
}

/**
 * `out += leftᵀ · right`, the gradient of a weight. The depth is a whole batch, so it goes in slices that fit the
 * cache.
 */
// biome-ignore format: one matrix a line
export function addTransposedProduct(
  out: usize, outStride: i32,
  left: usize, leftStride: i32,
  right: usize, rightStride: i32,
  rows: i32, depth: i32, columns: i32,
): void {
  const slice = 64;
  for (let done = 0; done < depth; done += slice) {
    product(
      out, outStride, out, outStride,
      at(left, done * leftStride), 1, leftStride,
      at(right, done * rightStride), rightStride,
      rows, min(slice, depth - done), columns,
    );
  }
}
