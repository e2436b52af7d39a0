/** The changes that a simulated advertiser makes to a unit's bids and budget. Its intent decides which it prefers. */
import type { Target, Verb } from '../../../schemas/generated.ts';
import { MEASURES } from '../../churn/features/indicators.ts';
import { type Inventory, POSITIONS, TAGS } from './environment.ts';
import { computeSatisfaction, GOALS, type Goal, type Intent } from './intents.ts';
import type { Sampler } from './sampler.ts';
import {
  type Bid,
  type BidTarget,
  computeExpectedResults,
  getMarketPrice,
  RATE_NAMES,
  type Rates,
  toCents,
  type Unit,
} from './unit.ts';

export type LogAction = (target: Target, verb: Verb, targetId?: string, oldValue?: number, newValue?: number) => void;

/** What a unit can bid on, and on how many of those at once. */
const CATALOGUE = {
  tag: { options: TAGS, minBids: 2, maxBids: 6 },
  position: { options: POSITIONS, minBids: 1, maxBids: 3 },
};

const MOVES = [
  { type: 'change-bid', target: 'tag' },
  { type: 'add-or-delete', target: 'tag' },
  { type: 'change-bid', target: 'position' },
  { type: 'add-or-delete', target: 'position' },
  { type: 'review-budget' },
] as const;

/** For each goal: the probability of each of MOVES, and the probability that a changed bid goes up. */
const HABITS: Record<Goal, { moveShares: number[]; raiseShare: number }> = {
  reach: { moveShares: [0.2, 0.12, 0.4, 0.2, 0.08], raiseShare: 0.75 },
  traffic: { moveShares: [0.65, 0.12, 0.13, 0.04, 0.06], raiseShare: 0.75 },
  return: { moveShares: [0.35, 0.4, 0.08, 0.04, 0.13], raiseShare: 0.45 },
  price: { moveShares: [0.62, 0.1, 0.2, 0.03, 0.05], raiseShare: 0.2 },
  interest: { moveShares: [0.25, 0.3, 0.2, 0.2, 0.05], raiseShare: 0.55 },
};

/** A bid that is further than this from the market price, as a log ratio, is reset to that price. */
const MAX_BID_DEVIATION = 0.4;
/** A unit that spends at least this share of its budget is limited by it. */
const BUDGET_LIMITED_SHARE = 0.8;
/** An advertiser whose satisfaction seems lower than this cuts the budget on reviewing it. */
const BUDGET_CUT_SATISFACTION = -0.25;

const listBids = (unit: Unit, target: BidTarget): Bid[] => (target === 'tag' ? unit.tags : unit.positions);

/** The rates that a unit would get from this inventory alone. */
export function applyInventory(inventory: Inventory, baseRates: Rates): Rates {
  const rates = { ...baseRates };
  for (const name of RATE_NAMES) rates[name] *= inventory[name];
  return rates;
}

/** How much better `rates` serve the intent than `reference` does. */
export const computeUtility = (intent: Intent, rates: Rates, reference: Rates): number =>
  computeSatisfaction(intent, computeExpectedResults(rates), computeExpectedResults(reference));

/** Advertisers compare two random options, so their choices lean towards their intent without being the best. */
function compareTwo(
  options: Inventory[],
  { baseRates }: Unit,
  intent: Intent,
  sampler: Sampler,
): Record<'better' | 'worse', Inventory> {
  const first = sampler.pick(options);
  const second = sampler.pick(options);
  const isFirstBetter = computeUtility(intent, applyInventory(first, baseRates), applyInventory(second, baseRates)) > 0;
  return isFirstBetter ? { better: first, worse: second } : { better: second, worse: first };
}

