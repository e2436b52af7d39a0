/** Turns the newest closed day's scores into coupons, and reports on what they have done. */
import { randomUUID } from 'node:crypto';
import { sumBy } from 'es-toolkit';
import { type Coupon, couponSchema, type Redemption, redemptionSchema } from '../../schemas/generated.ts';
import type { OutboxTopic } from '../alerts/outbox/store.ts';
import { type Day, formatDay } from '../base/day.ts';
import { UserError } from '../base/errors.ts';
import { sum } from '../base/numbers.ts';
import { scoreDay } from '../churn/scoring/jobs.ts';
import { loadActiveScorer } from '../churn/scoring/scorer-store.ts';
import { loadChurnModel } from '../churn/training/store.ts';
import { OUTCOME_DAYS } from '../churn/windows/coupon-treatment.ts';
import { listClosedRanges, listDays } from '../ingest/days/store.ts';
import { MAX_LIVE_LAG_DAYS } from '../ingest/feeds/health.ts';
import { isBackfilling } from '../ingest/feeds/jobs.ts';
import { decideOnce } from '../platform/clickhouse/decisions.ts';
import type { Store } from '../platform/clickhouse/store.ts';
import type { Input } from '../platform/inputs/input.ts';
import type { Context } from '../platform/process/context.ts';
import { workerClient } from '../platform/process/workers.ts';
import type { RecurringJob } from '../platform/queue/job.ts';
import { buildCandidate, type CouponCandidate } from './candidates.ts';
import { type Assignment, computeSourceBudget, planCoupons } from './plan.ts';
import {
  type CouponTotals,
  extendLedger,
  listPlans,
  loadCouponTotals,
  type Plan,
  type PlanTotals,
  putRedemptions,
  TRIGGERS,
} from './store.ts';
import type { couponTasks } from './tasks.ts';
import { chooseTargeting, type TrialAnalysis } from './trial-analysis.ts';
import { findScoringModel, loadTrials, type ScoredDay, streamAdvertiserScores } from './trials-store.ts';

/** Unless a cap is set, no coupon takes more of the day's budget than this. */
const DEFAULT_CAP_SHARE = 0.2;
const SPEND_SHARE_DAYS = 7;

const inWorker = workerClient<typeof couponTasks>();

/** Lists each source's last closed day. A source that is far behind the others is loading history, and is left out. */
async function listLiveDays(store: Store): Promise<{ source: string; day: Day }[]> {
  const sources = await listClosedRanges(store);
  const newest = Math.max(...sources.map(({ last }) => last));
  return sources
    .filter(({ last }) => newest - last < MAX_LIVE_LAG_DAYS)
    .map(({ source, last }) => ({ source, day: last }));
}

/** Computes a source's share of all sources' spend in their last week. */
async function loadSpendShare(store: Store, source: string): Promise<number> {
  const spends = new Map<string, number>();
  for (const newest of await listLiveDays(store)) {
    const closed = (await listDays(store, newest.source)).filter(({ state }) => state === 'closed');
    const week = closed.slice(-SPEND_SHARE_DAYS);
    spends.set(
      newest.source,
      sumBy(week, ({ cost }) => Math.max(0, Number(cost))),
    );
  }
  return (spends.get(source) ?? 0) / sum([...spends.values()]) || 0;
}

async function makePlan({ store, settings }: Context, scored: ScoredDay, earlier: PlanTotals[], salt: string) {
  const { couponBudget = Infinity, couponCap = DEFAULT_CAP_SHARE * couponBudget, couponCooldownDays } = settings;
  const { source, day } = scored;
  const others = earlier.filter((plan) => plan.day === formatDay(day) && plan.source !== source);
  const givenElsewhere = sumBy(others, ({ given }) => given);
  const budget = computeSourceBudget(couponBudget, await loadSpendShare(store, source), givenElsewhere);

  const model = await loadChurnModel(store, scored.model);
  const candidates: CouponCandidate[] = [];
  for await (const advertisers of streamAdvertiserScores(store, scored, couponCooldownDays)) {
    for (const { units } of advertisers) candidates.push(buildCandidate(units, model.settings));
  }
  const targeting = chooseTargeting(await loadTrials(store));
  const chosen = planCoupons(candidates, targeting, { day, budget, cap: couponCap, salt });
  return { day: formatDay(day), source, targeting: targeting.name, budget, chosen } satisfies Plan;
}

