/**
 * Measures the default training in simulated markets whose bidders react. Every true figure comes from running the market's
 * own controllers under the mechanism, and none from the replay. ADKEEP_BENCH_SEEDS, such as 51,52, picks some of the runs.
 */

import { randomLogNormal } from 'd3-random';
import { groupBy } from 'es-toolkit';
import { gsp, type Mechanism } from '../lib/auction/mechanism/mechanism.ts';
import { createMechanism } from '../lib/auction/mechanism/spec.ts';
import { mapMetrics } from '../lib/auction/metrics.ts';
import { scoreLogs } from '../lib/auction/training/equilibrium.ts';
import { trainChallenger } from '../lib/auction/training/gate.ts';
import { search } from '../lib/auction/training/search.ts';
import { DEFAULT_AUCTION_SETTINGS } from '../lib/auction/training/settings.ts';
import { formatPercent } from '../lib/base/format.ts';
import { indices, mean } from '../lib/base/numbers.ts';
import { seededRandom } from '../lib/base/random.ts';
import { formatTable } from '../lib/base/text-table.ts';
import { createBiasedMarket, createUnits } from '../lib/simulator/auctions/biased-market.ts';
import { type BidderMarket, createBidderMarket, measureSettled } from '../lib/simulator/auctions/bidder-market.ts';
import { type AuctionMarket, buildTrueScenario, simulateAuctionLogs } from '../lib/simulator/auctions/market.ts';
import type { AuctionRequest } from '../schemas/generated.ts';
import { compare, type Row } from './harness.ts';

const TRAINING_LOGS = 40_000;
const TUNING_LOGS = 5000;
const TUNING_TRIALS = 50;
/** The same two days of users come three times over, since drawing them takes longer than the auctions do. */
const TEST_REQUESTS = 24_000;
const FORECAST_GOAL_POINTS = 2;
const COVERAGE_GOAL = 0.9;

/** The server's predictions are the true rates. */
function createExactTraffic(seed: number): AuctionMarket {
  const { request } = createBiasedMarket(seed, { units: createUnits(240, 80) });
  return {
    request,
    truth: (_, ad) => ({ click: ad.pctr, cart: ad.pacr ?? 0, conversion: ad.pcvr ?? 0, sale: ad.item_price ?? 0 }),
  };
}

/** As in Alibaba's AuctionNet, the same 48 advertisers of six industries meet in every auction, and conversions are rare. */
function createDenseTraffic(seed: number): AuctionMarket {
  const draw = randomLogNormal.source(seededRandom(seed, 7))(0, 0.3);
  const errors = indices(6).map(() => indices(4).map(() => draw()));
  const advertisers = indices(48).map(() => ({ appeal: draw(), item_price: Math.round(60 * draw()) }));
  return {
    request(id, random) {
      const vary = (sigma: number): number => randomLogNormal.source(random)(0, sigma)();
      const rate = 0.004 * vary(0.5);
      const interests = errors.map(() => vary(0.5));
      const candidates = advertisers.map(({ appeal, item_price }, index) => ({
        unit_id: `u${index}`,
        category: String(index % 6),
        bid: 1,
        pctr: 0.5,
        pcvr: Math.min(0.5, rate * appeal * interests[index % 6] * vary(0.3)),
        item_price,
        budget_left: 1,
        bid_strategy: null,
      }));
      return { id, slots: 3, slot_weights: [1, 0.8, 0.6], user: { segment: Math.floor(4 * random()) }, candidates };
    },
    truth: ({ user }, { pctr, pcvr, category, item_price }) => ({
      click: pctr,
      cart: 0,
      conversion: (pcvr ?? 0) * errors[Number(category)][Number(user?.segment)],
      sale: item_price ?? 0,
    }),
  };
}

/** No default was chosen on these seeds. The forecast's goals apply to the first two markets together. */
const MARKETS: Array<{
  name: string;
  seeds: number[];
  logs?: number;
  options(seed: number): Parameters<typeof createBidderMarket>[1];
}> = [
  { name: 'errors by segment', seeds: [51, 52, 53, 54, 55], options: () => ({ errorsBy: 'segment' }) },
  { name: 'errors by category', seeds: [56, 57, 58, 59, 60], options: () => ({}) },
  { name: 'no bid_strategy', seeds: [61], options: () => ({ errorsBy: 'segment', labelled: false }) },
  { name: 'no errors', seeds: [62], options: (seed) => ({ traffic: createExactTraffic(seed) }) },
  {
    name: 'nothing to gain',
    seeds: [63],
    options: (seed) => ({ traffic: createExactTraffic(seed), strategies: ['budget'] }),
  },
  {
    name: 'dense',
    seeds: [64],
    logs: 20_000,
    options: (seed) => ({ traffic: createDenseTraffic(seed), strategies: ['budget', 'target'] }),
  },
];

