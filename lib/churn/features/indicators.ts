/** The paper's 15 performance indicators, and a window's daily results from which they come. */
import { clamp, zeros } from '../../base/numbers.ts';
import { REPORT, REPORT_WIDTH } from '../windows/history.ts';
import { agoOf, firstRowFrom } from '../windows/timeline.ts';
import type { Window } from '../windows/windows.ts';

/** In the order of a report row. */
export const MEASURES = ['impressions', 'clicks', 'cost', 'conversions', 'revenue', 'carts', 'favorites'] as const;
export type Measure = (typeof MEASURES)[number];

/** Each indicator is a measure, or one measure over another. */
export const DEFINITIONS = {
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
} as const satisfies Record<string, readonly [Measure, Measure?]>;
export type Indicator = keyof typeof DEFINITIONS;
export const INDICATORS = Object.keys(DEFINITIONS) as Indicator[];

/** Each indicator's name, and what an advertiser who weighs it is after. */
export const WORDS: Record<Indicator, [name: string, aim: string]> = {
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
  cpm: ['cost per thousand impressions', 'price'],
  cpa: ['cost per conversion', 'return'],
  roi: ['return on spend', 'return'],
  cart_rate: ['add-to-cart rate', 'interest'],
  favorite_rate: ['favorite rate', 'interest'],
};

/** Prices are the indicators that anybody would rather see fall. */
export const isPrice = (indicator: Indicator): boolean => indicator.startsWith('cp');

/** The indicators and a constant 1, whose weight is the intent's bias. */
export const INTENT_WIDTH = INDICATORS.length + 1;

const WIDTH = MEASURES.length;
const [COST, CONVERSIONS, REVENUE] = [
  MEASURES.indexOf('cost'),
  MEASURES.indexOf('conversions'),
  MEASURES.indexOf('revenue'),
];
const TERMS = INDICATORS.map((indicator) => {
  const [top, bottom] = DEFINITIONS[indicator] as readonly Measure[];
  return { top: MEASURES.indexOf(top), bottom: MEASURES.indexOf(bottom) };
});

export interface Results {
  /** By `ago`, over the whole timeline. */
  costs: number[];
  /** The window's days, [ago, measure]. */
  days: number[];
  /** Each measure on a usual day with spend. */
  usual: number[];
}

/**
 * How much a day counts in what is usual, by `ago`. Old days fade, and the latest count for little because they are
 * what is being judged. They count for something, so a new unit has a usual too.
 */
const USUAL_WEIGHTS = Float64Array.from(
  { length: 2 ** 12 },
  (_, ago) => Math.min(1, (ago + 1) / 10) ** 2 * 0.97 ** ago,
);

/** Without a branch, which sparse measures would mispredict. */
const positive = (value: number): number => (value + Math.abs(value)) / 2;

export function resultsOf({ units, timeline }: Window, windowDays: number): Results {
  const costs = zeros(timeline.days.length);
  const days = zeros(windowDays * WIDTH);
  const usual = zeros(WIDTH);
  for (const unit of units) {
    const { reports } = unit;
    const end = firstRowFrom(unit, timeline.asOf + 1);
    for (let row = firstRowFrom(unit, timeline.from); row < end; row += REPORT_WIDTH) {
      const ago = agoOf(reports, row, timeline);
      if (ago < 0) continue;
      costs[ago] += reports[row + REPORT.cost];
      const weight = USUAL_WEIGHTS[ago];
      for (let measure = 0; measure < WIDTH; measure++) {
        // A refund can make a day negative, which no ratio can use.
        const value = positive(reports[row + REPORT.impressions + measure]);
        usual[measure] += weight * value;
        if (ago < windowDays) days[ago * WIDTH + measure] += value;
      }
    }
  }
  let activeDays = 0;
  for (let ago = 0; ago < costs.length; ago++) if (costs[ago] > 0) activeDays += USUAL_WEIGHTS[ago];
  for (let measure = 0; measure < WIDTH; measure++) usual[measure] /= activeDays;
  return { costs, days, usual };
}

/**
 * Writes the log of each indicator over its usual level, for each day with spend. The last day goes to `last`, and each
 * earlier one `stride` before. A rate compares the rarer of its two measures with what the other one would usually
 * bring, and both sides are padded by about one event, so a day with one sale in place of none is not taken for a
 * boom. What the unit has never had is left at 0.
 */
export function writeLogRatios(out: Float32Array, last: number, stride: number, { costs, days, usual }: Results): void {
  const count = Math.min(costs.length, days.length / WIDTH);
  for (let indicator = 0; indicator < TERMS.length; indicator++) {
    const { top, bottom } = TERMS[indicator];
    const sign = top === COST && bottom >= 0 ? -1 : 1;
    const counted = sign < 0 ? bottom : top;
    const given = sign < 0 ? top : bottom;
    if (usual[counted] === 0 || (given >= 0 && usual[given] === 0)) continue;
    const order = counted === REVENUE && usual[CONVERSIONS] > 0 ? usual[REVENUE] / usual[CONVERSIONS] : 0;
    const padding = 0.05 * usual[counted] + (counted === COST || counted === REVENUE ? order : 1);
    const rate = given < 0 ? usual[counted] : usual[counted] / usual[given];
    for (let ago = 0; ago < count; ago++) {
      if (!(costs[ago] > 0)) continue;
      const expected = given < 0 ? rate : rate * days[ago * WIDTH + given];
      const ratio = Math.log((days[ago * WIDTH + counted] + padding) / (expected + padding));
      out[last - ago * stride + indicator] = clamp(sign * ratio, 3);
    }
  }
}

/** An indicator's plain value, for the measures that start at `first`. */
export function indicatorValue(indicator: number, measures: number[], first: number = 0): number {
  const { top, bottom } = TERMS[indicator];
  if (bottom < 0) return measures[first + top];
  const per = INDICATORS[indicator] === 'cpm' ? 1000 : 1;
  return measures[first + bottom] > 0 ? (per * measures[first + top]) / measures[first + bottom] : 0;
}
