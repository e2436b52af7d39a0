/** The normal confidence interval of a sample's mean. */

import { mean } from '../numbers.ts';
import { type Estimate, normalInterval } from './intervals.ts';

export function meanWithInterval(values: number[]): Estimate {
  const average = mean(values);
  const variance = mean(values.map((value) => (value - average) ** 2));
  return normalInterval(average, Math.sqrt(variance / values.length));
}