/** `ctr · (bid · (cvr / pcvr)^a − b · cvr · price − c)` on the true rates, tuned for revenue with no loss of sales. */
function tuneHandMadeScore(market: BidderMarket): Mechanism {
  const build = ([power, salesShare, reserve]: number[]): Mechanism => ({
    name: 'learned',
    score(request) {
      const truths = request.candidates.map((ad) => ({ ...market.truth(request, ad), pcvr: ad.pcvr ?? 1 }));
      return {
        slopes: truths.map(({ click, conversion, pcvr }) => click * (conversion / pcvr) ** power),
        intercepts: truths.map(({ click, conversion, sale }) => -click * (salesShare * conversion * sale + reserve)),
      };
    },
  });
  const scenario = buildTrueScenario(market, [...simulateAuctionLogs(market.fork(), TUNING_LOGS, { seed: 98 })]);
  const goal = { weights: DEFAULT_AUCTION_SETTINGS.weights, floors: { gpm: 1 }, tolerance: 1 };
  const space = { start: [0.3, 0, 0], steps: [0.4, 0.02, 0.2], trials: TUNING_TRIALS };
  return build(
    search(goal, [scenario], { ...space, score: (point) => scoreLogs(scenario.replay, build(point)) }).point,
  );
}

function runSeed(name: string, market: BidderMarket, seed: number, logCount = TRAINING_LOGS) {
  const logs = [...simulateAuctionLogs(market, logCount, { seed })];
  const { model, verdict } = trainChallenger(logs, DEFAULT_AUCTION_SETTINGS);
  const random = seededRandom(seed, 99);
  const users: AuctionRequest[] = Array.from({ length: TEST_REQUESTS }, () => market.request('', random));
  const [before, ...after] = [gsp(), createMechanism({ model }), tuneHandMadeScore(market)].map((mechanism) =>
    measureSettled(market, mechanism, [...users, ...users, ...users]),
  );
  const [ours, handMade] = after.map((metrics) => mapMetrics((metric) => metrics[metric] / before[metric]));
  const { value, low, high } = verdict.challenger.objective;
  const change = (ratio: number): string => formatPercent(ratio - 1, 1);
  const row = {
    Market: name,
    Seed: seed,
    Gate: `${verdict.passed ? 'passed' : 'refused'}${verdict.tuned ? ', tuned' : ''}`,
    Forecast: `${change(value)} (${change(low)} to ${change(high)})`,
    Revenue: change(ours.rpm),
    Conversions: change(ours.cvr),
    Sales: change(ours.gpm),
    'Hand-made': `${change(handMade.rpm)}, ${change(handMade.gpm)}`,
  };
  console.error(formatTable([row]));
  return {
    name,
    ours: verdict.passed ? ours.rpm : 1,
    handMade: handMade.rpm,
    error: 100 * Math.abs(value - ours.rpm),
    isCovered: low <= ours.rpm && ours.rpm <= high,
  };
}

export default async function (): Promise<Row[]> {
  const chosen = process.env.ADKEEP_BENCH_SEEDS?.split(',').map(Number);
  const runs = MARKETS.flatMap(({ name, seeds, logs, options }) =>
    seeds
      .filter((seed) => chosen?.includes(seed) ?? true)
      .map((seed) => runSeed(name, createBidderMarket(seed, options(seed)), seed, logs)),
  );
  const rows = Object.entries(groupBy(runs, ({ name }) => name)).flatMap(([name, some]) =>
    compare(
      { name: `Settled auction revenue, ${name} (simulated)`, unit: '× GSP', goal: null },
      {
        ours: mean(some.map(({ ours }) => ours)),
        'hand-made, on the true rates': mean(some.map(({ handMade }) => handMade)),
      },
    ),
  );
  const forecasts = runs.filter(({ name }) => name.startsWith('errors by'));
  if (forecasts.length === 0) return rows;
  return [
    ...rows,
    ...compare(
      { name: "The forecast's worst error (simulated)", unit: 'points', better: 'lower', goal: 1 },
      { ours: Math.max(...forecasts.map(({ error }) => error)), 'the limit': FORECAST_GOAL_POINTS },
    ),
    ...compare(
      { name: "The forecast's interval covers the result (simulated)", unit: 'seeds', goal: COVERAGE_GOAL },
      { ours: forecasts.filter(({ isCovered }) => isCovered).length, 'all seeds': forecasts.length },
    ),
  ];
}
