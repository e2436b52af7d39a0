/** Arithmetic on numbers and on lists of them. Unlike es-toolkit's functions, these accept typed arrays. */

export type Numbers = ArrayLike<number>;

/** The sum of the values, each times its weight if weights are given. True counts as 1. */
export function sum(values: ArrayLike<number | boolean>, weights?: Numbers): number {
  let total = 0;
  for (let index = 0; index < values.length; index++) total += +values[index] * (weights ? weights[index] : 1);
  return total;
}

/** The mean of an empty list is NaN. */
export const mean = (values: ArrayLike<number | boolean>): number => sum(values) / values.length;

/** Clamps a value to the range from −limit to limit. */
export const clampMagnitude = (value: number, limit: number): number =>
  Math.abs(value) > limit ? Math.sign(value) * limit : value;

const POWERS_OF_TEN = [1, 10, 100, 1e3, 1e4, 1e5, 1e6];

/** Rounds to a number of decimal places. Adding 0 turns −0 into 0. */
export function roundTo(value: number, places: number): number {
  const scale = POWERS_OF_TEN[places] ?? 10 ** places;
  return Math.round(value * scale) / scale + 0;
}

/** V8 stores an array that has ever held a fraction as unboxed doubles, and does the same for its copies. */
const ZEROS_TEMPLATE = Array.from({ length: 1024 }, () => 0.5).fill(0);

/**
 * A plain array of zeros. Hot code uses it for short lists, because a typed array takes several times longer to create.
 */
export const zeros = (count: number): number[] =>
  count <= ZEROS_TEMPLATE.length ? ZEROS_TEMPLATE.slice(0, count) : new Array(count).fill(0);

/**
 * Copies a list that came from another thread. V8 boxes the numbers in those, and a function that is given one then boxes
 * every other list that it is given.
 */
export function toUnboxed(values: number[]): number[] {
  const copy = zeros(values.length);
  for (let index = 0; index < values.length; index++) copy[index] = values[index];
  return copy;
}

/** Lists `count` consecutive integers, starting at `first`. */
export function indices(count: number, first: number = 0): number[] {
  const list: number[] = [];
  while (list.length < count) list.push(first + list.length);
  return list;
}
