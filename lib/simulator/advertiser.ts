/** Who a simulated advertiser is, and the units that it launches. */
import type { Day } from '../base/day.ts';
import type { Dice } from './dice.ts';
import { drawIntent, type Intent, KINDS } from './intents.ts';
import { addHolding, type Log } from './tuning.ts';
import { currentRates, expectedResults, type Rates, steadyLuck, type Unit } from './unit.ts';
import { CATEGORIES } from './world.ts';

const OWNERS = ['Team North', 'Team South', 'Team East', 'Team West'];
const THEMES = ['Bestsellers', 'New arrivals', 'Clearance', 'Brand', 'Gifts', 'Bundles', 'Essentials', 'Premium'];

export interface Advertiser {
  number: number;
  id: string;
  name: string;
  owner: string;
  /** An index into CATEGORIES. */
  category: number;
  intent: Intent;
  /** What a typical unit of theirs spends in a day, and how many units they like to run. */
  size: number;
  appetite: number;
  /** The chance that they look at a unit on a given day. */
  diligence: number;
  /** A factor on every chance of giving up. */
  fickleness: number;
  respondsToCoupons: boolean;
  /** How far a coupon has won them over, from 0 to 1. It wears off. */
  goodwill: number;
  /** What befalls the whole shop. */
  luck: Rates;
  /** The account has no money in it before this day. */
  fundedFrom: Day;
  leaving: boolean;
  launched: number;
  units: Unit[];
}

export function newAdvertiser(number: number, dice: Dice): Advertiser {
  const category = dice.between(0, CATEGORIES.length - 1);
  const intent = drawIntent(dice);
  const stature = dice.normal();
  const couponOdds = Math.exp(CATEGORIES[category].thrift + 2 * intent[KINDS.indexOf('price')] - 0.5 * stature - 1);
  return {
    number,
    id: `a${number}`,
    name: `Demo ${CATEGORIES[category].name} shop ${number}`,
    owner: dice.pick(OWNERS),
    category,
    intent,
    size: 25 * Math.exp(stature),
    appetite: 1 + 2 * Math.exp(0.35 * stature) * dice.factor(0.6),
    diligence: 0.2 + 0.4 * dice.uniform(),
    fickleness: dice.factor(0.4),
    respondsToCoupons: dice.chance(couponOdds / (1 + couponOdds)),
    goodwill: 0,
    luck: steadyLuck(),
    fundedFrom: 0,
    leaving: false,
    launched: 0,
    units: [],
  };
}

/** Adds a unit that began `age` days ago. Its opening values are logged as of today. */
export function launch(advertiser: Advertiser, day: Day, age: number, dice: Dice, logFor: (unit: Unit) => Log): Unit {
  const category = CATEGORIES[advertiser.category];
  const number = ++advertiser.launched;
  const spend = 2 + advertiser.size * dice.factor(0.7);
  const [ctr, cpc, cvr] = [category.ctr, category.cpc, category.cvr].map((rate) => rate * dice.factor(0.3));
  const base = { volume: spend / (ctr * cpc), ctr, cpc, cvr, interest: 0.12 * dice.factor(0.3) };
  const orderValue = category.orderValue * dice.factor(0.3);
  const hoped = expectedResults(base);
  const unit: Unit = {
    number,
    id: `${advertiser.id}-u${number}`,
    name: `${dice.pick(THEMES)} ${advertiser.number}.${number}`,
    born: day - age,
    plannedEnd: dice.chance(0.08) ? day + dice.between(14, 60) : null,
    orderValue,
    organicSales: 2 * hoped.conversions * orderValue * dice.factor(0.6),
    base,
    luck: steadyLuck(),
    tags: [],
    positions: [],
    budget: 0,
    recent: hoped,
    usual: hoped,
    mood: 0,
    state: 'running',
    resumesOn: day,
    restatements: [],
  };
  const log = logFor(unit);
  for (let left = dice.between(3, 5); left > 0; left--) addHolding(unit, 'tag', advertiser.intent, dice, log);
  for (let left = dice.between(1, 2); left > 0; left--) addHolding(unit, 'position', advertiser.intent, dice, log);
  unit.usual = expectedResults(currentRates(unit, advertiser.luck));
  unit.recent = { ...unit.usual };
  unit.budget = Math.ceil(unit.usual.cost * (1.1 + dice.uniform()));
  log('budget', 'add', undefined, undefined, unit.budget);
  advertiser.units.push(unit);
  return unit;
}
