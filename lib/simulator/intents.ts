/** What simulated advertisers want, after the survey and the clusters of the DSPN paper (sections 3.1 and 5.4). */
import { DEFINITIONS, type Indicator, type Measure } from '../churn/features/indicators.ts';
import type { Dice } from './dice.ts';

export const KINDS = ['reach', 'traffic', 'return', 'price', 'interest'] as const;
export type Kind = (typeof KINDS)[number];

/** The share of each of KINDS in what one advertiser wants. */
export type Intent = number[];

export type Results = Record<Measure, number>;

/** The indicators that each kind watches. A positive weight means that more of it pleases. */
export const CARES: Record<Kind, Partial<Record<Indicator, number>>> = {
  reach: { impressions: 0.9, cpm: -0.1 },
  traffic: { ctr: 0.6, clicks: 0.4 },
  return: { roi: 0.5, cvr: 0.35, revenue: 0.15 },
  price: { cpc: -1, cpm: -0.2 },
  interest: { cart_rate: 0.45, favorite_rate: 0.35, carts: 0.2 },
};
const TERMS = KINDS.map((kind) => Object.entries(CARES[kind]) as [Indicator, number][]);

/** Nobody reads much into a change of half a sale a day. */
const NOTICEABLE = 0.5;

function logChange(indicator: Indicator, now: Results, usual: Results): number {
  const [top, bottom] = DEFINITIONS[indicator] as readonly Measure[];
  const expected = bottom ? (usual[top] * now[bottom]) / usual[bottom] : usual[top];
  return Math.log((now[top] + NOTICEABLE) / (expected + NOTICEABLE));
}

/** How much better `now` is than `usual` in this advertiser's eyes, as a weighted log ratio. */
export function pleasure(intent: Intent, now: Results, usual: Results): number {
  let total = 0;
  for (let kind = 0; kind < KINDS.length; kind++) {
    if (intent[kind] === 0) continue;
    for (const [indicator, weight] of TERMS[kind]) total += intent[kind] * weight * logChange(indicator, now, usual);
  }
  return total;
}

/** One main aim, with two lesser ones that may be the same again. */
export function drawIntent(dice: Dice): Intent {
  const intent = KINDS.map(() => 0);
  const main = 0.55 + 0.35 * dice.uniform();
  for (const share of [main, (1 - main) * 0.7, (1 - main) * 0.3]) intent[dice.between(0, KINDS.length - 1)] += share;
  return intent;
}
