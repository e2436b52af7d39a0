/**
 * Settles a replay. Each bidder has one multiplier on its logged bids, which is adjusted until a budget bidder spends
 * what it spent, a target bidder has the return that it had, and nobody spends more than its budget.
 */

import { clampMagnitude, sum } from '../../base/numbers.ts';
import { type AffineScores, clearAuction, gsp, type Mechanism } from '../mechanism/mechanism.ts';
import { type AuctionMetrics, divideMetrics } from '../metrics.ts';
import { type Bidders, groupBidders, listAssumptions } from './bidders.ts';
import { type Allocation, type AuctionReplay, allocate, computeMetrics } from './replay.ts';

/** Each array holds one total for each bidder. */
interface Accounts {
  spend: Float64Array;
  results: Float64Array;
}

/** The outcome of a replay once its bidders have settled. */
export interface Equilibrium extends Accounts {
  multipliers: Float64Array;
  allocation: Allocation;
  metrics: AuctionMetrics;
}

interface BiddingReplay {
  replay: AuctionReplay;
  bidders: Bidders;
  /** What one click of each row brings its advertiser: sales, or where no log has any, conversions, or else itself. */
  clickResults: number[];
  /** What the bidders spent and got in the logs, which is what they aim to keep. */
  goals: Accounts;
}

/** A replay with one view of its bidders, and the equilibrium that mechanisms are compared with. */
export interface Scenario extends BiddingReplay {
  benchmark: Equilibrium;
}

const MAX_ROUNDS = 20;
/** Settling ends once the mean error, weighted by spend, is this small: with its sign, and without. */
const NET_ERROR = 0.0015;
const GROSS_ERROR = 0.02;
/** Spend responds to a bid several times as strongly as return does, so a budget bidder takes smaller steps. */
const INITIAL_GAINS = { manual: 0.3, budget: 0.45, target: 1.3 };
/** As in Rprop, a bidder's gain grows while its error keeps its sign, and shrinks when it overshoots. */
const GAIN_GROWTH = 1.35;
const GAIN_DECAY = 0.5;
const MAX_GAIN = 2.5;
const MAX_STEP = 0.3;
const MAX_LOG_MULTIPLIER = 2;
const MAX_ERROR = 1;

/** Calls `use` while an auction's ads bid their multiples. Copying the ads would take longer than clearing them. */
export function withBids<Result>(
  { replay, bidders }: Pick<Scenario, 'replay' | 'bidders'>,
  auction: number,
  multipliers: Float64Array,
  use: () => Result,
): Result {
  const { candidates } = replay.logs[auction];
  const start = replay.starts[auction];
  for (let index = 0; index < candidates.length; index++) {
    candidates[index].bid = replay.bids[start + index] * multipliers[bidders.byRow[start + index]];
  }
  const result = use();
  for (let index = 0; index < candidates.length; index++) candidates[index].bid = replay.bids[start + index];
  return result;
}

function sumAccounts(
  { replay, bidders, clickResults }: Omit<BiddingReplay, 'goals'>,
  allocation: Allocation,
): Accounts {
  const spend = new Float64Array(bidders.strategies.length);
  const results = new Float64Array(spend.length);
  const { rows, slotWeights, prices } = allocation;
  // This runs in every round of settling, and `forEachWinner` would box the numbers that it passes.
  for (let winner = 0; winner < rows.length; winner++) {
    const row = rows[winner];
    const clicks = replay.rates.click[row] * slotWeights[winner];
    spend[bidders.byRow[row]] += clicks * prices[winner];
    results[bidders.byRow[row]] += clicks * clickResults[row];
  }
  return { spend, results };
}

/** Clears every auction at these multipliers, without letting the bidders react. It overwrites `reused`. */
export function allocateAt(
  market: BiddingReplay,
  scores: AffineScores[],
  multipliers: Float64Array,
  reused?: Allocation,
): Allocation {
  return allocate(
    market.replay,
    (log, auction) => withBids(market, auction, multipliers, () => clearAuction(log, scores[auction])),
    reused,
  );
}

/** The log of the ratio by which a bidder is short of its goal. It is negative if the bidder should bid less. */
function computeError(
  { bidders, goals }: BiddingReplay,
  accounts: Accounts,
  bidder: number,
  multiplier: number,
): number {
  const spend = accounts.spend[bidder] / goals.spend[bidder];
  const results = accounts.results[bidder] / goals.results[bidder];
  const strategy = bidders.strategies[bidder];
  if (goals.spend[bidder] === 0) return 0;
  if (strategy === 'budget') return -Math.log(spend);
  const withinBudget = Math.log(bidders.budgetRatios[bidder] / spend);
  // A manual bidder never raises its bid. Lowering it stands in for dropping out when the budget is spent.
  if (strategy === 'manual') return Math.min(withinBudget, -Math.log(multiplier) / INITIAL_GAINS.manual);
  return spend === 0 ? MAX_ERROR : Math.min(withinBudget, Math.log(results / spend) || 0);
}

