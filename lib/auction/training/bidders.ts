/** Groups the ads of a replay into bidders, each of which has a strategy, a budget and one multiplier on its bids. */

import type { Candidate } from '../../../schemas/generated.ts';
import type { AuctionReplay } from './replay.ts';

export type Strategy = NonNullable<Candidate['bid_strategy']>;

/** What is assumed of an ad with no `bid_strategy`. */
export type Assumption = 'reacting' | 'frozen';

export interface Bidders {
  /** The bidder of each row of the replay. */
  byRow: Int32Array;
  strategies: Strategy[];
  /** The most that each bidder can spend, as a ratio to what it spent in the logs. */
  budgetRatios: number[];
}

/** A unit with fewer wins has too few to fit a multiplier to, so it shares one with like units of its category. */
const MIN_WINS = 8;
/** `budget_left` is believed only if it is seen this often, and if it rises, as at a refill, this rarely. */
const MIN_BUDGET_READINGS = 10;
const MAX_REFILL_SHARE = 0.2;
const TIGHT_BUDGET_RATIO = 1.2;

interface Unit {
  ad: Candidate;
  wins: number;
  budget: { readings: number; last: number; spent: number; refills: number; unspentAtRefills: number };
}

function readBudget({ budget }: Unit, budgetLeft: number): void {
  if (budget.readings > 0 && budgetLeft > budget.last) {
    budget.refills++;
    budget.unspentAtRefills += budget.last;
  } else if (budget.readings > 0) {
    budget.spent += budget.last - budgetLeft;
  }
  budget.readings++;
  budget.last = budgetLeft;
}

/** The ratio comes from how `budget_left` falls and not from prices, so it holds when the logs are a sample of the traffic. */
function estimateBudgetRatio({ budget: { readings, last, spent, refills, unspentAtRefills } }: Unit): number {
  if (readings < MIN_BUDGET_READINGS || refills > MAX_REFILL_SHARE * readings || spent === 0) return Infinity;
  return 1 + Math.min(last, refills > 0 ? unspentAtRefills / refills : last) / (spent / Math.max(1, refills));
}

/** The assumptions under which a mechanism must hold. The forecast leads with the first. */
export const listAssumptions = ({ logs }: AuctionReplay): Assumption[] =>
  logs.some(({ candidates }) => candidates.some((ad) => !ad.bid_strategy)) ? ['reacting', 'frozen'] : ['reacting'];

/** `sample` is the part of the replay on which the bidders will be settled. */
export function groupBidders(replay: AuctionReplay, sample: AuctionReplay, assumption: Assumption): Bidders {
  const units = new Map<string, Unit>();
  const rowUnits: Unit[] = [];
  replay.logs.forEach(({ candidates }, auction) => {
    candidates.forEach((ad, index) => {
      const key = `${ad.unit_id}\n${ad.bid_strategy ?? ''}`;
      let unit = units.get(key);
      if (!unit) {
        unit = { ad, wins: 0, budget: { readings: 0, last: 0, spent: 0, refills: 0, unspentAtRefills: 0 } };
        units.set(key, unit);
      }
      if (typeof ad.budget_left === 'number') readBudget(unit, Math.max(0, ad.budget_left));
      rowUnits[replay.starts[auction] + index] = unit;
    });
  });
  for (const row of sample.logged.rows) rowUnits[row].wins++;

  const strategies: Strategy[] = [];
  const budgetRatios: number[] = [];
  const pools = new Map<string | Unit, number>();
  const unitBidders = new Map<Unit, number>();
  for (const unit of units.values()) {
    // Reacting bidders are taken to be of both kinds in equal numbers, since each kind punishes different mistakes.
    const guess = assumption === 'frozen' ? 'manual' : unitBidders.size % 2 ? 'budget' : 'target';
    const strategy = unit.ad.bid_strategy ?? guess;
    const budgetRatio = estimateBudgetRatio(unit);
    const isTight = budgetRatio < TIGHT_BUDGET_RATIO;
    const key = unit.wins >= MIN_WINS ? unit : `${strategy} ${isTight} ${unit.ad.category}`;
    if (!pools.has(key)) {
      pools.set(key, strategies.push(strategy) - 1);
      budgetRatios.push(key === unit || isTight ? budgetRatio : Infinity);
    }
    unitBidders.set(unit, pools.get(key) as number);
  }
  return { byRow: Int32Array.from(rowUnits, (unit) => unitBidders.get(unit) ?? 0), strategies, budgetRatios };
}
