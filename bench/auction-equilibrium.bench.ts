/**
 * Measures the default training in simulated markets whose bidders react. Every true figure comes from running the market's
 * own controllers under the mechanism, and none from the replay.
 */

import { gsp, type Mechanism } from '../lib/auction/mechanism/mechanism.ts';
import { createMechanism } from '../lib/auction/mechanism/spec.ts';
import { mapMetrics } from '../lib/auction/metrics.ts';
import { scoreLogs } from '../lib/auction/training/equilibrium.ts';
import { trainChallenger } from '../lib/auction/training/gate.ts';
import { search } from '../lib/auction/training/search.ts';
import { DEFAULT_AUCTION_SETTINGS } from '../lib/auction/training/settings.ts';
import { formatPercent } from '../lib/base/format.ts';
import { mean } from '../lib/base/numbers.ts';
import { seededRandom } from '../lib/base/random.ts';
import { formatTable } from '../lib/base/text-table.ts';
import { createBiasedMarket, createUnits } from '../lib/simulator/auctions/biased-market.ts';
import { type BidderMarket, createBidderMarket, measureSettled } from '../lib/simulator/auctions/bidder-market.ts';
import { buildTrueScenario, simulateAuctionLogs } from '../lib/simulator/auctions/market.ts';
import type { AuctionRequest } from '../schemas/generated.ts';
import { compare, type Row } from './harness.ts';

const TRAINING_LOGS = 40_000;
const TUNING_LOGS = 5000;
const TUNING_TRIALS = 50;
/** The same two days of users come three times over, since drawing them takes longer than the auctions do. */
const TEST_REQUESTS = 24_000;

/** The server's predictions are the true rates. */
function createExactMarket(seed: number): BidderMarket {
  const { request } = createBiasedMarket(seed, { units: createUnits(240, 80) });
  return createBidderMarket(seed, {
    traffic: {
      request,
      truth: (_, ad) => ({ click: ad.pctr, cart: ad.pacr ?? 0, conversion: ad.pcvr ?? 0, sale: ad.item_price ?? 0 }),
    },
  });
}

/** No default was chosen on these seeds. */
const MARKETS: Array<{ name: string; seeds: number[]; create(seed: number): BidderMarket }> = [
  {
    name: 'errors by segment',
    seeds: [11, 12, 13, 14, 15],
    create: (seed) => createBidderMarket(seed, { errorsBy: 'segment' }),
  },
  { name: 'errors by category', seeds: [16, 17, 18, 19, 20], create: (seed) => createBidderMarket(seed) },
  { name: 'no errors', seeds: [21], create: createExactMarket },
  {
    name: 'no bid_strategy',
    seeds: [22],
    create: (seed) => createBidderMarket(seed, { errorsBy: 'segment', labelled: false }),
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

function runSeed(name: string, market: BidderMarket, seed: number) {
  const logs = [...simulateAuctionLogs(market, TRAINING_LOGS, { seed })];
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
  return { ours: verdict.passed ? ours.rpm : 1, handMade: handMade.rpm };
}

export default async function (): Promise<Row[]> {
  return MARKETS.flatMap(({ name, seeds, create }) => {
    const runs = seeds.map((seed) => runSeed(name, create(seed), seed));
    return compare(
      { name: `Settled auction revenue, ${name} (simulated)`, unit: '× GSP', goal: null },
      {
        ours: mean(runs.map(({ ours }) => ours)),
        'hand-made, on the true rates': mean(runs.map(({ handMade }) => handMade)),
      },
    );
  });
}
