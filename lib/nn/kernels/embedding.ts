/** Bags are ragged: bag `row` holds the entries from starts[row] up to starts[row + 1], each an id and a value. */
import { accumulate, add, all, at, firstLanes, read, times, write } from './vector';

export function startOf(starts: usize, row: i32): i32 {
  return load<i32>(at(starts, row));
}

export function idOf(entries: usize, entry: i32): i32 {
  // Adding 2^23 leaves a small whole number in a float's low bits, with none of a conversion's range checks.
  return reinterpret<i32>(load<f32>(at(entries, 2 * entry)) + 8388608) & 0x7fffff;
}

export function amountOf(entries: usize, entry: i32): v128 {
  return v128.load32_splat(at(entries, 2 * entry), 4);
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
        const amount = amountOf(entries, entry);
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
        sums = add(sums, times(amountOf(entries, entry), read(table, idOf(entries, entry) * width + column)));
      }
      write(out, row * width + column, sums);
    }
  }
}

/** Adds to the table's slopes. */
// biome-ignore format: outputs, inputs, sizes
export function embedBackward(
  tableSlopes: usize,
  slopes: usize, starts: usize, entries: usize,
  rows: i32, width: i32,
): void {
  for (let row = 0; row < rows; row++) {
    const end = startOf(starts, row + 1);
    const own = at(slopes, row * width);
    let column = 0;
    for (; column + 16 <= width; column += 16) {
      const first = read(own, column), second = read(own, column + 4);
      const third = read(own, column + 8), fourth = read(own, column + 12);
      for (let entry = startOf(starts, row); entry < end; entry++) {
        const amount = amountOf(entries, entry);
        const to = at(tableSlopes, idOf(entries, entry) * width + column);
        accumulate(to, 0, times(amount, first)); accumulate(to, 4, times(amount, second));
        accumulate(to, 8, times(amount, third)); accumulate(to, 12, times(amount, fourth));
      }
    }
    for (; column < width; column += 4) {
      const slope = v128.and(read(own, column), firstLanes(width - column));
      for (let entry = startOf(starts, row); entry < end; entry++) {
        accumulate(tableSlopes, idOf(entries, entry) * width + column, times(amountOf(entries, entry), slope));
      }
    }
  }
}
