/**
 * Embedding bags. Bag `row` holds the entries from starts[row] up to starts[row + 1], and each is an id and a value.
 */
import { accumulate, add, at, firstLanes, mul, read, readInteger, splat, write } from './vector';

export function bagStart(starts: usize, row: i32): i32 {
  return readInteger(starts, row);
}

/** Turns each entry's id, in place, into the offset in bytes of that row of a table. The other kernels expect that. */
export function locateEntries(entries: usize, count: i32, width: i32): void {
  // Adding 2^23 leaves a small whole number in a float's low bits, with none of a conversion's range checks.
  const shift = splat(8388608);
  const rowBytes = i32x4.splat(4 * width);
  for (let index = 0; index < 2 * count; index += 4) {
    const pair = read(entries, index);
    const offsets = i32x4.mul(i32x4.sub(add(pair, shift), shift), rowBytes);
    write(entries, index, v128.shuffle<f32>(offsets, pair, 0, 5, 2, 7));
  }
}

export function entryRow(table: usize, entries: usize, entry: i32): usize {
  return table + readInteger(entries, 2 * entry);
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
    // Four sums share one read of each entry. Eight would not fit in the registers, as V8 loads all their terms first.
    for (; column + 16 <= width; column += 16) {
      let sums0 = splat(0);
      let sums1 = splat(0);
      let sums2 = splat(0);
      let sums3 = splat(0);
      for (let entry = bagStart(starts, row); entry < end; entry++) {
        const value = entryValue(entries, entry);
        const from = entryRow(at(table, column), entries, entry);
        sums0 = add(sums0, mul(value, v128.load(from))); sums1 = add(sums1, mul(value, v128.load(from, 16)));
        sums2 = add(sums2, mul(value, v128.load(from, 32))); sums3 = add(sums3, mul(value, v128.load(from, 48)));
      }
      const to = at(out, row * width + column);
      write(to, 0, sums0); write(to, 4, sums1); write(to, 8, sums2); write(to, 12, sums3);
    }
    // The last vector may spill into the next row, which is written after it.
    for (; column < width; column += 4) {
      let sums = splat(0);
      for (let entry = bagStart(starts, row); entry < end; entry++) {
        sums = add(sums, mul(entryValue(entries, entry), read(entryRow(table, entries, entry), column)));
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
        const to = entryRow(at(tableGrads, column), entries, entry);
        accumulate(to, 0, mul(value, grad0)); accumulate(to, 4, mul(value, grad1));
        accumulate(to, 8, mul(value, grad2)); accumulate(to, 12, mul(value, grad3));
        accumulate(to, 16, mul(value, grad4)); accumulate(to, 20, mul(value, grad5));
        accumulate(to, 24, mul(value, grad6)); accumulate(to, 28, mul(value, grad7));
      }
    }
    for (; column < width; column += 4) {
      const grad = v128.and(read(rowGrads, column), firstLanes(width - column));
      for (let entry = bagStart(starts, row); entry < end; entry++) {
        accumulate(entryRow(tableGrads, entries, entry), column, mul(entryValue(entries, entry), grad));
      }
    }
  }
}
