/** What a user can choose when training a mechanism. DDPG's own hyperparameters are in hyperparameters.ts. */
import { UserError } from '../../base/errors.ts';
import { sum } from '../../base/numbers.ts';

import type { PricingForm } from '../mechanism/deep-gsp.ts';
import { type AuctionMetrics, METRICS, type Metric, mapMetrics } from '../metrics.ts';

export interface AuctionSettings {
  /** The weight of each metric in the objective. They add up to 1. */
  weights: AuctionMetrics;
  /** The metrics that may not fall below the benchmark. */
  protect: Metric[];
  /** The share of their total utility that advertisers may lose. At 1 there is no limit. */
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

/** Parses text such as `cvr,gpm`. */
export function parseProtected(text: string): Metric[] {
  const names = text
    .toLowerCase()
    .split(',')
    .map((name) => name.trim());
  const unknown = names.find((name) => !METRICS.includes(name as Metric));
  if (unknown === undefined) return METRICS.filter((metric) => names.includes(metric));
  throw new UserError('usage', `--protect: "${unknown}" is not one of ${METRICS.join(', ')}. Write them as cvr,gpm.`);
}

/** The default objective is revenue, without losing conversions or sales. */
export const DEFAULT_AUCTION_SETTINGS: AuctionSettings = {
  weights: parseWeights('rpm=1'),
  protect: ['cvr', 'gpm'],
  tolerance: 0.1,
  form: 'exact',
  seed: 1,
  steps: 2000,
};

/** Release 0.1.0 saved no `protect`. */
export type SavedSettings = Omit<AuctionSettings, 'protect'> & Partial<AuctionSettings>;

/** Revenue alone was that release's default, so it becomes today's default. Other weights were chosen, and stay exact. */
export function restoreSettings(saved: SavedSettings = DEFAULT_AUCTION_SETTINGS): AuctionSettings {
  return { protect: saved.weights.rpm === 1 ? DEFAULT_AUCTION_SETTINGS.protect : [], ...saved };
}

/** The objective stays until an operator gives another. Weights that are given mean exactly those weights, with no floors. */
export function mergeSettings(last: AuctionSettings, given: Partial<AuctionSettings>): AuctionSettings {
  return { ...DEFAULT_AUCTION_SETTINGS, weights: last.weights, protect: given.weights ? [] : last.protect, ...given };
}

const HOLD_OUT_ONE_IN = 4;
/** The held-out set is capped, so that a long buffer does not keep the newest feedback out of training. */
const MAX_HELD_OUT = 20_000;

/** The number of the newest logs that training leaves for the gate. */
export const countHeldOut = (logs: number): number => Math.min(MAX_HELD_OUT, Math.floor(logs / HOLD_OUT_ONE_IN));
