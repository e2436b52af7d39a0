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
    let column = 0;
    // Four sums at a time do not wait on each other, and read each entry once.
    for (; column + 16 <= width; column += 16) {
      let first = all(0);
      let second = all(0);
      let third = all(0);
      let fourth = all(0);
      for (let entry = startOf(starts, row); entry < end; entry++) {
        const amount = all(amountOf(entries, entry));
        const source = at(table, idOf(entries, entry) * width + column);
        first = add(first, times(amount, read(source, 0)));
        second = add(second, times(amount, read(source, 4)));
        third = add(third, times(amount, read(source, 8)));
        fourth = add(fourth, times(amount, read(source, 12)));
      }
      write(out, row * width + column, first);
      write(out, row * width + column + 4, second);
      write(out, row * width + column + 8, third);
      write(out, row * width + column + 12, fourth);
    }
    // A last vector may spill into the next row, which is written after it.
    for (; column < width; column += 4) {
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
