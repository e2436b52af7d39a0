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
// biome-ignore format: vectors in pairs
export function embed(out: usize, table: usize, starts: usize, entries: usize, rows: i32, width: i32): void {
  for (let row = 0; row < rows; row++) {
    const end = startOf(starts, row + 1);
    let column = 0;
    // Eight sums at a time do not wait on each other, and read each entry once.
    for (; column + 32 <= width; column += 32) {
      let sums0 = all(0), sums1 = all(0), sums2 = all(0), sums3 = all(0);
      let sums4 = all(0), sums5 = all(0), sums6 = all(0), sums7 = all(0);
      for (let entry = startOf(starts, row); entry < end; entry++) {
        const amount = amountOf(entries, entry);
        const from = at(table, idOf(entries, entry) * width + column);
        sums0 = add(sums0, times(amount, v128.load(from))); sums1 = add(sums1, times(amount, v128.load(from, 16)));
        sums2 = add(sums2, times(amount, v128.load(from, 32))); sums3 = add(sums3, times(amount, v128.load(from, 48)));
        sums4 = add(sums4, times(amount, v128.load(from, 64))); sums5 = add(sums5, times(amount, v128.load(from, 80)));
        sums6 = add(sums6, times(amount, v128.load(from, 96))); sums7 = add(sums7, times(amount, v128.load(from, 112)));
      }
      const to = at(out, row * width + column);
      write(to, 0, sums0); write(to, 4, sums1); write(to, 8, sums2); write(to, 12, sums3);
      write(to, 16, sums4); write(to, 20, sums5); write(to, 24, sums6); write(to, 28, sums7);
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
    for (; column + 32 <= width; column += 32) {
      const from = at(own, column);
      const slope0 = read(from, 0), slope1 = read(from, 4), slope2 = read(from, 8), slope3 = read(from, 12);
      const slope4 = read(from, 16), slope5 = read(from, 20), slope6 = read(from, 24), slope7 = read(from, 28);
      for (let entry = startOf(starts, row); entry < end; entry++) {
        const amount = amountOf(entries, entry);
        const to = at(tableSlopes, idOf(entries, entry) * width + column);
        accumulate(to, 0, times(amount, slope0)); accumulate(to, 4, times(amount, slope1));
        accumulate(to, 8, times(amount, slope2)); accumulate(to, 12, times(amount, slope3));
        accumulate(to, 16, times(amount, slope4)); accumulate(to, 20, times(amount, slope5));
        accumulate(to, 24, times(amount, slope6)); accumulate(to, 28, times(amount, slope7));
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
