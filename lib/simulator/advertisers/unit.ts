/** A simulated ad unit, and the results that the market gives it. */
import type { Report } from '../../../schemas/generated.ts';
import type { Day } from '../../base/day.ts';
import { MEASURES } from '../../churn/features/indicators.ts';
import type { Inventory } from './environment.ts';
import type { Outage } from './episodes.ts';
import type { Results } from './intents.ts';
import type { Sampler } from './sampler.ts';

export type BidTarget = 'tag' | 'position';

/** A tag with its bid, or a position with its premium rate. */
export interface Bid {
  inventory: Inventory;
  value: number;
}

/** `volume` is impressions a day, and `interest` is the share of clicks that add an item to the cart. */
export const RATE_NAMES = ['volume', 'ctr', 'cpc', 'cvr', 'interest'] as const;
export type Rates = Record<(typeof RATE_NAMES)[number], number>;

export interface Unit {
  number: number;
  id: string;
  name: string;
  startDay: Day;
  /** The last day that it is meant to run. `isEndDeclared` says whether its reports show that day. */
  plannedEnd: Day | null;
  isEndDeclared: boolean;
  /** Whether it was launched for a shopping event. */
  isSeasonal: boolean;
  stockOut: Outage;
  /** The days between two ordinary deliveries of its products. */
  restockDays: number;
  orderValue: number;
  /** The daily sales that come without ads. */
  organicSales: number;
  /** Its rates in ordinary times. */
  baseRates: Rates;
  /** How far its rates now are from the ordinary ones, as log factors. */
  shocks: Rates;
  tags: Bid[];
  positions: Bid[];
  budget: number;
  /** A fast and a slow moving average of its daily results, with revenue counted in typical orders. */
  recent: Results;
  usual: Results;
  /** How `recent` compares with `usual` in the advertiser's eyes. Below 0 is worse. */
  satisfaction: number;
  /** A fading unit has its budget cut day by day until nothing is left. */
  state: 'running' | 'resting' | 'fading' | 'gone';
  resumesOn: Day;
  /** Final reports that wait for their late conversions. */
  restatements: { due: Day; report: Report }[];
}

/** The share of a shock that is left after a day. */
const SHOCK_PERSISTENCE = 0.97;
/** The share of jumps that are for the worse, as when a rival appears or a review is bad. */
const BAD_JUMP_SHARE = 0.7;
const FAVORITES_PER_CART = 0.6;
/** The time constants of the moving averages. */
const RECENT_DAYS = 4;
const USUAL_DAYS = 30;

export const zeroRates = (): Rates => ({ volume: 0, ctr: 0, cpc: 0, cvr: 0, interest: 0 });

export const toCents = (amount: number): number => Math.round(amount * 100) / 100;

/** Advances the shocks by a day. Each follows an AR(1) process, and with probability `jumpRate` one of them jumps. */
export function updateShocks(shocks: Rates, sampler: Sampler, jumpRate: number): void {
  for (const name of RATE_NAMES) shocks[name] = SHOCK_PERSISTENCE * shocks[name] + 0.1 * (sampler.uniform() - 0.5);
  if (!sampler.chance(jumpRate)) return;
  const name = sampler.pick(RATE_NAMES);
  const isBad = sampler.chance(BAD_JUMP_SHARE);
  // The cost of a click is the one rate for which higher is worse.
  const direction = isBad === (name === 'cpc') ? 1 : -1;
  shocks[name] += (0.35 + 0.65 * sampler.uniform()) * direction;
}

/** The factors that these bids buy together. Bidding over the market price wins more impressions, at dearer clicks. */
function blendRates(bids: Bid[], price: number): Rates {
  const totals = zeroRates();
  for (const { inventory, value } of bids) {
    const bidFactor = Math.sqrt(value / (price * inventory.cpc));
    const volume = inventory.volume * bidFactor;
    totals.volume += volume;
    totals.ctr += volume * inventory.ctr;
    totals.cpc += volume * inventory.cpc * bidFactor;
    totals.cvr += volume * inventory.cvr;
    totals.interest += volume * inventory.interest;
  }
  const { volume, ctr, cpc, cvr, interest } = totals;
  // Audiences overlap, so each further one adds less.
  const reach = volume / bids.length ** 0.75;
  return { volume: reach, ctr: ctr / volume, cpc: cpc / volume, cvr: cvr / volume, interest: interest / volume };
}

/** The usual bid for a tag, or premium for a position, before the inventory's own factor. */
export const getMarketPrice = (unit: Unit, target: BidTarget): number =>
  target === 'tag' ? 1.3 * unit.baseRates.cpc : 1.5;

/** The unit's rates today, given its bids, its own shocks and those of its advertiser. */
export function computeCurrentRates(unit: Unit, accountShocks: Rates): Rates {
  const rates = blendRates(unit.tags, getMarketPrice(unit, 'tag'));
  const positionFactors = blendRates(unit.positions, getMarketPrice(unit, 'position'));
  for (const name of RATE_NAMES) {
    const shock = Math.exp(unit.shocks[name] + accountShocks[name]);
    rates[name] *= unit.baseRates[name] * Math.sqrt(positionFactors[name]) * shock;
  }
  return rates;
}

/** A day's mean results at these rates, with revenue counted in typical orders. */
export function computeExpectedResults({ volume, ctr, cpc, cvr, interest }: Rates): Results {
  const clicks = volume * ctr;
  const conversions = clicks * cvr;
  const carts = clicks * interest;
  return {
    impressions: volume,
    clicks,
    cost: clicks * cpc,
    conversions,
    revenue: conversions,
    carts,
    favorites: carts * FAVORITES_PER_CART,
  };
}

/** Draws the results for the share of a day that a unit runs. Pacing keeps the cost within the budget. */
export function simulateDelivery(budget: number, rates: Rates, dayShare: number, sampler: Sampler): Results {
  const cpc = rates.cpc * sampler.logNormal(0.06);
  const volume = Math.min(rates.volume * sampler.logNormal(0.15), budget / (cpc * rates.ctr));
  const impressions = sampler.poisson(volume * dayShare);
  const clicks = sampler.poisson(impressions * rates.ctr);
  const conversions = sampler.poisson(clicks * rates.cvr);
  return {
    impressions,
    clicks,
    cost: toCents(Math.min(clicks * cpc, budget)),
    conversions,
    revenue: conversions && conversions * sampler.logNormal(0.4 / Math.sqrt(conversions)),
    carts: sampler.poisson(clicks * rates.interest),
    favorites: sampler.poisson(clicks * rates.interest * FAVORITES_PER_CART),
  };
}

/** Adds a day's results to the exponential moving averages, less the factors that the advertiser expected. */
export function updateAverages({ recent, usual }: Unit, results: Results, traffic: number, prices: number): void {
  for (const measure of MEASURES) {
    const adjusted = results[measure] / (measure === 'cost' ? traffic * prices : traffic);
    recent[measure] += (adjusted - recent[measure]) / RECENT_DAYS;
    usual[measure] += (adjusted - usual[measure]) / USUAL_DAYS;
  }
}
