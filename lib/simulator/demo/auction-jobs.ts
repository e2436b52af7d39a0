/** The demo's auction: simulated logs, a mechanism learned from them, and an ad server that calls it. */
import type { AuctionResult } from '../../../schemas/generated.ts';
import { appendAuctionLogs } from '../../auction/logs/store.ts';
import { setShare } from '../../auction/rollout/jobs.ts';
import { auditAuction, traceFrontier, trainAuction } from '../../auction/training/jobs.ts';
import { parseWeights } from '../../auction/training/settings.ts';
import { DAY_MS } from '../../base/day.ts';
import { seeded } from '../../base/random.ts';
import type { Ports } from '../../platform/process/context.ts';
import { type AuctionMarket, auctionLogs, respond } from '../auctions.ts';

const LOGS = 12_000;

/** Stores a day of GSP's logs, learns from them briefly, and gives the champion half of the traffic. */
export async function prepareAuctionDemo(ports: Ports, market: AuctionMarket): Promise<void> {
  const end = Date.now();
  await appendAuctionLogs(ports.store, [...auctionLogs(market, LOGS, { start: end - DAY_MS, end })]);
  const { state } = await trainAuction(ports, { weights: parseWeights('rpm=0.7,gpm=0.3'), tolerance: 0.5, steps: 750 });
  if (state === 'champion') await setShare(ports, { share: 0.5, guardrail: 0.2 });
}

/** The slower reports, for the console. */
export async function reportOnAuctionDemo(ports: Ports): Promise<void> {
  await auditAuction(ports);
  await traceFrontier(ports, { steps: 200 });
}

/** Each call of the result runs so many auctions through `post`, and then sends what the users did. */
export function simulatedAdServer(
  market: AuctionMarket,
  post: (path: string, body: object) => Promise<unknown>,
): (auctions: number) => Promise<void> {
  const started = Date.now();
  const random = seeded(started);
  let sent = 0;
  return async (auctions) => {
    const feedback: object[] = [];
    for (let left = auctions; left > 0; left--) {
      const request = market.request(`${started}-${sent++}`, random);
      const { winners } = (await post('/v1/auctions', request)) as AuctionResult;
      const clicked = respond(market, request, winners, random).filter((ad) => ad.clicked);
      feedback.push(...clicked.map((ad) => ({ ...ad, auction_id: request.id })));
    }
    await post('/v1/feedback', feedback);
  };
}
