/** Sample quantiles. */
import type { Numbers } from '../numbers.ts';

/** The quantile at each share from 0 to 1. It does not interpolate, and so matches NumPy's method "lower". */
export function quantiles(values: Numbers, shares: number[]): number[] {
  const sorted = Float64Array.from(values).sort();
  return shares.map((share) => sorted[Math.floor(share * (sorted.length - 1))]);
}
