type Numbers = number[] | Float32Array | Float64Array;

export function sum(values: Numbers): number {
  let total = 0;
  for (const value of values) total += value;
  return total;
}

export const mean = (values: Numbers): number => sum(values) / values.length;

/** Into the range from −limit to limit. */
export const clamp = (value: number, limit: number): number => Math.max(-limit, Math.min(limit, value));

export function quantiles(values: Numbers, shares: number[]): number[] {
  const sorted = Float64Array.from(values).sort();
  return shares.map((share) => sorted[Math.floor(share * (sorted.length - 1))]);
}

/** At most `count` of the items, evenly spaced. */
export function thinned<Item>(items: Item[], count: number): Item[] {
  const step = items.length / Math.max(1, count);
  return step <= 1 ? items : Array.from({ length: Math.max(1, count) }, (_, at) => items[Math.floor(at * step)]);
}

/** A typed array costs more to make than a small auction does to run. With −0, V8 stores a plain one as doubles. */
export const zeros = (count: number): number[] => new Array(count).fill(-0);

export function indices(count: number, first: number = 0): number[] {
  const list: number[] = [];
  while (list.length < count) list.push(first + list.length);
  return list;
}

export const bestOf = <Item>(items: Item[], worth: (item: Item) => number): Item =>
  items.map((item) => ({ item, worth: worth(item) })).reduce((best, next) => (next.worth > best.worth ? next : best))
    .item;

/** A figure with its 95% interval. */
export interface Estimate {
  value: number;
  low: number;
  high: number;
}

export const estimate = (value: number, error: number): Estimate => ({
  value,
  low: value - 1.96 * error,
  high: value + 1.96 * error,
});

export function meanWithInterval(values: Numbers): Estimate {
  const centre = mean(values);
  return estimate(centre, Math.sqrt(mean(values.map((value) => (value - centre) ** 2)) / values.length));
}
