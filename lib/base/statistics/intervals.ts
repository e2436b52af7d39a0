/** Point estimates with confidence intervals. */

/** A point estimate with its 95% confidence interval. */
export interface Estimate {
  value: number;
  low: number;
  high: number;
}

/** A standard normal variable lies within this distance of zero 95% of the time. */
const Z_95 = 1.96;

/** The normal-approximation (Wald) interval. */
export const normalInterval = (value: number, standardError: number): Estimate => ({
  value,
  low: value - Z_95 * standardError,
  high: value + Z_95 * standardError,
});
