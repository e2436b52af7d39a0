/** Prepares `demo --serve`: a history that fills every page of the console, and a live feed that continues it. */
import { DAY_MS, formatDay } from '../../base/day.ts';
import { getTimeZone } from '../../base/time-zone.ts';
import { ensureCallScores } from '../../calls/model/jobs.ts';
import { trainModels } from '../../calls/model/training-jobs.ts';
import { backtest } from '../../churn/backtest/jobs.ts';
import { loadCheckpoint, saveCheckpoint } from '../../churn/scoring/checkpoint-store.ts';
import { scoreDay } from '../../churn/scoring/jobs.ts';
import type { ScoringSeries } from '../../churn/scoring/plan-scoring.ts';
import { loadActiveScorer } from '../../churn/scoring/scorer-store.ts';
import { issueCoupons } from '../../coupons/jobs.ts';
import { listCoupons, putRedemptions } from '../../coupons/store.ts';
import { DEFAULT_SOURCE } from '../../ingest/deliveries.ts';
import type { Context } from '../../platform/process/context.ts';
import type { Post } from '../../platform/process/serve.ts';
import type { RecurringJob } from '../../platform/queue/job.ts';
import { Marketplace, type SimulatedRecords } from '../advertisers/marketplace.ts';
import { createBiasedMarket } from '../auctions/biased-market.ts';
import type { AuctionMarket } from '../auctions/market.ts';
import { createAdServer, prepareAuctionDemo, reportOnAuctionDemo } from './auction-jobs.ts';
import { type DemoOptions, storeDays } from './history-jobs.ts';

/** The feed runs this much faster than real time, so that a simulated day takes two minutes. */
const SPEED_UP = DAY_MS / 120_000;
/** No day may lie in the future, so the history ends this long ago. That leaves the feed an hour to run. */
const DAYS_TO_PLAY = 30;

/**
 * Coupons start soon after the call list has its first model. That is early, because the four weeks after a coupon give
 * no labels, and the churn model is judged on the latest ones.
 */
const DAYS_BEFORE_COUPONS = 45;
const DAYS_BETWEEN_ROUNDS = 5;
const COUPON_BUDGET_PER_ADVERTISER = 125;
/** Days before the end that the first model scored, so that its real accuracy can be shown. */
const SCORED_DAYS_AGO = [19, 16, 13, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1];

const AUCTIONS_PER_SECOND = 50;

export const DEMO_SETTINGS = {
  ADKEEP_COUPON_BUDGET: '1000',
  ADKEEP_COUPON_CAP: '200',
  ADKEEP_COUPON_MAX_AGE_DAYS: '100000',
  ADKEEP_QUIET_SECONDS: '0',
};
export const MIN_DEMO_DAYS = 100;

interface Demo {
  market: Marketplace;
  ads: AuctionMarket;
}

const UNIT_CHURN = { level: 'unit', task: 'churn' } as const;
const source = DEFAULT_SOURCE;

async function loadSeries(context: Context, market: Marketplace): Promise<ScoringSeries> {
  return { source, lastClosed: market.day - 1, scorer: await loadActiveScorer(context, UNIT_CHURN) };
}

/** Issues the coupons for the last simulated day, which must be scored, hands them out and stores the redemptions. */
async function handOutCoupons(context: Context, market: Marketplace): Promise<void> {
  await ensureCallScores(context, { source, day: market.day - 1 });
  await issueCoupons(context);
  const coupons = await listCoupons(context.store, { day: formatDay(market.day - 1), arm: 'treated' }, 100_000);
  const redeemed = coupons.filter(({ advertiser_id, amount }) => market.giveCoupon(advertiser_id, amount));
  await putRedemptions(
    context.store,
    redeemed.map(({ id }) => ({ coupon_id: id })),
  );
}

export async function prepareDemo(context: Context, { advertisers, days, seed, progress }: DemoOptions): Promise<Demo> {
  const start = getTimeZone(context.settings.timeZone).today() - DAYS_TO_PLAY - days;
  const market = new Marketplace({ advertisers, seed, start });
  const ads = createBiasedMarket(seed);
  const score = (day: number): Promise<unknown> => scoreDay(context, { ...UNIT_CHURN, source, day, progress });

  async function storeHistory(): Promise<void> {
    await storeDays(context, market, DAYS_BEFORE_COUPONS, progress);
    await trainModels(context, { progress });
    const withLargeBudget = {
      ...context,
      settings: { ...context.settings, couponBudget: COUPON_BUDGET_PER_ADVERTISER * advertisers },
    };
    const remainingDays = days - DAYS_BEFORE_COUPONS - 2 * DAYS_BETWEEN_ROUNDS;
    for (const daysAfterRound of [DAYS_BETWEEN_ROUNDS, DAYS_BETWEEN_ROUNDS, remainingDays]) {
      await score(market.day - 1);
      await handOutCoupons(withLargeBudget, market);
      await storeDays(context, market, daysAfterRound, progress);
    }
    for (const ago of SCORED_DAYS_AGO) await score(market.day - 1 - ago);
    // The daily job starts at the last day, and does not go back over the rest.
    const series = await loadSeries(context, market);
    await saveCheckpoint(context.store, series, {
      day: market.day - 2,
      model: series.scorer.id,
      revision: '',
      holes: [],
    });
  }
  await Promise.all([storeHistory(), prepareAuctionDemo(context, ads).then(() => reportOnAuctionDemo(context))]);
  return { market, ads };
}

/** Each call sends what has happened since the last: actions as they come, and a day's reports when it ends. */
function createFeed(context: Context, market: Marketplace, post: Post): () => Promise<void> {
  let today: SimulatedRecords | undefined;
  let dayStartedAt = 0;
  return async () => {
    if (!today) {
      // The day before must be scored first, since its coupons change what advertisers do.
      const series = await loadSeries(context, market);
      if ((await loadCheckpoint(context.store, series))?.day !== series.lastClosed) return;
      await handOutCoupons(context, market);
      today = market.step();
      dayStartedAt = Date.now();
    }
    const day = market.day - 1;
    const now = Math.min(Date.now(), day * DAY_MS + (Date.now() - dayStartedAt) * SPEED_UP);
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
export function createDemoJobs(context: Context, { market, ads }: Demo, post: Post): RecurringJob[] {
  const sendAuctions = createAdServer(ads, post);
  return [
    { name: 'demo-feed', service: 'scorer', everySeconds: 1, run: createFeed(context, market, post) },
    { name: 'demo-auctions', service: 'scorer', everySeconds: 1, run: () => sendAuctions(AUCTIONS_PER_SECOND) },
    {
      name: 'demo-backtest',
      service: 'trainer',
      everySeconds: DAY_MS / 1000,
      run: () => backtest(context, UNIT_CHURN),
    },
  ];
}
