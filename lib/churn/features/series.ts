/** Means and transforms for a series of daily values. A series is indexed by days ago, so the newest day comes first. */

/** Keeps a denominator above zero. */
export const TINY = 1e-9;

/** An exponential mean stops at the first day whose weight is this small. */
const NEGLIGIBLE_WEIGHT = 1e-3;

/** The mean of the values from `from` days ago up to, but not including, `until` days ago. It is 0 if there are none. */
export function meanOver(values: number[], from: number, until: number): number {
  let sum = 0;
  const end = Math.min(until, values.length);
  for (let ago = from; ago < end; ago++) sum += values[ago];
  return end > from ? sum / (end - from) : 0;
}

/** An exponentially weighted mean, in which each day weighs `decay` times as much as the day after it. */
export function exponentialMean(values: number[], decay: number, days: number = values.length): number {
  let sum = 0;
  let totalWeight = 0;
  let weight = 1;
  for (let ago = 0; ago < Math.min(days, values.length) && weight > NEGLIGIBLE_WEIGHT; ago++) {
    sum += weight * values[ago];
    totalWeight += weight;
    weight *= decay;
  }
  return sum / totalWeight;
}

/** The number of days from the first with spend on. */
export function countAge(costs: number[]): number {
  let age = costs.length;
  while (age > 0 && !(costs[age - 1] > 0)) age--;
  return age;
}

/** A symmetric relative change, from −1 for a fall to nothing, to 1 for a rise from nothing. */
export const relativeChange = (now: number, before: number): number =>
  (now - before) / (Math.abs(now) + Math.abs(before) + TINY);

/** log(1 + value), or 0 for a negative value. `Math.log1p` rounds differently, and would change saved models' scores. */
export const log1p = (value: number): number => (value > 0 ? Math.log(1 + value) : 0);
