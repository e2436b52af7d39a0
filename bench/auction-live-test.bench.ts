/** Measures whether a live test finds what a full rollout earns, in simulated markets whose bidders react. */
import { memoize } from 'es-toolkit';
import { gsp, type Mechanism, runAuction } from '../lib/auction/mechanism/mechanism.ts';
import { type AuctionMetrics, type Metric, mapMetrics } from '../lib/auction/metrics.ts';
import { formatChange, formatChangeWithInterval } from '../lib/auction/render.ts';
import { type AbTest, type AuctionGroup, analyzeAbTest } from '../lib/auction/rollout/ab-test.ts';
import { indices, mean, sum } from '../lib/base/numbers.ts';
import { seededRandom } from '../lib/base/random.ts';
import type { Estimate } from '../lib/base/statistics/intervals.ts';
import { formatTable } from '../lib/base/text-table.ts';
import { type BidderMarket, createBidderMarket, measureSettled } from '../lib/simulator/auctions/bidder-market.ts';
import { simulateResponses } from '../lib/simulator/auctions/market.ts';
import type { AuctionRequest, ShownAd } from '../schemas/generated.ts';
import type { Row } from './harness.ts';

const SEEDS = indices(10).map((index) => index + 1);
const REQUESTS_PER_DAY = 12_000;
const DAYS = 6;
/** This is the default of `--settle-hours`. */
const SETTLING_DAYS = 2;
const COVERAGE_GOAL = 0.9;

/** It corrects both predicted rates. That loses revenue until bidders adjust, so it is hard for a test to measure. */
function createCorrectedGsp(market: BidderMarket, requests: AuctionRequest[]): Mechanism {
  const score = memoize((id: string) => {
    const request = requests[Number(id)];
    const slopes = request.candidates.map((ad) => {
      const { click, conversion } = market.truth(request, ad);
      return (click * conversion) / (ad.pcvr || conversion);
    });
    return { slopes, intercepts: slopes.map(() => 0) };
  });
  return { name: 'learned', score: ({ id }) => score(id) };
}

const sumOutcomes = (shown: ShownAd[]): AuctionMetrics => ({
  rpm: sum(shown.map(({ clicked, cpc }) => (clicked ? cpc : 0))),
  ctr: shown.filter(({ clicked }) => clicked).length,
  acr: shown.filter(({ carted }) => carted).length,
  cvr: shown.filter(({ converted }) => converted).length,
  gpm: sum(shown.map(({ gmv }) => gmv ?? 0)),
});

function toGroup(isChampion: boolean, outcomes: AuctionMetrics[]): AuctionGroup {
  const means = mapMetrics((metric) => mean(outcomes.map((one) => one[metric])));
  const variances = mapMetrics((metric) => mean(outcomes.map((one) => (one[metric] - means[metric]) ** 2)));
  return { isChampion, market: '', auctions: outcomes.length, explored: 0, means, variances };
}

/** Each arm draws on its own market's budgets, unless both are given the same market. It sees only users' responses. */
function runTest(markets: BidderMarket[], champion: Mechanism, requests: AuctionRequest[], seed: number): AbTest {
  const random = seededRandom(seed, 7);
  const arms = [champion, gsp()].map((mechanism, index) => ({
    mechanism,
    market: markets[index],
    outcomes: [] as AuctionMetrics[],
  }));
  for (let count = 0; count < arms.length * DAYS * REQUESTS_PER_DAY; count++) {
    const { mechanism, market, outcomes } = arms[Math.floor(random() * arms.length)];
    const request = market.placeBids(requests[Math.floor(random() * requests.length)]);
    const { winners } = runAuction(mechanism, request);
    market.observe(request, winners);
    if (count < arms.length * SETTLING_DAYS * REQUESTS_PER_DAY) continue;
    outcomes.push(sumOutcomes(simulateResponses(market, request, winners, random)));
  }
  return analyzeAbTest({ groups: arms.map(({ mechanism, outcomes }) => toGroup(mechanism === champion, outcomes)) });
}

function runSeed(seed: number) {
  const market = createBidderMarket(seed);
  const random = seededRandom(seed, 6);
  const requests = indices(DAYS * REQUESTS_PER_DAY).map((index) => market.request(String(index), random));
  const champion = createCorrectedGsp(market, requests);
  const [ours, theirs] = [champion, gsp()].map((mechanism) => measureSettled(market, mechanism, requests));
  const shared = market.fork();
  const result = {
    settled: mapMetrics((metric) => ours[metric] / theirs[metric]),
    budget: runTest([market.fork(), market.fork()], champion, requests, seed).ratios as Record<Metric, Estimate>,
    request: runTest([shared, shared], champion, requests, seed).ratios as Record<Metric, Estimate>,
  };
  const rows = (['rpm', 'gpm'] as const).map((metric) => ({
    [`Seed ${seed}`]: metric,
    Settled: formatChange(result.settled[metric]),
    'Split by budget': formatChangeWithInterval(result.budget[metric]),
    'Split by request': formatChangeWithInterval(result.request[metric]),
  }));
  console.error(`${formatTable(rows)}\n`);
  return result;
}

export default async function benchmark(): Promise<Row[]> {
  const results = SEEDS.map(runSeed);
  return (['rpm', 'gpm'] as const).flatMap((metric) =>
    (['budget', 'request'] as const).map((split) => {
      const covered = results.filter(({ settled, [split]: ratios }) => {
        return ratios[metric].low <= settled[metric] && settled[metric] <= ratios[metric].high;
      }).length;
      return {
        name: `Live test split by ${split} covers the settled ${metric} (simulated)`,
        unit: 'seeds',
        ours: covered,
        peer: SEEDS.length,
        peer_name: 'all seeds',
        ratio: covered / SEEDS.length,
        goal: split === 'budget' ? COVERAGE_GOAL : null,
      };
    }),
  );
}
