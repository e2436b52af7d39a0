/** What all simulated advertisers share: the categories, what can be bought, and each day's conditions. */
import type { Day } from '../../base/day.ts';
import { computeSeason, findEvent, type RetailEvent } from './calendar.ts';
import { Sampler } from './sampler.ts';

/** Each category's typical rates, how much likelier than average its sellers are to use a coupon, and its season. */
export const CATEGORIES = [
  { name: 'apparel', ctr: 0.03, cpc: 0.35, cvr: 0.04, orderValue: 40, couponLogOdds: 1.5, peakMonth: 10, swing: 0.12 },
  { name: 'beauty', ctr: 0.025, cpc: 0.5, cvr: 0.06, orderValue: 35, couponLogOdds: 0, peakMonth: 12, swing: 0.08 },
  {
    name: 'electronics',
    ctr: 0.015,
    cpc: 0.7,
    cvr: 0.025,
    orderValue: 140,
    couponLogOdds: -2,
    peakMonth: 12,
    swing: 0.15,
  },
  { name: 'grocery', ctr: 0.02, cpc: 0.3, cvr: 0.1, orderValue: 15, couponLogOdds: 2, peakMonth: 1, swing: 0.03 },
  { name: 'home', ctr: 0.018, cpc: 0.45, cvr: 0.035, orderValue: 70, couponLogOdds: -1.5, peakMonth: 5, swing: 0.2 },
  { name: 'toys', ctr: 0.028, cpc: 0.3, cvr: 0.05, orderValue: 25, couponLogOdds: 0.5, peakMonth: 12, swing: 0.35 },
];

/** An audience or a place on the site, as factors on a unit's own rates. */
export interface Inventory {
  id: string;
  volume: number;
  ctr: number;
  cpc: number;
  cvr: number;
  interest: number;
}

export const TAGS: Inventory[] = [
  { id: 'broad', volume: 1.6, ctr: 0.7, cpc: 0.85, cvr: 0.75, interest: 0.8 },
  { id: 'region', volume: 1.4, ctr: 0.8, cpc: 1, cvr: 0.9, interest: 0.9 },
  { id: 'trending', volume: 1, ctr: 1.45, cpc: 1.15, cvr: 0.75, interest: 0.9 },
  { id: 'keyword', volume: 0.9, ctr: 1.3, cpc: 1.25, cvr: 1.05, interest: 0.95 },
  { id: 'past-buyers', volume: 0.6, ctr: 1.1, cpc: 1.2, cvr: 1.6, interest: 0.9 },
  { id: 'in-market', volume: 0.8, ctr: 0.9, cpc: 1.1, cvr: 1.35, interest: 1.05 },
  { id: 'bargain-hunters', volume: 0.9, ctr: 1.05, cpc: 0.7, cvr: 0.8, interest: 0.85 },
  { id: 'long-tail', volume: 0.7, ctr: 0.85, cpc: 0.65, cvr: 0.9, interest: 0.95 },
  { id: 'browsers', volume: 1, ctr: 1, cpc: 1, cvr: 0.8, interest: 1.45 },
  { id: 'lookalike', volume: 1.1, ctr: 0.9, cpc: 1.05, cvr: 0.95, interest: 1.3 },
];

export const POSITIONS: Inventory[] = [
  { id: 'home', volume: 1.5, ctr: 0.8, cpc: 1.1, cvr: 0.8, interest: 1 },
  { id: 'search', volume: 1, ctr: 1.35, cpc: 1.2, cvr: 1.1, interest: 0.9 },
  { id: 'product-page', volume: 0.9, ctr: 1, cpc: 1, cvr: 1, interest: 1.35 },
  { id: 'basket', volume: 0.6, ctr: 0.9, cpc: 1.1, cvr: 1.4, interest: 0.9 },
  { id: 'after-purchase', volume: 0.8, ctr: 0.9, cpc: 0.7, cvr: 0.8, interest: 0.9 },
];

/** Factors on traffic from Thursday to Wednesday, since day 0 was a Thursday. */
const WEEKDAY_TRAFFIC = [1, 0.96, 0.92, 1.06, 1.04, 1.02, 1];

const PRICE_FACTOR_AFTER_DRIFT = 1.33;
/** Campaigns for a shopping event start this many days before it. */
const EVENT_LEAD_DAYS = 7;

export interface Conditions {
  day: Day;
  date: string;
  /** Whether the concept drift that `changeOn` schedules has happened. */
  hasDrifted: boolean;
  /** Factors on volume and on prices, by category. */
  traffic: number[];
  prices: number[];
  /** The factors that advertisers expect of the date, and so allow for when they judge their results. */
  seasonalTraffic: number[];
  seasonalPrices: number;
  /** The shopping event whose campaigns start today. */
  comingEvent: RetailEvent | undefined;
}

/** Each category's traffic and prices follow slow sine waves, whose periods and phases depend only on the seed. */
export function computeConditions(
  seed: number,
  day: Day,
  hasDrifted: boolean,
): Omit<Conditions, 'day' | 'date' | 'hasDrifted'> {
  const sampler = new Sampler(seed);
  const drawWave = (): number => Math.exp(0.1 * Math.sin(day / sampler.integer(6, 20) + 7 * sampler.uniform()));
  const event = findEvent(day);
  const coming = findEvent(day + EVENT_LEAD_DAYS);
  return {
    traffic: CATEGORIES.map(() => drawWave() * WEEKDAY_TRAFFIC[day % 7]),
    prices: CATEGORIES.map(() => drawWave() * (hasDrifted ? PRICE_FACTOR_AFTER_DRIFT : 1)),
    seasonalTraffic: CATEGORIES.map((category) => computeSeason(day, category) * (event?.traffic ?? 1)),
    seasonalPrices: event?.prices ?? 1,
    comingEvent: coming?.first === day + EVENT_LEAD_DAYS && coming.traffic > 1 ? coming : undefined,
  };
}
