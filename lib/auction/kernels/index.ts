/**
 * The loops over a table's rows (see ../table.ts), in AssemblyScript, which runs them three times as fast as
 * JavaScript. A cell is two floats, its input and its value. `cells` is where a column starts, and `step` is the size
 * of a row in bytes.
 */

const CELL = 8;
const VALUE = 4;
const LARGEST_SCORE: f32 = 4;

export function allocate(bytes: usize): usize {
  return heap.alloc(bytes);
}

function inputOf(cell: usize): i32 {
  // Adding 2^23 leaves a small whole number in a float's low bits, with none of a conversion's range checks.
  return reinterpret<i32>(load<f32>(cell) + 8388608) & 0x7fffff;
}

/** Writes each number's level, and in the next column its standard score. With a floor, that is of its logarithm. */
// biome-ignore format: one array a line
export function encodeNumbers(
  cells: usize, step: usize, firstInput: i32,
  numbers: usize, rows: i32,
  edges: usize, edgeCount: i32,
  floor: f64, centre: f64, spread: f64,
): void {
  const scale = 1 / spread;
  for (const end = numbers + 8 * rows; numbers < end; numbers += 8, cells += step) {
    const number = load<f64>(numbers);
    let level = <i32>!F64.isNaN(number);
    for (let edge = 0; edge < edgeCount; edge++) level += <i32>(number >= load<f64>(edges + 8 * edge));
    const scaled: f64 = F64.isNaN(floor) ? number : Mathf.log(<f32>(number > 0 ? number + floor : floor));
    let score = level ? <f32>((scaled - centre) * scale) : 0;
    if (abs(score) > LARGEST_SCORE) score = copysign(LARGEST_SCORE, score);
    store<f32>(cells, <f32>(firstInput + level));
    store<f32>(cells + CELL, score, VALUE);
  }
}

/** Copies the first cells of some neighbouring columns into the rows below. */
export function repeatCells(cells: usize, step: usize, columns: i32, rows: i32): void {
  for (const end = cells + CELL * columns; cells < end; cells += CELL) {
    const cell = load<u64>(cells);
    for (let row = 1; row < rows; row++) store<u64>(cells + <usize>row * step, cell);
  }
}

/** Adds `weight · value · value` for two columns. Their inputs find the weight, at `first · width + second − base`. */
// biome-ignore format: one array a line
export function addEffect(
  logs: usize, rows: i32,
  first: usize, second: usize, step: usize,
  weights: usize, width: i32, base: i32,
): void {
  for (const end = logs + 8 * rows; logs < end; logs += 8, first += step, second += step) {
    const weight = load<f64>(weights + 8 * (inputOf(first) * width + inputOf(second) - base));
    store<f64>(logs, load<f64>(logs) + weight * (load<f32>(first, VALUE) * load<f32>(second, VALUE)));
  }
}

/** Turns each log into `predicted · exp(log)`. A prediction that is absent, or under `least`, gives way to `standIn`. */
export function correct(logs: usize, rows: i32, predicted: usize, least: f64, standIn: f64): void {
  for (let row = 0; row < rows; row++) {
    const given = load<f64>(predicted + 8 * row);
    store<f64>(logs + 8 * row, (given >= least ? given : standIn) * Mathf.exp(<f32>load<f64>(logs + 8 * row)));
  }
}
