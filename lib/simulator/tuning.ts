/** The changes that a simulated advertiser makes to a unit, in the manner that suits what it wants. */
import type { Target, Verb } from '../../schemas/generated.ts';
import { MEASURES } from '../churn/features/indicators.ts';
import type { Dice } from './dice.ts';
import { type Intent, KINDS, type Kind, pleasure } from './intents.ts';
import { DRIVERS, expectedResults, goingPrice, type Rates, toCents, type Unit } from './unit.ts';
import { type Inventory, POSITIONS, TAGS } from './world.ts';

export type Log = (target: Target, verb: Verb, targetId?: string, oldValue?: number, newValue?: number) => void;

type Held = 'tag' | 'position';
const STOCK = { tag: { all: TAGS, fewest: 2, most: 6 }, position: { all: POSITIONS, fewest: 1, most: 3 } };
const holdingsOf = (unit: Unit, target: Held) => (target === 'tag' ? unit.tags : unit.positions);

/** How often each kind changes a bid, its tags, a premium, its positions or the budget; and how often it goes up. */
const HABITS: Record<Kind, { moves: number[]; raises: number }> = {
  reach: { moves: [0.2, 0.12, 0.4, 0.2, 0.08], raises: 0.75 },
  traffic: { moves: [0.65, 0.12, 0.13, 0.04, 0.06], raises: 0.75 },
  return: { moves: [0.35, 0.4, 0.08, 0.04, 0.13], raises: 0.45 },
  price: { moves: [0.62, 0.1, 0.2, 0.03, 0.05], raises: 0.2 },
  interest: { moves: [0.25, 0.3, 0.2, 0.2, 0.05], raises: 0.55 },
};

/** The rates that a unit would get from this inventory alone. */
export function ratesOn(inventory: Inventory, base: Rates): Rates {
  const rates = { ...base };
  for (const driver of DRIVERS) rates[driver] *= inventory[driver];
  return rates;
}

/** How much better than the unit's ordinary traffic these rates serve the intent. */
export const worth = (intent: Intent, rates: Rates, base: Rates): number =>
  pleasure(intent, expectedResults(rates), expectedResults(base));

/** Advertisers weigh two options at a time, so their choices lean towards their intent without being the best. */
function betterOfTwo(options: Inventory[], unit: Unit, intent: Intent, dice: Dice): [Inventory, Inventory] {
  const [one, other] = [dice.pick(options), dice.pick(options)];
  const oneWins =
    pleasure(intent, expectedResults(ratesOn(one, unit.base)), expectedResults(ratesOn(other, unit.base))) > 0;
  return oneWins ? [one, other] : [other, one];
}

export function addHolding(unit: Unit, target: Held, intent: Intent, dice: Dice, log: Log): void {
  const holdings = holdingsOf(unit, target);
  const free = STOCK[target].all.filter((inventory) => !holdings.some((held) => held.inventory === inventory));
  const [inventory] = betterOfTwo(free, unit, intent, dice);
  const value = toCents(goingPrice(unit, target) * inventory.cpc * dice.factor(0.1));
  holdings.push({ inventory, value });
  log(target, 'add', inventory.id, undefined, value);
}

function addOrDelete(unit: Unit, target: Held, intent: Intent, dice: Dice, log: Log): void {
  const holdings = holdingsOf(unit, target);
  const { fewest, most } = STOCK[target];
  if (dice.chance((most - holdings.length) / (most - fewest))) addHolding(unit, target, intent, dice, log);
  else deleteHolding(unit, target, intent, dice, log);
}

function deleteHolding(unit: Unit, target: Held, intent: Intent, dice: Dice, log: Log): void {
  const holdings = holdingsOf(unit, target);
  const held = holdings.map(({ inventory }) => inventory);
  const [, worse] = betterOfTwo(held, unit, intent, dice);
  const [{ value }] = holdings.splice(held.indexOf(worse), 1);
  log(target, 'delete', worse.id, value);
}

/** Small steps in the habitual direction, and back to the going price once they have gone too far. */
function reprice(unit: Unit, target: Held, raises: number, dice: Dice, log: Log): void {
  const holding = dice.pick(holdingsOf(unit, target));
  const going = goingPrice(unit, target) * holding.inventory.cpc;
  const step = (0.04 + 0.08 * dice.uniform()) * (dice.chance(raises) ? 1 : -1);
  const value = toCents(Math.abs(Math.log(holding.value / going)) > 0.4 ? going : holding.value * Math.exp(step));
  if (value !== holding.value) log(target, 'change', holding.inventory.id, holding.value, value);
  holding.value = value;
}

/** Aims at `factor` times the present spend, and expects results in proportion. */
export function resize(unit: Unit, factor: number, log: Log): void {
  const budget = Math.max(1, Math.round(factor * (factor < 1 ? Math.min(unit.budget, unit.recent.cost) : unit.budget)));
  if (budget === unit.budget) return;
  log('budget', 'change', undefined, unit.budget, budget);
  unit.budget = budget;
  if (factor > 1 && unit.recent.cost < 0.8 * (budget / factor)) return;
  for (const measure of MEASURES) {
    unit.recent[measure] *= factor;
    unit.usual[measure] *= factor;
  }
}

/** The budget follows the mood, and the headroom over what the unit spends. */
function reviewBudget(unit: Unit, dice: Dice, log: Log): void {
  if (unit.mood + 0.15 * dice.normal() < -0.25) resize(unit, 0.6 + 0.3 * dice.uniform(), log);
  else if (unit.budget < 2 * unit.recent.cost) resize(unit, 1.1 + 0.3 * dice.uniform(), log);
}

export function makeOneChange(unit: Unit, intent: Intent, dice: Dice, log: Log): void {
  const { moves, raises } = HABITS[KINDS[dice.weighted(intent)]];
  const move = dice.weighted(moves);
  const target = move < 2 ? 'tag' : 'position';
  if (move === 4) reviewBudget(unit, dice, log);
  else if (move % 2 === 0) reprice(unit, target, raises, dice, log);
  else addOrDelete(unit, target, intent, dice, log);
}
