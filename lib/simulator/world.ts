/** What all simulated advertisers share: the categories, what can be bought, and each day's conditions. */
import type { Day } from '../base/day.ts';
import { Dice } from './dice.ts';

/** Typical rates, and how much likelier than average a seller is to be swayed by a coupon, in log odds. */
export const CATEGORIES = [
  { name: 'apparel', ctr: 0.03, cpc: 0.35, cvr: 0.04, orderValue: 40, thrift: 1.5 },
  { name: 'beauty', ctr: 0.025, cpc: 0.5, cvr: 0.06, orderValue: 35, thrift: 0 },
  { name: 'electronics', ctr: 0.015, cpc: 0.7, cvr: 0.025, orderValue: 140, thrift: -2 },
  { name: 'grocery', ctr: 0.02, cpc: 0.3, cvr: 0.1, orderValue: 15, thrift: 2 },
  { name: 'home', ctr: 0.018, cpc: 0.45, cvr: 0.035, orderValue: 70, thrift: -1.5 },
  { name: 'toys', ctr: 0.028, cpc: 0.3, cvr: 0.05, orderValue: 25, thrift: 0.5 },
];
export type Category = (typeof CATEGORIES)[number];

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

/** Day 0 was a Thursday. */
const WEEKDAY_TRAFFIC = [1, 0.96, 0.92, 1.06, 1.04, 1.02, 1];

export interface Today {
  day: Day;
  date: string;
  /** Whether the change of behaviour has happened. */
  changed: boolean;
  /** Factors on volume and on prices, by category. */
  traffic: number[];
  prices: number[];
}

/** Each category has slow seasons of its own. After the change of behaviour, clicks cost a third more. */
export function conditions(seed: number, day: Day, changed: boolean): Pick<Today, 'traffic' | 'prices'> {
  const seasons = new Dice(seed);
  const wave = (): number => Math.exp(0.1 * Math.sin(day / seasons.between(6, 20) + 7 * seasons.uniform()));
  return {
    traffic: CATEGORIES.map(() => wave() * WEEKDAY_TRAFFIC[day % 7]),
    prices: CATEGORIES.map(() => wave() * (changed ? 1.33 : 1)),
  };
}
