/** A simulated ad unit, and the results that the market gives it. */
import type { Report } from '../../schemas/generated.ts';
import type { Day } from '../base/day.ts';
import { MEASURES } from '../churn/features/indicators.ts';
import type { Dice } from './dice.ts';
import type { Results } from './intents.ts';
import type { Inventory } from './world.ts';

/** A tag with its bid, or a position with its premium rate. */
export interface Holding {
  inventory: Inventory;
  value: number;
}

export const DRIVERS = ['volume', 'ctr', 'cpc', 'cvr', 'interest'] as const;
export type Rates = Record<(typeof DRIVERS)[number], number>;

export interface Unit {
  number: number;
  id: string;
  name: string;
  born: Day;
  plannedEnd: Day | null;
  orderValue: number;
  /** Sales a day that come without ads. */
  organicSales: number;
  /** Its rates in ordinary times, and how far from them it is now, in logs. */
  base: Rates;
  luck: Rates;
  tags: Holding[];
  positions: Holding[];
  budget: number;
  /** Daily results as the advertiser remembers them, with revenue counted in typical orders. */
  recent: Results;
  usual: Results;
  mood: number;
  /** `fading` cuts the budget day by day until nothing is left. */
  state: 'running' | 'resting' | 'fading' | 'gone';
  resumesOn: Day;
  /** Final reports that wait for their late conversions. */
  restatements: { due: Day; report: Report }[];
}

export const steadyLuck = (): Rates => ({ volume: 0, ctr: 0, cpc: 0, cvr: 0, interest: 0 });

export const toCents = (amount: number): number => Math.round(amount * 100) / 100;

/** Luck drifts back to ordinary over weeks. Now and then it jumps, mostly for the worse: a rival, a bad review. */
export function drift(luck: Rates, dice: Dice, jumpsADay: number): void {
  for (const driver of DRIVERS) luck[driver] = 0.97 * luck[driver] + 0.1 * (dice.uniform() - 0.5);
  if (!dice.chance(jumpsADay)) return;
  const driver = dice.pick(DRIVERS);
  const worse = dice.chance(0.7);
  luck[driver] += (0.35 + 0.65 * dice.uniform()) * (worse === (driver === 'cpc') ? 1 : -1);
}

/** The rates that these holdings buy. Paying over the going price wins more impressions, at dearer clicks. */
function blend(holdings: Holding[], goingPrice: number): Rates {
  const rates = steadyLuck();
  for (const { inventory, value } of holdings) {
    const keenness = Math.sqrt(value / (goingPrice * inventory.cpc));
    const volume = inventory.volume * keenness;
    rates.volume += volume;
    rates.ctr += volume * inventory.ctr;
    rates.cpc += volume * inventory.cpc * keenness;
    rates.cvr += volume * inventory.cvr;
    rates.interest += volume * inventory.interest;
  }
  const { volume, ctr, cpc, cvr, interest } = rates;
  // Audiences overlap, so each further one adds less.
  const reach = volume / holdings.length ** 0.75;
  return { volume: reach, ctr: ctr / volume, cpc: cpc / volume, cvr: cvr / volume, interest: interest / volume };
}

/** The going bid for a tag, or premium for a position, before the inventory's own factor. */
export const goingPrice = (unit: Unit, target: 'tag' | 'position'): number =>
  target === 'tag' ? 1.3 * unit.base.cpc : 1.5;

/** Today's rates, given the luck that the unit shares with the rest of its shop. */
export function currentRates(unit: Unit, shopLuck: Rates): Rates {
  const rates = blend(unit.tags, goingPrice(unit, 'tag'));
  const placed = blend(unit.positions, goingPrice(unit, 'position'));
  for (const driver of DRIVERS) {
    rates[driver] *= unit.base[driver] * Math.sqrt(placed[driver]) * Math.exp(unit.luck[driver] + shopLuck[driver]);
  }
  return rates;
}

/** A day's mean results at these rates, with revenue counted in typical orders. */
export function expectedResults({ volume, ctr, cpc, cvr, interest }: Rates): Results {
  const clicks = volume * ctr;
  const [conversions, carts] = [clicks * cvr, clicks * interest];
  return {
    impressions: volume,
    clicks,
    cost: clicks * cpc,
    conversions,
    revenue: conversions,
    carts,
    favorites: carts * 0.6,
  };
}

/** What happens in the share of a day that the unit runs. Pacing keeps the cost within the budget. */
export function deliver(unit: Unit, rates: Rates, share: number, dice: Dice): Results {
  const cpc = rates.cpc * dice.factor(0.06);
  const volume = Math.min(rates.volume * dice.factor(0.15), unit.budget / (cpc * rates.ctr));
  const impressions = dice.count(volume * share);
  const clicks = dice.count(impressions * rates.ctr);
  const conversions = dice.count(clicks * rates.cvr);
  return {
    impressions,
    clicks,
    cost: toCents(Math.min(clicks * cpc, unit.budget)),
    conversions,
    revenue: conversions && conversions * dice.factor(0.4 / Math.sqrt(conversions)),
    carts: dice.count(clicks * rates.interest),
    favorites: dice.count(clicks * rates.interest * 0.6),
  };
}

/** "Recent" is about the last four days, and "usual" the last month. */
export function remember({ recent, usual }: Unit, results: Results): void {
  for (const measure of MEASURES) {
    recent[measure] += (results[measure] - recent[measure]) / 4;
    usual[measure] += (results[measure] - usual[measure]) / 30;
  }
}
