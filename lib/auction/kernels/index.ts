/**
 * The loops over the rows of a feature table (see ../mechanism/feature-table.ts). They are in AssemblyScript, which
 * runs them three times as fast as JavaScript. A cell is two floats: its input number and its value. `cells` is the
 * address at which a column starts, and `stride` is the size of a row in bytes.
 */

const CELL_BYTES = 8;
const VALUE_OFFSET = 4;
const MAX_Z_SCORE: f32 = 4;

export function allocate(bytes: usize): usize {
  return heap.alloc(bytes);
}

function loadInput(cell: usize): i32 {
  // Adding 2^23 leaves a small whole number in a float's low bits, with none of a conversion's range checks.
  return reinterpret<i32>(load<f32>(cell) + 8388608) & 0x7fffff;
}

/** Writes each number's bin, and its z-score in the next column. If there is a floor, the z-score is of the logarithm. */
// biome-ignore format: one array a line
export function encodeNumbers(
  cells: usize, stride: usize, firstInput: i32,
  numbers: usize, rows: i32,
  edges: usize, edgeCount: i32,
  floor: f64, centre: f64, spread: f64,
): void {
  const scale = 1 / spread;
  for (const end = numbers + 8 * rows; numbers < end; numbers += 8, cells += stride) {
    const number = load<f64>(numbers);
    let level = <i32>!F64.isNaN(number);
    for (let edge = 0; edge < edgeCount; edge++) level += <i32>(number >= load<f64>(edges + 8 * edge));
    const scaled: f64 = F64.isNaN(floor) ? number : Mathf.log(<f32>(number > 0 ? number + floor : floor));
    let score = level ? <f32>((scaled - centre) * scale) : 0;
    if (abs(score) > MAX_Z_SCORE) score = copysign(MAX_Z_SCORE, score);
    store<f32>(cells, <f32>(firstInput + level));
    store<f32>(cells + CELL_BYTES, score, VALUE_OFFSET);
  }
}

/** Copies the first cells of some neighbouring columns into the rows below. */
export function repeatCells(cells: usize, stride: usize, columns: i32, rows: i32): void {
  for (const end = cells + CELL_BYTES * columns; cells < end; cells += CELL_BYTES) {
    const cell = load<u64>(cells);
    for (let row = 1; row < rows; row++) store<u64>(cells + <usize>row * stride, cell);
  }
}

/** Adds `weight · value · value` for two columns. Their inputs find the weight, at `first · width + second − base`. */
// biome-ignore format: one array a line
export function addEffect(
  logFactors: usize, rows: i32,
  first: usize, second: usize, stride: usize,
  weights: usize, width: i32, base: i32,
): void {
  for (const end = logFactors + 8 * rows; logFactors < end; logFactors += 8, first += stride, second += stride) {
    const weight = load<f64>(weights + 8 * (loadInput(first) * width + loadInput(second) - base));
    store<f64>(logFactors, load<f64>(logFactors) + weight * (load<f32>(first, VALUE_OFFSET) * load<f32>(second, VALUE_OFFSET)));
  }
}

/** Replaces each log by `predicted · exp(log)`. A prediction that is missing or under `minimum` counts as `fallback`. */
export function correct(logFactors: usize, rows: i32, predicted: usize, minimum: f64, fallback: f64): void {
  for (let row = 0; row < rows; row++) {
    const prediction = load<f64>(predicted + 8 * row);
    store<f64>(
      logFactors + 8 * row,
      (prediction >= minimum ? prediction : fallback) * Mathf.exp(<f32>load<f64>(logFactors + 8 * row)),
    );
  }
}
