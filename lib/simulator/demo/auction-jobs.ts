/** The demo's auction: simulated logs, a mechanism learned from them, and an ad server that calls it. */
import type { AuctionResult } from '../../../schemas/generated.ts';
import { appendAuctionLogs } from '../../auction/logs/store.ts';
import { setShare } from '../../auction/rollout/jobs.ts';
import { auditAuction, traceFrontier, trainAuction } from '../../auction/training/jobs.ts';
import { parseWeights } from '../../auction/training/settings.ts';
import { DAY_MS } from '../../base/day.ts';
import { seededRandom } from '../../base/random.ts';
import type { Context } from '../../platform/process/context.ts';
import type { Post } from '../../platform/process/serve.ts';
import { type AuctionMarket, simulateAuctionLogs, simulateResponses } from '../auctions/market.ts';

const LOG_COUNT = 12_000;

/** Stores a day of GSP's logs, learns from them briefly, and gives the champion half of the traffic. */
export async function prepareAuctionDemo(context: Context, market: AuctionMarket): Promise<void> {
  const end = Date.now();
  await appendAuctionLogs(context.store, [...simulateAuctionLogs(market, LOG_COUNT, { start: end - DAY_MS, end })]);
  const { state } = await trainAuction(context, {
    weights: parseWeights('rpm=0.7,gpm=0.3'),
    tolerance: 0.5,
    steps: 750,
  });
  if (state === 'champion') await setShare(context, { share: 0.5, guardrail: 0.2 });
}

/** Computes the audit and the frontier, which the console shows. */
export async function reportOnAuctionDemo(context: Context): Promise<void> {
  await auditAuction(context);
  await traceFrontier(context, { steps: 200 });
}

/** Each call of the result posts that many auction requests, and then the users' feedback on them. */
export function createAdServer(market: AuctionMarket, post: Post): (auctions: number) => Promise<void> {
  const started = Date.now();
  const random = seededRandom(started);
  let sent = 0;
  return async (auctions) => {
    const feedback: object[] = [];
    for (let left = auctions; left > 0; left--) {
      const request = market.request(`${started}-${sent++}`, random);
      const { winners } = (await post('/v1/auctions', request)) as AuctionResult;
      const clicked = simulateResponses(market, request, winners, random).filter((ad) => ad.clicked);
      feedback.push(...clicked.map((ad) => ({ ...ad, auction_id: request.id })));
    }
    await post('/v1/feedback', feedback);
  };
}
