/** The 15 performance indicators of the DSPN paper: their definitions and their names. */

/** The columns of a report that the indicators are made from. */
export const MEASURES = ['impressions', 'clicks', 'cost', 'conversions', 'revenue', 'carts', 'favorites'] as const;
export type Measure = (typeof MEASURES)[number];

const DEFINITIONS = {
  impressions: ['impressions'],
  clicks: ['clicks'],
  cost: ['cost'],
  conversions: ['conversions'],
  revenue: ['revenue'],
  carts: ['carts'],
  favorites: ['favorites'],
  ctr: ['clicks', 'impressions'],
  cvr: ['conversions', 'clicks'],
  cpc: ['cost', 'clicks'],
  cpm: ['cost', 'impressions'],
  cpa: ['cost', 'conversions'],
  roi: ['revenue', 'cost'],
  cart_rate: ['carts', 'clicks'],
  favorite_rate: ['favorites', 'clicks'],
} as const;
export type Indicator = keyof typeof DEFINITIONS;

/** Each indicator is a measure, or one measure over another. */
export const INDICATOR_DEFINITIONS: Record<Indicator, readonly [numerator: Measure, denominator?: Measure]> =
  DEFINITIONS;

/** The indicators in the order of the network's columns, which saved models depend on. */
export const INDICATORS = Object.keys(DEFINITIONS) as Indicator[];
export const COST_COLUMN = INDICATORS.indexOf('cost');

/** An intent has a weight for each indicator, and a bias. */
export const INTENT_WIDTH = INDICATORS.length + 1;

/** Each indicator's name in a sentence, and the aim of an advertiser who weighs it heavily. */
export const INDICATOR_LABELS: Record<Indicator, [name: string, aim: string]> = {
  impressions: ['impressions', 'reach'],
  clicks: ['clicks', 'traffic'],
  cost: ['spend', 'spend'],
  conversions: ['conversions', 'sales'],
  revenue: ['revenue', 'sales'],
  carts: ['add-to-carts', 'interest'],
  favorites: ['favorites', 'interest'],
  ctr: ['click rate', 'traffic'],
  cvr: ['conversion rate', 'return'],
  cpc: ['cost per click', 'price'],
  cpm: ['cost per thousand impressions', 'reach'],
  cpa: ['cost per conversion', 'return'],
  roi: ['return on spend', 'return'],
  cart_rate: ['add-to-cart rate', 'interest'],
  favorite_rate: ['favorite rate', 'interest'],
};

/** Prices are the indicators that every advertiser would rather see fall. */
export const isPrice = (indicator: Indicator): boolean =>
  indicator === 'cpc' || indicator === 'cpm' || indicator === 'cpa';

/** Each indicator's numerator and denominator as indexes into MEASURES. Without a denominator, that index is −1. */
export const INDICATOR_TERMS = INDICATORS.map((indicator) => {
  const [numerator, denominator] = INDICATOR_DEFINITIONS[indicator];
  return { numerator: MEASURES.indexOf(numerator), denominator: denominator ? MEASURES.indexOf(denominator) : -1 };
});

/** The value of the indicator in `column`, from the measures that start at `offset`. A rate of nothing is 0. */
export function indicatorValue(column: number, measures: number[], offset: number = 0): number {
  const { numerator, denominator } = INDICATOR_TERMS[column];
  if (denominator < 0) return measures[offset + numerator];
  const per = INDICATORS[column] === 'cpm' ? 1000 : 1;
  const divisor = measures[offset + denominator];
  return divisor > 0 ? (per * measures[offset + numerator]) / divisor : 0;
}
