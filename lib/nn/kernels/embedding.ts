/**
 * Embedding bags. Bag `row` holds the entries from starts[row] up to starts[row + 1], and each is an id and a value.
 */
import { accumulate, add, at, firstLanes, mul, read, splat, write } from './vector';

export function bagStart(starts: usize, row: i32): i32 {
  return load<i32>(at(starts, row));
}

export function entryId(entries: usize, entry: i32): i32 {
  // Adding 2^23 leaves a small whole number in a float's low bits, with none of a conversion's range checks.
  return reinterpret<i32>(load<f32>(at(entries, 2 * entry)) + 8388608) & 0x7fffff;
}

export function entryValue(entries: usize, entry: i32): v128 {
  return v128.load32_splat(at(entries, 2 * entry), 4);
}

/** Each of out's rows is the sum of `value · table[id]` over that row's bag. */
// biome-ignore format: vectors in pairs
export function embed(out: usize, table: usize, starts: usize, entries: usize, rows: i32, width: i32): void {
  for (let row = 0; row < rows; row++) {
    const end = bagStart(starts, row + 1);
    let column = 0;
    // Eight independent sums keep the CPU's pipeline full, and share one read of each entry.
    for (; column + 32 <= width; column += 32) {
      let sums0 = splat(0);
      let sums1 = splat(0);
      let sums2 = splat(0);
      let sums3 = splat(0);
      let sums4 = splat(0);
      let sums5 = splat(0);
      let sums6 = splat(0);
      let sums7 = splat(0);
      for (let entry = bagStart(starts, row); entry < end; entry++) {
        const value = entryValue(entries, entry);
        const from = at(table, entryId(entries, entry) * width + column);
        sums0 = add(sums0, mul(value, v128.load(from))); sums1 = add(sums1, mul(value, v128.load(from, 16)));
        sums2 = add(sums2, mul(value, v128.load(from, 32))); sums3 = add(sums3, mul(value, v128.load(from, 48)));
        sums4 = add(sums4, mul(value, v128.load(from, 64))); sums5 = add(sums5, mul(value, v128.load(from, 80)));
        sums6 = add(sums6, mul(value, v128.load(from, 96))); sums7 = add(sums7, mul(value, v128.load(from, 112)));
      }
      const to = at(out, row * width + column);
      write(to, 0, sums0); write(to, 4, sums1); write(to, 8, sums2); write(to, 12, sums3);
      write(to, 16, sums4); write(to, 20, sums5); write(to, 24, sums6); write(to, 28, sums7);
    }
    // The last vector may spill into the next row, which is written after it.
    for (; column < width; column += 4) {
      let sums = splat(0);
      for (let entry = bagStart(starts, row); entry < end; entry++) {
        sums = add(sums, mul(entryValue(entries, entry), read(table, entryId(entries, entry) * width + column)));
      }
      write(out, row * width + column, sums);
    }
  }
}

/** Adds to the table's gradient. */
// biome-ignore format: outputs, inputs, sizes
export function embedBackward(
  tableGrads: usize,
  grads: usize, starts: usize, entries: usize,
  rows: i32, width: i32,
): void {
  for (let row = 0; row < rows; row++) {
    const end = bagStart(starts, row + 1);
    const rowGrads = at(grads, row * width);
    let column = 0;
    for (; column + 32 <= width; column += 32) {
      const from = at(rowGrads, column);
      const grad0 = read(from, 0);
      const grad1 = read(from, 4);
      const grad2 = read(from, 8);
      const grad3 = read(from, 12);
      const grad4 = read(from, 16);
      const grad5 = read(from, 20);
      const grad6 = read(from, 24);
      const grad7 = read(from, 28);
      for (let entry = bagStart(starts, row); entry < end; entry++) {
        const value = entryValue(entries, entry);
        const to = at(tableGrads, entryId(entries, entry) * width + column);
        accumulate(to, 0, mul(value, grad0)); accumulate(to, 4, mul(value, grad1));
        accumulate(to, 8, mul(value, grad2)); accumulate(to, 12, mul(value, grad3));
        accumulate(to, 16, mul(value, grad4)); accumulate(to, 20, mul(value, grad5));
        accumulate(to, 24, mul(value, grad6)); accumulate(to, 28, mul(value, grad7));
      }
    }
    for (; column < width; column += 4) {
      const grad = v128.and(read(rowGrads, column), firstLanes(width - column));
      for (let entry = bagStart(starts, row); entry < end; entry++) {
        accumulate(tableGrads, entryId(entries, entry) * width + column, mul(entryValue(entries, entry), grad));
      }
    }
  }
}