/** Plans each source's newest closed day, once a model has scored it. Any number of replicas may run it at once. */
export async function issueCoupons(context: Context): Promise<void> {
  const { store, settings } = context;
  await extendLedger(store, async (earlier) => {
    if (!settings.couponBudget) return undefined;
    for (const { source, day } of await listLiveDays(store)) {
      if (earlier.some((plan) => plan.source === source && plan.day >= formatDay(day))) continue;
      const model = await findScoringModel(store, source, day);
      if (!model || (await isBackfilling(context, source, day))) continue;
      return makePlan(context, { source, day, model }, earlier, await decideOnce(store, 'coupon-salt', randomUUID()));
    }
  });
}

export interface Preview extends Omit<Plan, 'budget' | 'chosen'> {
  /** This is null if there is no limit. */
  budget: number | null;
  /** This day's real plan has been made already. */
  issued: boolean;
  chosen: Pick<Assignment, 'advertiser_id' | 'offer' | 'chosen_by' | 'spend_at_risk' | 'expected_saving'>[];
}

/** Shows whom `issueCoupons` would choose. It stores no plan, and does not reveal who would be held out. */
export async function previewCoupons(context: Context): Promise<Preview[]> {
  const { store } = context;
  const scorer = await loadActiveScorer(context, { level: 'unit', task: 'churn' });
  if (!scorer.model) throw new UserError('too-little-data', 'Coupons need a churn model of units. Run: adkeep train');
  const earlier = await listPlans(store);
  const previews: Preview[] = [];
  for (const { source, day } of await listLiveDays(store)) {
    if ((await findScoringModel(store, source, day)) !== scorer.id) await scoreDay(context, { source, day, scorer });
    const plan = await makePlan(context, { source, day, model: scorer.id }, earlier, 'preview');
    previews.push({
      ...plan,
      budget: Number.isFinite(plan.budget) ? plan.budget : null,
      issued: earlier.some((made) => made.source === source && made.day === plan.day),
      chosen: plan.chosen.map(({ advertiser_id, offer, chosen_by, spend_at_risk, expected_saving }) => {
        return { advertiser_id, offer, chosen_by, spend_at_risk, expected_saving };
      }),
    });
  }
  return previews;
}

export interface CouponReport extends TrialAnalysis {
  /** The day's budget as it is set now. */
  budget: number | null;
  totals: CouponTotals;
  /** Newest first. */
  plans: PlanTotals[];
  outcome_days: number;
}

export async function reportCoupons({ store, settings }: Context): Promise<CouponReport> {
  return {
    budget: settings.couponBudget ?? null,
    totals: await loadCouponTotals(store),
    plans: (await listPlans(store)).reverse(),
    outcome_days: OUTCOME_DAYS,
    ...(await inWorker('analyzeTrials', await loadTrials(store))),
  };
}

export const couponJobs: RecurringJob[] = [{ name: 'coupons', service: 'scorer', everySeconds: 1, run: issueCoupons }];

const redemptionInput: Input<Redemption> = {
  name: 'redemptions',
  schema: redemptionSchema,
  service: 'ingest',
  store: ({ store }, redemptions) => putRedemptions(store, redemptions),
};

export const couponInputs: Input[] = [redemptionInput];

const couponTopic: OutboxTopic<Coupon> = {
  name: 'coupons',
  schema: couponSchema,
  entries: TRIGGERS,
  key: (coupon) => coupon.advertiser_id,
  webhook: true,
};

export const couponTopics: OutboxTopic[] = [couponTopic];