/** `scores` has an entry for each auction. Starting from a nearby equilibrium's multipliers saves rounds. */
export function settle(market: BiddingReplay, scores: AffineScores[], start?: Float64Array): Equilibrium {
  const { strategies } = market.bidders;
  const multipliers = start?.slice() ?? new Float64Array(strategies.length).fill(1);
  const gains = strategies.map((strategy) => INITIAL_GAINS[strategy]);
  const totalSpend = sum(market.goals.spend);
  let allocation: Allocation | undefined;
  let lastErrors: Float64Array | undefined;
  for (let round = 1; ; round++) {
    allocation = allocateAt(market, scores, multipliers, allocation);
    const accounts = sumAccounts(market, allocation);
    const errors = multipliers.map((multiplier, bidder) => {
      const error = clampMagnitude(computeError(market, accounts, bidder, multiplier), MAX_ERROR);
      const isAtLimit = Math.sign(error) * Math.log(multiplier) >= MAX_LOG_MULTIPLIER;
      return isAtLimit ? 0 : error;
    });
    const netError = Math.abs(sum(errors, market.goals.spend));
    const grossError = sum(errors.map(Math.abs), market.goals.spend);
    if (round === MAX_ROUNDS || (netError <= NET_ERROR * totalSpend && grossError <= GROSS_ERROR * totalSpend)) {
      return { ...accounts, multipliers, allocation, metrics: computeMetrics(market.replay, allocation) };
    }
    errors.forEach((error, bidder) => {
      const agreement = error * (lastErrors?.[bidder] ?? 0);
      if (agreement !== 0)
        gains[bidder] = Math.min(MAX_GAIN, gains[bidder] * (agreement > 0 ? GAIN_GROWTH : GAIN_DECAY));
      multipliers[bidder] *= Math.exp(clampMagnitude(gains[bidder] * error, MAX_STEP));
      if (strategies[bidder] === 'manual') multipliers[bidder] = Math.min(1, multipliers[bidder]);
    });
    lastErrors = errors;
  }
}

export const scoreLogs = ({ logs }: AuctionReplay, mechanism: Mechanism): AffineScores[] =>
  logs.map((log) => mechanism.score(log));

/** The paper's form scores a bid by its size, so its scores are computed again at the settled bids. */
const RESCORINGS = 2;

export function settleMechanism(scenario: Scenario, mechanism: Mechanism): Equilibrium & { scores: AffineScores[] } {
  let scores = scoreLogs(scenario.replay, mechanism);
  let equilibrium = settle(scenario, scores);
  for (let pass = 0; mechanism.readsBids && pass < RESCORINGS; pass++) {
    const { multipliers } = equilibrium;
    scores = scenario.replay.logs.map((log, auction) =>
      withBids(scenario, auction, multipliers, () => mechanism.score(log)),
    );
    equilibrium = settle(scenario, scores, multipliers);
  }
  return { ...equilibrium, scores };
}

/**
 * The benchmark is what the logging mechanism did. Where that was a champion of ours, it is GSP, once settled. Otherwise
 * the tolerance would compound, as each retraining took its share from what the last one had left to the advertisers.
 */
export function createScenario(replay: AuctionReplay, bidders: Bidders): Scenario {
  const { conversion, sale } = replay.rates;
  const hasSales = sale.some((amount) => amount > 0);
  const hasConversions = conversion.some((rate) => rate > 0);
  const clickResults = conversion.map((rate, row) => (hasConversions ? rate : 1) * (hasSales ? sale[row] : 1));
  const goals = sumAccounts({ replay, bidders, clickResults }, replay.logged);
  const market = { replay, bidders, clickResults, goals };
  if (replay.logs.some((log) => log.served)) return { ...market, benchmark: settle(market, scoreLogs(replay, gsp())) };
  const multipliers = new Float64Array(bidders.strategies.length).fill(1);
  const metrics = computeMetrics(replay, replay.logged);
  return { ...market, benchmark: { ...goals, multipliers, allocation: replay.logged, metrics } };
}

/** There is one scenario if every ad states its strategy. Otherwise the others' bids react in one and stay in a second. */
export const createScenarios = (replay: AuctionReplay, sample: AuctionReplay = replay): Scenario[] =>
  listAssumptions(replay).map((assumption) => createScenario(sample, groupBidders(replay, sample, assumption)));

/** Each metric as a ratio to the benchmark. A metric that no log reports is NaN. */
export const computeRatios = ({ benchmark }: Scenario, { metrics }: Pick<Equilibrium, 'metrics'>): AuctionMetrics =>
  divideMetrics(metrics, benchmark.metrics);
