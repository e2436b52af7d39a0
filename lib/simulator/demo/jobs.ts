/** The demo that serves: a past that fills every page of the console, and a feed that goes on from there. */

import type { RecurringJob } from '../../../services/jobs.ts';
import { DAY_MS, formatDay } from '../../base/day.ts';
import { zoneNamed } from '../../base/time-zone.ts';
import { backtest } from '../../churn/backtest/jobs.ts';
import { moveBookmark, readBookmark, type Series } from '../../churn/scoring/checkpoint-store.ts';
import { scoreDay } from '../../churn/scoring/jobs.ts';
import { train } from '../../churn/training/jobs.ts';
import { issueCoupons } from '../../coupons/jobs.ts';
import { listCoupons, putRedemptions } from '../../coupons/store.ts';
import { DEFAULT_SOURCE } from '../../ingest/deliveries.ts';
import type { Ports } from '../../platform/process/context.ts';
import { scorerInUse } from '../../registry/jobs.ts';
import { type AuctionMarket, biasedMarket } from '../auctions.ts';
import { Marketplace } from '../marketplace.ts';
import { prepareAuctionDemo, reportOnAuctionDemo, simulatedAdServer } from './auction-jobs.ts';
import { type DemoOptions, storeDays } from './history-jobs.ts';

/** A simulated day takes two minutes. No day may lie in the future, so the past ends a month ago: an hour's play. */
const PACE = DAY_MS / 120_000;
const DAYS_TO_PLAY = 30;

/**
 * Nearly everyone is chosen for a coupon once, since measuring the effect takes that many. It happens early, because
 * the four weeks after a coupon give no labels, and the model is judged on the latest ones.
 */
const DAYS_BEFORE_COUPONS = 32;
const DAYS_BETWEEN_ROUNDS = 3;
/** Days before the end that the first model scored, so that its real accuracy can be shown. */
const SCORED_DAYS_AGO = [19, 16, 13, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1];

export const DEMO_SETTINGS = {
  ADKEEP_COUPON_BUDGET: '1000',
  ADKEEP_COUPON_CAP: '200',
  ADKEEP_QUIET_SECONDS: '0',
};
export const FEWEST_DEMO_DAYS = 100;

export interface Stage {
  market: Marketplace;
  ads: AuctionMarket;
}

const KIND = { level: 'unit', task: 'churn' } as const;
const source = DEFAULT_SOURCE;

async function seriesOf(ports: Ports, market: Marketplace): Promise<Series> {
  return { source, lastClosed: market.day - 1, scorer: await scorerInUse(ports, KIND) };
}

/** Plays the marketplace's side for the day just simulated, once it is scored: hands out its coupons, and reports back. */
async function playWithCoupons(ports: Ports, market: Marketplace): Promise<void> {
  await issueCoupons(ports);
  const coupons = await listCoupons(ports.store, { day: formatDay(market.day - 1), arm: 'treated' }, 100_000);
  const redeemed = coupons.filter(({ advertiser_id, amount }) => market.giveCoupon(advertiser_id, amount));
  await putRedemptions(
    ports.store,
    redeemed.map(({ id }) => ({ coupon_id: id })),
  );
}

export async function stageDemo(ports: Ports, { advertisers, days, seed, progress }: DemoOptions): Promise<Stage> {
  const start = zoneNamed(ports.settings.timeZone).today() - DAYS_TO_PLAY - days;
  const [market, ads] = [new Marketplace({ advertisers, seed, start }), biasedMarket(seed)];
  const score = (day: number): Promise<unknown> => scoreDay(ports, { ...KIND, source, day, progress });

  async function livePast(): Promise<void> {
    await storeDays(ports, market, DAYS_BEFORE_COUPONS, progress);
    await train(ports, { progress });
    const generous = { ...ports, settings: { ...ports.settings, couponBudget: 125 * advertisers } };
    for (const wait of [
      DAYS_BETWEEN_ROUNDS,
      DAYS_BETWEEN_ROUNDS,
      days - DAYS_BEFORE_COUPONS - 2 * DAYS_BETWEEN_ROUNDS,
    ]) {
      await score(market.day - 1);
      await playWithCoupons(generous, market);
      await storeDays(ports, market, wait, progress);
    }
    for (const ago of SCORED_DAYS_AGO) await score(market.day - 1 - ago);
    // The daily job starts at the last day, and does not go back over the rest.
    await moveBookmark(ports.store, await seriesOf(ports, market), market.day - 2, '');
  }
  await Promise.all([livePast(), prepareAuctionDemo(ports, ads).then(() => reportOnAuctionDemo(ports))]);
  return { market, ads };
}

export type Post = (path: string, body?: object) => Promise<unknown>;

/** Each call sends what has happened since the last: actions as they come, and a day's reports when it ends. */
function simulatedFeed(ports: Ports, market: Marketplace, post: Post): () => Promise<void> {
  let today: ReturnType<Marketplace['step']> | undefined;
  let dawn = 0;
  return async () => {
    if (!today) {
      // The day before must be scored first, since its coupons change what advertisers do.
      const series = await seriesOf(ports, market);
      if ((await readBookmark(ports.store, series))?.day !== series.lastClosed) return;
      await playWithCoupons(ports, market);
      [today, dawn] = [market.step(), Date.now()];
    }
    const day = market.day - 1;
    const now = Math.min(Date.now(), day * DAY_MS + (Date.now() - dawn) * PACE);
    const past = today.actions.filter(({ time }) => Date.parse(time) <= now);
    if (past.length > 0) await post('/v1/actions', past);
    today.actions = today.actions.filter(({ time }) => Date.parse(time) > now);
    if (now < (day + 1) * DAY_MS) return;
    await post('/v1/reports', today.reports);
    await post(`/v1/days/${formatDay(day)}/close`);
    today = undefined;
  };
}

/** The feeds go through the API, as a user's would. */
export function demoJobs(ports: Ports, { market, ads }: Stage, post: Post): RecurringJob[] {
  const sendAuctions = simulatedAdServer(ads, post);
  const everyMs = 1000;
  return [
    { name: 'demo-feed', role: 'scorer', everyMs, run: simulatedFeed(ports, market, post) },
    { name: 'demo-auctions', role: 'scorer', everyMs, run: () => sendAuctions(50) },
    { name: 'demo-backtest', role: 'trainer', everyMs: DAY_MS, run: () => backtest(ports, KIND) },
  ];
}
