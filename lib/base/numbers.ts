/** Small sums and picks over lists, for every part of the product. */

export type Numbers = ArrayLike<number>;

/** True counts as 1. */
export function sum(values: ArrayLike<number | boolean>, weights?: Numbers): number {
  let total = 0;
  for (let at = 0; at < values.length; at++) total += +values[at] * (weights ? weights[at] : 1);
  return total;
}

export function sumOf<Item>(items: Iterable<Item>, amount: (item: Item) => number): number {
  let total = 0;
  for (const item of items) total += amount(item);
  return total;
}

/** NaN for an empty list. */
export const mean = (values: ArrayLike<number | boolean>): number => sum(values) / values.length;

/** The value at each share of the way from the least to the greatest, rounding down. */
export function quantiles(values: Numbers, shares: number[]): number[] {
  const sorted = Float64Array.from(values).sort();
  return shares.map((share) => sorted[Math.floor(share * (sorted.length - 1))]);
}

/** Into the range from −limit to limit. */
export const clamp = (value: number, limit: number): number =>
  Math.abs(value) > limit ? Math.sign(value) * limit : value;

/** To so many decimal places, and never −0. */
export const rounded = (value: number, places: number): number => Math.round(value * 10 ** places) / 10 ** places + 0;

/** V8 keeps an array that has once held a fraction as unboxed doubles, and so its copies. */
const BLANK = Array.from({ length: 1024 }, () => 0.5).fill(0);

/** For short lists in hot code, which are several times quicker to make than typed arrays. */
export const zeros = (count: number): number[] =>
  count <= BLANK.length ? BLANK.slice(0, count) : new Array(count).fill(0);

export function indices(count: number, first: number = 0): number[] {
  const list: number[] = [];
  while (list.length < count) list.push(first + list.length);
  return list;
}

export function groupBy<Item, Key>(items: Iterable<Item>, keyOf: (item: Item) => Key): Map<Key, Item[]> {
  const groups = new Map<Key, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

/** The first of those with the highest worth. */
export const bestOf = <Item>(items: Item[], worth: (item: Item) => number): Item =>
  items.map((item) => ({ item, worth: worth(item) })).reduce((best, next) => (next.worth > best.worth ? next : best))
    .item;

/** At most `count` of the items, evenly spaced. */
export function thinned<Item>(items: Item[], count: number): Item[] {
  const step = items.length / Math.max(1, count);
  return step <= 1 ? items : Array.from({ length: Math.max(1, count) }, (_, at) => items[Math.floor(at * step)]);
}

/** The `most` texts with the highest amounts, highest first. Ties go by spelling, so the order given does not matter. */
export const highest = (amounts: Iterable<[string, number]>, most: number): string[] =>
  [...amounts]
    .sort(([a, first], [b, second]) => second - first || (a < b ? -1 : 1))
    .slice(0, most)
    .map(([text]) => text);

/** The `most` commonest texts, of those seen at least `fewest` times. */
export function commonest(texts: Iterable<string>, most: number, fewest: number = 1): string[] {
  const counts = new Map<string, number>();
  for (const text of texts) counts.set(text, (counts.get(text) ?? 0) + 1);
  return highest(
    [...counts].filter(([, count]) => count >= fewest),
    most,
  );
}

/** A figure with its 95% interval. */
export interface Estimate {
  value: number;
  low: number;
  high: number;
}

/** From a figure and its standard error. */
export const estimate = (value: number, error: number): Estimate => ({
  value,
  low: value - 1.96 * error,
  high: value + 1.96 * error,
});
