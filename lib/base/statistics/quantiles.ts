/** Sample quantiles. */
import type { Numbers } from '../numbers.ts';

/** The quantile at each share from 0 to 1. It does not interpolate, and so matches NumPy's method "lower". */
export function quantiles(values: Numbers, shares: number[]): number[] {
  const sorted = new Float64Array(values).sort();
  return shares.map((share) => sorted[Math.floor(share * (sorted.length - 1))]);
}

/** The median, or NaN if there are no values. A typed array sorts many times faster than a comparator does. */
export function median(values: Numbers): number {
  const sorted = new Float64Array(values).sort();
  return (sorted[(sorted.length - 1) >> 1] + sorted[sorted.length >> 1]) / 2;
}
