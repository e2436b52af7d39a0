/** What a user can choose when training a mechanism. DDPG's own hyperparameters are in hyperparameters.ts. */
import { UserError } from '../../base/errors.ts';
import { sum } from '../../base/numbers.ts';

import type { PricingForm } from '../mechanism/deep-gsp.ts';
import { type AuctionMetrics, METRICS, type Metric, mapMetrics } from '../metrics.ts';

export interface AuctionSettings {
  /** The weight of each metric in the objective. They add up to 1. */
  weights: AuctionMetrics;
  /** The share of its utility that an advertiser may lose. At 1 there is no limit. */
  tolerance: number;
  form: PricingForm;
  seed: number;
  steps: number;
}

/** Parses text such as `rpm=0.5,gpm=0.5`, and scales the weights to add up to 1. */
export function parseWeights(text: string): AuctionMetrics {
  const usageError = (problem: string) =>
    new UserError('usage', `--weights: ${problem}. Write them as rpm=0.5,gpm=0.5.`);
  const given = new Map<string, number>();
  for (const part of text.toLowerCase().split(',')) {
    const [, metric = part.trim(), weight] = /^\s*(\w+)\s*=\s*(\d*\.?\d+)\s*$/.exec(part) ?? [];
    if (weight === undefined) throw usageError(`"${metric}" is not a metric with a weight of 0 or more`);
    if (!METRICS.includes(metric as Metric)) throw usageError(`"${metric}" is not one of ${METRICS.join(', ')}`);
    if (given.has(metric)) throw usageError(`${metric} is there twice`);
    given.set(metric, Number(weight));
  }
  const total = sum([...given.values()]);
  if (total === 0) throw usageError('they are all 0');
  return mapMetrics((metric) => (given.get(metric) ?? 0) / total);
}

export const DEFAULT_AUCTION_SETTINGS: AuctionSettings = {
  weights: parseWeights('rpm=1'),
  tolerance: 0.1,
  form: 'exact',
  seed: 1,
  steps: 2000,
};
