/**
 * The loops over a table's rows (see ../table.ts), in AssemblyScript, which runs them three times as fast as
 * JavaScript. `levels` and `values` are the addresses of a column's first cell, and a row has `width` cells.
 */

const LARGEST_SCORE: f32 = 4;

export function allocate(bytes: usize): usize {
  return heap.alloc(bytes);
}

/** Writes each number's level, and in the next column its standard score. With a floor, that is of its logarithm. */
// biome-ignore format: one array a line
export function encodeNumbers(
  levels: usize, values: usize, width: i32,
  numbers: usize, rows: i32,
  edges: usize, edgeCount: i32,
  floor: f64, centre: f64, spread: f64,
): void {
  const scale = 1 / spread;
  for (let row = 0; row < rows; row++) {
    const number = load<f64>(numbers + 8 * row);
    let level = <i32>!F64.isNaN(number);
    for (let edge = 0; edge < edgeCount; edge++) level += <i32>(number >= load<f64>(edges + 8 * edge));
    const scaled: f64 = F64.isNaN(floor) ? number : Mathf.log(<f32>(number > 0 ? number + floor : floor));
    let score = level ? <f32>((scaled - centre) * scale) : 0;
    if (abs(score) > LARGEST_SCORE) score = copysign(LARGEST_SCORE, score);
    store<u8>(levels + row * width, level);
    store<f32>(values + 4 * (row * width + 1), score);
  }
}

/** Copies a column's first cell into the rows below. */
export function repeatCell(levels: usize, values: usize, width: i32, rows: i32): void {
  const level = load<u8>(levels);
  const value = load<f32>(values);
  for (let row = 1; row < rows; row++) {
    store<u8>(levels + row * width, level);
    store<f32>(values + 4 * row * width, value);
  }
}

/** Adds `weight · value · value` for two columns. The weights are [first's levels, second's levels]. */
// biome-ignore format: one array a line
export function addEffect(
  logs: usize, rows: i32,
  levels: usize, values: usize, width: i32, first: i32, second: i32,
  weights: usize, secondSize: i32,
): void {
  const apart = second - first;
  levels += first;
  values += 4 * first;
  for (const end = logs + 8 * rows; logs < end; logs += 8, levels += width, values += 4 * width) {
    const weight = load<f64>(weights + 8 * (<i32>load<u8>(levels) * secondSize + load<u8>(levels + apart)));
    store<f64>(logs, load<f64>(logs) + weight * (load<f32>(values) * load<f32>(values + 4 * apart)));
  }
}

/** Turns each log into `predicted · exp(log)`. A prediction that is absent, or under `least`, gives way to `standIn`. */
export function correct(logs: usize, rows: i32, predicted: usize, least: f64, standIn: f64): void {
  for (let row = 0; row < rows; row++) {
    const given = load<f64>(predicted + 8 * row);
    store<f64>(logs + 8 * row, (given >= least ? given : standIn) * Mathf.exp(<f32>load<f64>(logs + 8 * row)));
  }
}
