/** Bags are ragged: bag `row` holds the entries from starts[row] up to starts[row + 1], each an id and a value. */
import { add, addRow, all, at, read, times, write } from './vector';

export function startOf(starts: usize, row: i32): i32 {
  return load<i32>(at(starts, row));
}

export function idOf(entries: usize, entry: i32): i32 {
  // Adding 2^23 leaves a small whole number in a float's low bits, with none of a conversion's range checks.
  return reinterpret<i32>(load<f32>(at(entries, 2 * entry)) + 8388608) & 0x7fffff;
}

export function amountOf(entries: usize, entry: i32): f32 {
  return load<f32>(at(entries, 2 * entry + 1));
}

/** Each of out's rows is the sum of `value · table[id]` over that row's bag. */
export function embed(out: usize, table: usize, starts: usize, entries: usize, rows: i32, width: i32): void {
  for (let row = 0; row < rows; row++) {
    const end = startOf(starts, row + 1);
    // A last vector may spill into the next row, which is written after it.
    for (let column = 0; column < width; column += 4) {
      let sums = all(0);
      for (let entry = startOf(starts, row); entry < end; entry++) {
        sums = add(sums, times(all(amountOf(entries, entry)), read(table, idOf(entries, entry) * width + column)));
      }
      write(out, row * width + column, sums);
    }
  }
}

export function embedBackward(
  tableGradient: usize,
  gradient: usize,
  starts: usize,
  entries: usize,
  rows: i32,
  width: i32,
): void {
  for (let row = 0; row < rows; row++) {
    for (let entry = startOf(starts, row); entry < startOf(starts, row + 1); entry++) {
      addRow(
        at(tableGradient, idOf(entries, entry) * width),
        at(gradient, row * width),
        amountOf(entries, entry),
        width,
      );
    }
  }
}
