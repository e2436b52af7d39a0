/** Runs `demo --serve`: the call list comes first, then the console's other pages, and then a live feed. */
import { once } from 'es-toolkit';
import { DAY_MS, type Day, formatDay } from '../../base/day.ts';
import { backtestBoth } from '../../calls/backtest/jobs.ts';
import type { CallList } from '../../calls/list/call.ts';
import { loadCallList } from '../../calls/list/jobs.ts';
import { ensureCallScores } from '../../calls/model/jobs.ts';
import { trainCalls } from '../../calls/model/training-jobs.ts';
import { defaultSettings } from '../../churn/model/settings.ts';
import { loadCheckpoint } from '../../churn/scoring/checkpoint-store.ts';
import { loadActiveScorer } from '../../churn/scoring/scorer-store.ts';
import { UNIT_CHURN } from '../../churn/training/card.ts';
import { ignoreTooLittleData } from '../../churn/training/gate.ts';
import { challengeChampion } from '../../churn/training/jobs.ts';
import { loadTrainingHistory } from '../../churn/training/store.ts';
import { issueCoupons } from '../../coupons/jobs.ts';
import { listCoupons, putRedemptions } from '../../coupons/store.ts';
import { DEFAULT_SOURCE } from '../../ingest/deliveries.ts';
import { putNotice } from '../../ingest/status/store.ts';
import type { Context } from '../../platform/process/context.ts';
import type { Post } from '../../platform/process/serve.ts';
import type { RecurringJob } from '../../platform/queue/job.ts';
import type { Marketplace, SimulatedRecords } from '../advertisers/marketplace.ts';
import { createBiasedMarket } from '../auctions/biased-market.ts';
import { createAdServer, prepareAuctionDemo, reportOnAuctionDemo } from './auction-jobs.ts';
import { type DemoOptions, storeSimulation } from './history-jobs.ts';

/** The feed runs this much faster than real time, so that a simulated day takes two minutes. */
const SPEED_UP = DAY_MS / 120_000;
/** No day may lie in the future, so the history ends this long ago. That leaves the feed an hour to run. */
const DAYS_TO_PLAY = 30;
/** The model of units does not see this many last days. The daily job scores them, so that its real accuracy shows. */
const UNSEEN_DAYS = 12;

const FEED_SECONDS = 5;
const AUCTIONS_EACH_TIME = 100;
const LIST_LENGTH = 15;

export const DEMO_SETTINGS = {
  ADKEEP_COUPON_BUDGET: '1000',
  ADKEEP_COUPON_CAP: '200',
  ADKEEP_COUPON_MAX_AGE_DAYS: '100000',
  ADKEEP_QUIET_SECONDS: '0',
  // Daily retraining would come every two minutes, and keep a core busy.
  ADKEEP_RETRAIN: 'false',
};

export const STILL_FILLING =
  'The call list is ready. The other pages are still being filled, which takes about a minute.';

/** Does no more than the call list needs, because the link waits for it. */
export async function prepareCallList(
  context: Context,
  options: DemoOptions,
): Promise<{ market: Marketplace; calls: CallList }> {
  const market = await storeSimulation(context, options, DAYS_TO_PLAY);
  options.progress?.('Training', 0);
  await Promise.all([trainCalls(context), putNotice(context.store, STILL_FILLING)]);
  return { market, calls: await loadCallList(context, { limit: LIST_LENGTH }) };
}

async function trainUnitModel(context: Context): Promise<void> {
  const history = await loadTrainingHistory(context.store, defaultSettings());
  await challengeChampion(context, defaultSettings(), undefined, {
    ...history,
    through: history.through - UNSEEN_DAYS,
  });
}

async function isScored(context: Context, day: Day): Promise<boolean> {
  const scorer = await loadActiveScorer(context, UNIT_CHURN);
  const checkpoint = await loadCheckpoint(context.store, { source: DEFAULT_SOURCE, lastClosed: day, scorer });
  return checkpoint?.day === day && checkpoint.model === scorer.id;
}

/** Issues the coupons for the last simulated day, which must be scored, hands them out and stores the redemptions. */
async function handOutCoupons(context: Context, market: Marketplace): Promise<void> {
  await ensureCallScores(context, { source: DEFAULT_SOURCE, day: market.day - 1 });
  await issueCoupons(context);
  const coupons = await listCoupons(context.store, { day: formatDay(market.day - 1), arm: 'treated' }, 100_000);
  const redeemed = coupons.filter(({ advertiser_id, amount }) => market.giveCoupon(advertiser_id, amount));
  await putRedemptions(
    context.store,
    redeemed.map(({ id }) => ({ coupon_id: id })),
  );
}

/** Each call sends what has happened since the last: actions as they come, and a day's reports when it ends. */
function createFeed(context: Context, market: Marketplace, post: Post): () => Promise<void> {
  let today: SimulatedRecords | undefined;
  let dayStartedAt = 0;
  return async () => {
    if (!today) {
      // The day before must be scored first, since its coupons change what advertisers do.
      if (!(await isScored(context, market.day - 1))) return;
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
export function createDemoJobs(context: Context, market: Marketplace, seed: number, post: Post): RecurringJob[] {
  const ads = createBiasedMarket(seed);
  const sendAuctions = createAdServer(ads, post);
  const sendRecords = createFeed(context, market, post);
  let isFilled = false;

  async function fillOtherPages(): Promise<void> {
    await Promise.all([
      trainUnitModel(context)
        .then(() => backtestBoth(context, {}))
        .catch(ignoreTooLittleData),
      prepareAuctionDemo(context, ads).then(() => reportOnAuctionDemo(context)),
    ]);
    await putNotice(context.store, null);
    isFilled = true;
  }

  async function feed(): Promise<void> {
    if (isFilled) await Promise.all([sendRecords(), sendAuctions(AUCTIONS_EACH_TIME)]);
  }

  return [
    { name: 'demo-pages', service: 'trainer', everySeconds: DAY_MS / 1000, run: once(fillOtherPages) },
    { name: 'demo-feed', service: 'scorer', everySeconds: FEED_SECONDS, neverRests: true, run: feed },
  ];
}
