/** Draws a simulated advertiser's traits, and the units that it launches. */
import type { Day } from '../../base/day.ts';
import { CATEGORIES } from './environment.ts';
import { type Episode, NO_OUTAGE, type Outage } from './episodes.ts';
import { drawIntent, GOALS, type Intent } from './intents.ts';
import type { Sampler } from './sampler.ts';
import { addBid, type LogAction } from './tuning.ts';
import { type Bid, computeCurrentRates, computeExpectedResults, type Rates, type Unit, zeroRates } from './unit.ts';

const OWNERS = ['Team North', 'Team South', 'Team East', 'Team West'];
const THEMES = ['Bestsellers', 'New arrivals', 'Clearance', 'Brand', 'Gifts', 'Bundles', 'Essentials', 'Premium'];

/** The median of `spendPerUnit` over all advertisers. */
export const MEDIAN_UNIT_SPEND = 25;
/** The median share of clicks that add an item to the cart. */
const MEDIAN_CART_RATE = 0.12;
/** The share of units that are launched with an end date. */
const PLANNED_END_SHARE = 0.08;
/** A few national brands spend many times what the others do on each unit, and run more units. */
const WHALES = { share: 0.02, spendFactor: 10, extraUnits: 3 };
/** The share of advertisers who cap each month's spend. */
const CAPPED_SHARE = 0.25;

interface MonthlyCap {
  /** The cap as a share of the usual spend of a month. Below 1 it tends to run out. */
  coverage: number;
  amount: number;
  left: number;
  isReached: boolean;
  renewsOn: Day;
}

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
  isWhale: boolean;
  cap: MonthlyCap | null;
  /** A declined card shows before this outage. If the retry succeeds, the outage has no days. */
  unpaid: Outage;
  stockOut: Outage;
  /** A factor on all its spend, which moves towards `target` by `pace` a day as money goes to or from rival networks. */
  wallet: { share: number; target: number; pace: number };
  openTickets: number;
  episodes: Episode[];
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
  const isWhale = sampler.chance(WHALES.share);
  const isCapped = sampler.chance(CAPPED_SHARE);
  const coverage = 0.7 + 0.5 * sampler.uniform();
  return {
    number,
    id: `a${number}`,
    name: `Demo ${CATEGORIES[category].name} shop ${number}`,
    owner: sampler.pick(OWNERS),
    category,
    intent,
    spendPerUnit: MEDIAN_UNIT_SPEND * (isWhale ? WHALES.spendFactor * Math.exp(logSize / 2) : Math.exp(logSize)),
    targetUnits: 1 + 2 * Math.exp(0.35 * logSize) * sampler.logNormal(0.6) + (isWhale ? WHALES.extraUnits : 0),
    visitRate: 0.2 + 0.4 * sampler.uniform(),
    churnPropensity: sampler.logNormal(0.4),
    respondsToCoupons: sampler.chance(couponOdds / (1 + couponOdds)),
    couponEffect: 0,
    shocks: zeroRates(),
    isWhale,
    cap: isCapped ? { coverage, amount: 0, left: 0, isReached: false, renewsOn: -Infinity } : null,
    unpaid: NO_OUTAGE,
    stockOut: NO_OUTAGE,
    wallet: { share: 1, target: 1, pace: 0 },
    openTickets: 0,
    episodes: [],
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
): Unit {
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
  const name = `${sampler.pick(THEMES)} ${advertiser.number}.${number}`;
  const hasEnd = sampler.chance(PLANNED_END_SHARE);
  const unit: Unit = {
    number,
    id: `${advertiser.id}-u${number}`,
    name,
    startDay: day - age,
    plannedEnd: hasEnd ? day + sampler.integer(14, 60) : null,
    isEndDeclared: hasEnd,
    isSeasonal: false,
    stockOut: NO_OUTAGE,
    restockDays: sampler.integer(14, 60),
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
  return unit;
}

/** Adds a copy of a unit under a new id, as when an advertiser rebuilds a campaign. */
export function launchTwin(
  advertiser: Advertiser,
  original: Unit,
  day: Day,
  createLogger: (unit: Unit) => LogAction,
): void {
  const number = ++advertiser.unitsLaunched;
  const copyBids = (bids: Bid[]): Bid[] => bids.map((bid) => ({ ...bid }));
  const twin: Unit = {
    ...original,
    number,
    id: `${advertiser.id}-u${number}`,
    name: original.name.replace(/\d+$/, String(number)),
    startDay: day,
    shocks: { ...original.shocks },
    tags: copyBids(original.tags),
    positions: copyBids(original.positions),
    recent: { ...original.recent },
    usual: { ...original.usual },
    restatements: [],
  };
  const log = createLogger(twin);
  for (const { inventory, value } of twin.tags) log('tag', 'add', inventory.id, undefined, value);
  for (const { inventory, value } of twin.positions) log('position', 'add', inventory.id, undefined, value);
  log('budget', 'add', undefined, undefined, twin.budget);
  advertiser.units.push(twin);
}
