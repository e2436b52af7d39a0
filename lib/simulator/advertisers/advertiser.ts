/** Draws a simulated advertiser's traits, and the units that it launches. */
import type { Day } from '../../base/day.ts';
import { CATEGORIES } from './environment.ts';
import { drawIntent, GOALS, type Intent } from './intents.ts';
import type { Sampler } from './sampler.ts';
import { addBid, type LogAction } from './tuning.ts';
import { computeCurrentRates, computeExpectedResults, type Rates, type Unit, zeroRates } from './unit.ts';

const OWNERS = ['Team North', 'Team South', 'Team East', 'Team West'];
const THEMES = ['Bestsellers', 'New arrivals', 'Clearance', 'Brand', 'Gifts', 'Bundles', 'Essentials', 'Premium'];

/** The median of `spendPerUnit` over all advertisers. */
export const MEDIAN_UNIT_SPEND = 25;
/** The median share of clicks that add an item to the cart. */
const MEDIAN_CART_RATE = 0.12;
/** The share of units that are launched with an end date. */
const PLANNED_END_SHARE = 0.08;

export interface Advertiser {
  number: number;
  id: string;
  name: string;
  owner: string;
  /** An index into CATEGORIES. */
  category: number;
  intent: Intent;
  /** What a typical unit of this advertiser spends in a day. */
  spendPerUnit: number;
  /** How many units it likes to run. */
  targetUnits: number;
  /** The probability that it tunes a given unit on a given day. */
  visitRate: number;
  /** A factor on every probability of churning. */
  churnPropensity: number;
  respondsToCoupons: boolean;
  /** How far a coupon has won it over, from 0 to 1. The effect wears off. */
  couponEffect: number;
  /** Log factors on the rates of all of its units. */
  shocks: Rates;
  /** The account has no money in it before this day. */
  fundedFrom: Day;
  isLeaving: boolean;
  unitsLaunched: number;
  units: Unit[];
}

/** Larger advertisers run more units. Smaller ones, and those who watch prices, are likelier to respond to a coupon. */
export function createAdvertiser(number: number, sampler: Sampler): Advertiser {
  const category = sampler.integer(0, CATEGORIES.length - 1);
  const intent = drawIntent(sampler);
  const logSize = sampler.normal();
  const priceShare = intent[GOALS.indexOf('price')];
  const couponOdds = Math.exp(CATEGORIES[category].couponLogOdds + 2 * priceShare - 0.5 * logSize - 1);
  return {
    number,
    id: `a${number}`,
    name: `Demo ${CATEGORIES[category].name} shop ${number}`,
    owner: sampler.pick(OWNERS),
    category,
    intent,
    spendPerUnit: MEDIAN_UNIT_SPEND * Math.exp(logSize),
    targetUnits: 1 + 2 * Math.exp(0.35 * logSize) * sampler.logNormal(0.6),
    visitRate: 0.2 + 0.4 * sampler.uniform(),
    churnPropensity: sampler.logNormal(0.4),
    respondsToCoupons: sampler.chance(couponOdds / (1 + couponOdds)),
    couponEffect: 0,
    shocks: zeroRates(),
    fundedFrom: 0,
    isLeaving: false,
    unitsLaunched: 0,
    units: [],
  };
}

/** Adds a unit that began `age` days ago. Its first bids and its budget are logged as of today. */
export function launchUnit(
  advertiser: Advertiser,
  day: Day,
  age: number,
  sampler: Sampler,
  createLogger: (unit: Unit) => LogAction,
): void {
  const category = CATEGORIES[advertiser.category];
  const number = ++advertiser.unitsLaunched;
  const spend = 2 + advertiser.spendPerUnit * sampler.logNormal(0.7);
  const vary = (typical: number): number => typical * sampler.logNormal(0.3);
  const ctr = vary(category.ctr);
  const cpc = vary(category.cpc);
  const cvr = vary(category.cvr);
  const baseRates = { volume: spend / (ctr * cpc), ctr, cpc, cvr, interest: vary(MEDIAN_CART_RATE) };
  const orderValue = vary(category.orderValue);
  const baseResults = computeExpectedResults(baseRates);
  const unit: Unit = {
    number,
    id: `${advertiser.id}-u${number}`,
    name: `${sampler.pick(THEMES)} ${advertiser.number}.${number}`,
    startDay: day - age,
    plannedEnd: sampler.chance(PLANNED_END_SHARE) ? day + sampler.integer(14, 60) : null,
    orderValue,
    organicSales: 2 * baseResults.conversions * orderValue * sampler.logNormal(0.6),
    baseRates,
    shocks: zeroRates(),
    tags: [],
    positions: [],
    budget: 0,
    recent: baseResults,
    usual: baseResults,
    satisfaction: 0,
    state: 'running',
    resumesOn: day,
    restatements: [],
  };
  const log = createLogger(unit);
  for (let left = sampler.integer(3, 5); left > 0; left--) addBid(unit, 'tag', advertiser.intent, sampler, log);
  for (let left = sampler.integer(1, 2); left > 0; left--) addBid(unit, 'position', advertiser.intent, sampler, log);
  unit.usual = computeExpectedResults(computeCurrentRates(unit, advertiser.shocks));
  unit.recent = { ...unit.usual };
  unit.budget = Math.ceil(unit.usual.cost * (1.1 + sampler.uniform()));
  log('budget', 'add', undefined, undefined, unit.budget);
  advertiser.units.push(unit);
}
