/** Seeded random draws from the distributions that the marketplace needs. */
import { randomNormal } from 'd3-random';
import { type Random, seededRandom } from '../../base/random.ts';

/** Above this mean, a Poisson draw uses the normal approximation. */
const MAX_EXACT_POISSON_MEAN = 20;

/**
 * Each advertiser and unit has its own sampler for each day (common random numbers). A coupon therefore changes
 * decisions without changing anyone's other draws.
 */
export class Sampler {
  readonly uniform: Random;
  readonly normal: () => number;

  constructor(...keys: number[]) {
    this.uniform = seededRandom(...keys);
    this.normal = randomNormal.source(this.uniform)();
  }

  chance(probability: number): boolean {
    return this.uniform() < probability;
  }

  /** A whole number from `low` to `high`, both included. */
  integer(low: number, high: number): number {
    return low + Math.floor(this.uniform() * (high - low + 1));
  }

  /** A log-normal factor whose median is 1. */
  logNormal(sigma: number): number {
    return Math.exp(sigma * this.normal());
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.integer(0, items.length - 1)];
  }

  /** Draws an index, with probabilities that add up to 1. */
  categorical(shares: readonly number[]): number {
    let left = this.uniform();
    let index = 0;
    for (; index < shares.length - 1 && left >= shares[index]; index++) left -= shares[index];
    return index;
  }

  /** Uses Knuth's method, since d3's sampler would have to be built anew for each mean. */
  poisson(mean: number): number {
    if (mean > MAX_EXACT_POISSON_MEAN) return Math.max(0, Math.round(mean + Math.sqrt(mean) * this.normal()));
    const threshold = Math.exp(-mean);
    let count = 0;
    for (let product = this.uniform(); product > threshold; product *= this.uniform()) count++;
    return count;
  }
}
