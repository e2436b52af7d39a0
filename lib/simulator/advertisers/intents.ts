/** What simulated advertisers want, after the survey and the clusters of the DSPN paper (sections 3.1 and 5.4). */
import { INDICATOR_DEFINITIONS, type Indicator, type Measure } from '../../churn/features/indicators.ts';
import type { Sampler } from './sampler.ts';

export const GOALS = ['reach', 'traffic', 'return', 'price', 'interest'] as const;
export type Goal = (typeof GOALS)[number];

/** The share of each of GOALS in what one advertiser wants. */
export type Intent = number[];

export type Results = Record<Measure, number>;

/** The indicators that each goal watches. A positive weight means that more is better. */
export const GOAL_WEIGHTS: Record<Goal, Partial<Record<Indicator, number>>> = {
  reach: { impressions: 0.9, cpm: -0.1 },
  traffic: { ctr: 0.6, clicks: 0.4 },
  return: { roi: 0.5, cvr: 0.35, revenue: 0.15 },
  price: { cpc: -1, cpm: -0.2 },
  interest: { cart_rate: 0.45, favorite_rate: 0.35, carts: 0.2 },
};
const WEIGHT_ENTRIES = GOALS.map((goal) => Object.entries(GOAL_WEIGHTS[goal]) as [Indicator, number][]);

/** Added to both sides of a ratio, since nobody reads much into a change of half a sale a day. */
const SMOOTHING = 0.5;

/** The log ratio of an indicator to its usual value. For a rate, the numerators are compared at today's denominator. */
function computeLogChange(indicator: Indicator, now: Results, usual: Results): number {
  const [numerator, denominator] = INDICATOR_DEFINITIONS[indicator] as readonly Measure[];
  const expected = denominator ? (usual[numerator] * now[denominator]) / usual[denominator] : usual[numerator];
  return Math.log((now[numerator] + SMOOTHING) / (expected + SMOOTHING));
}

/** How much better `now` is than `usual` in this advertiser's eyes, as a weighted log ratio. */
export function computeSatisfaction(intent: Intent, now: Results, usual: Results): number {
  let total = 0;
  for (let goal = 0; goal < GOALS.length; goal++) {
    if (intent[goal] === 0) continue;
    for (const [indicator, weight] of WEIGHT_ENTRIES[goal])
      total += intent[goal] * weight * computeLogChange(indicator, now, usual);
  }
  return total;
}

/** Draws one main goal and two lesser ones, any of which may coincide. */
export function drawIntent(sampler: Sampler): Intent {
  const intent = GOALS.map(() => 0);
  const main = 0.55 + 0.35 * sampler.uniform();
  for (const share of [main, (1 - main) * 0.7, (1 - main) * 0.3]) intent[sampler.integer(0, GOALS.length - 1)] += share;
  return intent;
}
