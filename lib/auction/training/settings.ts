import { UserError } from '../../base/errors.ts';
import { sum } from '../../base/numbers.ts';

/** Each is counted per request. */
export const METRICS = ['rpm', 'ctr', 'acr', 'cvr', 'gpm'] as const;
export type Metric = (typeof METRICS)[number];
export type Metrics = Record<Metric, number>;

export const METRIC_NAMES: Record<Metric, string> = {
  rpm: 'Revenue',
  ctr: 'Clicks',
  acr: 'Add-to-carts',
  cvr: 'Conversions',
  gpm: 'Sales',
};

export const eachMetric = <Value>(value: (metric: Metric) => Value): Record<Metric, Value> =>
  Object.fromEntries(METRICS.map((metric) => [metric, value(metric)])) as Record<Metric, Value>;

export type Form = 'exact' | 'paper';

export interface AuctionSettings {
  /** They add up to 1. */
  weights: Metrics;
  /** The share of its utility that an advertiser may lose. At 1 there is no limit. */
  tolerance: number;
  form: Form;
  seed: number;
  steps: number;
}

/** From text such as `rpm=0.5,gpm=0.5`. The weights are scaled to add up to 1. */
export function parseWeights(text: string): Metrics {
  const refuse = (fault: string) => new UserError('usage', `--weights: ${fault}. Write them as rpm=0.5,gpm=0.5.`);
  const given = new Map<string, number>();
  for (const part of text.toLowerCase().split(',')) {
    const [, metric = part.trim(), weight] = /^\s*(\w+)\s*=\s*(\d*\.?\d+)\s*$/.exec(part) ?? [];
    if (weight === undefined) throw refuse(`"${metric}" is not a metric with a weight of 0 or more`);
    if (!METRICS.includes(metric as Metric)) throw refuse(`"${metric}" is not one of ${METRICS.join(', ')}`);
    if (given.has(metric)) throw refuse(`${metric} is there twice`);
    given.set(metric, Number(weight));
  }
  const total = sum([...given.values()]);
  if (total === 0) throw refuse('they are all 0');
  return eachMetric((metric) => (given.get(metric) ?? 0) / total);
}

export const DEFAULT_AUCTION_SETTINGS: AuctionSettings = {
  weights: parseWeights('rpm=1'),
  tolerance: 0.1,
  form: 'exact',
  seed: 1,
  steps: 2000,
};
