/** Sample covariance and variance, with Bessel's correction. */
import { mean, sum } from '../numbers.ts';

export function sampleCovariance(first: number[], second: number[]): number {
  const firstMean = mean(first);
  const secondMean = mean(second);
  return sum(first.map((value, row) => (value - firstMean) * (second[row] - secondMean))) / (first.length - 1);
}

export const sampleVariance = (values: number[]): number => sampleCovariance(values, values);
