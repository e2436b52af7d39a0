import { randomNormal } from 'd3-random';
import { type Random, seeded } from '../base/random.ts';

/** The draws of one thing on one day. Keyed like that, a coupon changes decisions and leaves everyone's luck alone. */
export class Dice {
  readonly uniform: Random;
  readonly normal: () => number;

  constructor(...keys: number[]) {
    this.uniform = seeded(...keys);
    this.normal = randomNormal.source(this.uniform)();
  }

  chance(probability: number): boolean {
    return this.uniform() < probability;
  }

  /** A whole number from `low` to `high`, both included. */
  between(low: number, high: number): number {
    return low + Math.floor(this.uniform() * (high - low + 1));
  }

  /** A log-normal factor whose median is 1. */
  factor(spread: number): number {
    return Math.exp(spread * this.normal());
  }

  pick<Item>(items: readonly Item[]): Item {
    return items[this.between(0, items.length - 1)];
  }

  /** An index, by shares that add up to 1. */
  weighted(shares: readonly number[]): number {
    let left = this.uniform();
    let index = 0;
    for (; index < shares.length - 1 && left >= shares[index]; index++) left -= shares[index];
    return index;
  }

  /** Poisson, and its normal limit for a large mean. d3's sampler would be built anew for each mean. */
  count(mean: number): number {
    if (mean > 20) return Math.max(0, Math.round(mean + Math.sqrt(mean) * this.normal()));
    const floor = Math.exp(-mean);
    let count = 0;
    for (let product = this.uniform(); product > floor; product *= this.uniform()) count++;
    return count;
  }
}
