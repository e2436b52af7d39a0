/** Kernels that add the rows of one matrix to the rows of another. */
import { accumulate, add, at, firstLanes, read, readInteger, splat } from './vector';

/** The last vector of a row may reach past its end. This clears those lanes, so that adding it leaves them alone. */
function keepLanes(value: v128, count: i32): v128 {
  return v128.and(value, firstLanes(count));
}

/** Adds each of the source's rows to `repeat` consecutive rows of out. */
// biome-ignore format: one matrix a line
export function addRepeated(
  out: usize, outStride: i32,
  source: usize, sourceStride: i32,
  rows: i32, columns: i32, repeat: i32,
): void {
  for (let row = 0; row < rows; row++) {
    for (let column = 0; column < columns; column += 4) {
      const value = keepLanes(read(source, row * sourceStride + column), columns - column);
      let to = at(out, row * repeat * outStride + column);
      for (let copy = 0; copy < repeat; copy++, to = at(to, outStride)) accumulate(to, 0, value);
    }
  }
}

/** Adds `repeat` consecutive rows of the source to each of out's. */
// biome-ignore format: one matrix a line
export function addBlock(
  out: usize, outStride: i32,
  source: usize, sourceStride: i32,
  rows: i32, columns: i32, repeat: i32,
): void {
  for (let row = 0; row < rows; row++) {
    for (let column = 0; column < columns; column += 8) {
      // Two sums overlap in the processor. If one vector is left, the second sum repeats the first and is not used.
      const toHigh = column + 4 < columns ? 4 : 0;
      let low = splat(0);
      let high = splat(0);
      let from = at(source, row * repeat * sourceStride + column);
      for (let copy = 0; copy < repeat; copy++, from = at(from, sourceStride)) {
        low = add(low, read(from, 0));
        high = add(high, read(from, toHigh));
      }
      const to = at(out, row * outStride + column);
      accumulate(to, 0, keepLanes(low, columns - column));
      if (toHigh > 0) accumulate(to, 4, keepLanes(high, columns - column - 4));
    }
  }
}

function addRow(out: usize, source: usize, columns: i32): void {
  let column = 0;
  for (; column + 4 <= columns; column += 4) accumulate(out, column, read(source, column));
  if (column < columns) accumulate(out, column, keepLanes(read(source, column), columns - column));
}

/** The row that an id stands for, in a matrix whose rows each stand for `repeat` consecutive ids. */
function findRow(rowIds: usize, index: i32, repeat: i32): i32 {
  const id = readInteger(rowIds, index);
  return repeat === 1 ? id : id / repeat;
}

/** `out[index] += source[rowIds[index] / repeat]` */
// biome-ignore format: one matrix a line
export function gatherRows(
  out: usize, outStride: i32,
  source: usize, sourceStride: i32,
  rowIds: usize, count: i32, columns: i32, repeat: i32,
): void {
  for (let index = 0; index < count; index++) {
    addRow(at(out, index * outStride), at(source, findRow(rowIds, index, repeat) * sourceStride), columns);
  }
}

/** `out[rowIds[index] / repeat] += source[index]` */
// biome-ignore format: one matrix a line
export function scatterRows(
  out: usize, outStride: i32,
  source: usize, sourceStride: i32,
  rowIds: usize, count: i32, columns: i32, repeat: i32,
): void {
  for (let index = 0; index < count; index++) {
    addRow(at(out, findRow(rowIds, index, repeat) * outStride), at(source, index * sourceStride), columns);
  }
}
