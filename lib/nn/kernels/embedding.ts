/** Bags are ragged: bag `row` holds the entries from starts[row] up to starts[row + 1], each an id and a value. */
import { addRow, at } from './vector';

export function startOf(starts: usize, row: i32): i32 {
  return load<i32>(at(starts, row));
}

export function idOf(entries: usize, entry: i32): i32 {
  return <i32>load<f32>(at(entries, 2 * entry));
}

export function amountOf(entries: usize, entry: i32): f32 {
  return load<f32>(at(entries, 2 * entry + 1));
}

/** Adds `value · table[id]` to out's row, for each entry of that row's bag. */
export function embed(out: usize, table: usize, starts: usize, entries: usize, rows: i32, width: i32): void {
  for (let row = 0; row < rows; row++) {
    for (let entry = startOf(starts, row); entry < startOf(starts, row + 1); entry++) {
      addRow(at(out, row * width), at(table, idOf(entries, entry) * width), amountOf(entries, entry), width);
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