export function addBid(unit: Unit, target: BidTarget, intent: Intent, sampler: Sampler, log: LogAction): void {
  const bids = listBids(unit, target);
  const unused = CATALOGUE[target].options.filter((inventory) => !bids.some((bid) => bid.inventory === inventory));
  const inventory = compareTwo(unused, unit, intent, sampler).better;
  const value = toCents(getMarketPrice(unit, target) * inventory.cpc * sampler.logNormal(0.1));
  bids.push({ inventory, value });
  log(target, 'add', inventory.id, undefined, value);
}

function deleteBid(unit: Unit, target: BidTarget, intent: Intent, sampler: Sampler, log: LogAction): void {
  const bids = listBids(unit, target);
  const used = bids.map(({ inventory }) => inventory);
  const { worse } = compareTwo(used, unit, intent, sampler);
  const [{ value }] = bids.splice(used.indexOf(worse), 1);
  log(target, 'delete', worse.id, value);
}

/** The fewer bids a unit has, the likelier it gains one, which keeps their number within the limits. */
function addOrDeleteBid(unit: Unit, target: BidTarget, intent: Intent, sampler: Sampler, log: LogAction): void {
  const { minBids, maxBids } = CATALOGUE[target];
  const adds = sampler.chance((maxBids - listBids(unit, target).length) / (maxBids - minBids));
  if (adds) addBid(unit, target, intent, sampler, log);
  else deleteBid(unit, target, intent, sampler, log);
}

/** Moves a bid by 4% to 12%, mostly in the habitual direction. */
function changeBid(unit: Unit, target: BidTarget, raiseShare: number, sampler: Sampler, log: LogAction): void {
  const bid = sampler.pick(listBids(unit, target));
  const price = getMarketPrice(unit, target) * bid.inventory.cpc;
  const step = (0.04 + 0.08 * sampler.uniform()) * (sampler.chance(raiseShare) ? 1 : -1);
  const hasStrayed = Math.abs(Math.log(bid.value / price)) > MAX_BID_DEVIATION;
  const value = toCents(hasStrayed ? price : bid.value * Math.exp(step));
  if (value !== bid.value) log(target, 'change', bid.inventory.id, bid.value, value);
  bid.value = value;
}

/** Aims at `factor` times the present spend. The advertiser then expects results in proportion. */
export function scaleBudget(unit: Unit, factor: number, log: LogAction): void {
  const present = factor < 1 ? Math.min(unit.budget, unit.recent.cost) : unit.budget;
  const budget = Math.max(1, Math.round(factor * present));
  if (budget === unit.budget) return;
  log('budget', 'change', undefined, unit.budget, budget);
  unit.budget = budget;
  // Raising a budget that was not the limit brings no more results.
  if (factor > 1 && unit.recent.cost < BUDGET_LIMITED_SHARE * (budget / factor)) return;
  for (const measure of MEASURES) {
    unit.recent[measure] *= factor;
    unit.usual[measure] *= factor;
  }
}

/** A dissatisfied advertiser cuts the budget. Any other raises it, if the unit spends more than half of it. */
function reviewBudget(unit: Unit, sampler: Sampler, log: LogAction): void {
  const perceived = unit.satisfaction + 0.15 * sampler.normal();
  if (perceived < BUDGET_CUT_SATISFACTION) scaleBudget(unit, 0.6 + 0.3 * sampler.uniform(), log);
  else if (unit.budget < 2 * unit.recent.cost) scaleBudget(unit, 1.1 + 0.3 * sampler.uniform(), log);
}

/** Draws one of the advertiser's goals by its share, and then a move from that goal's habits. */
export function makeOneChange(unit: Unit, intent: Intent, sampler: Sampler, log: LogAction): void {
  const { moveShares, raiseShare } = HABITS[GOALS[sampler.categorical(intent)]];
  const move = MOVES[sampler.categorical(moveShares)];
  if (move.type === 'review-budget') reviewBudget(unit, sampler, log);
  else if (move.type === 'change-bid') changeBid(unit, move.target, raiseShare, sampler, log);
  else addOrDeleteBid(unit, move.target, intent, sampler, log);
}
