/** Turns the newest closed day's scores into coupons, and reports on what they have done. */
import { randomUUID } from 'node:crypto';
import { pick, sumBy } from 'es-toolkit';
import { type Coupon, couponSchema, type Redemption, redemptionSchema } from '../../schemas/generated.ts';
import type { OutboxTopic } from '../alerts/outbox/store.ts';
import { formatDay } from '../base/day.ts';
import { UserError } from '../base/errors.ts';
import { getTimeZone } from '../base/time-zone.ts';
import { loadCallNames } from '../calls/list/store.ts';
import { ensureCallScores } from '../calls/model/jobs.ts';
import { type CallRun, loadCallRun } from '../calls/model/store.ts';
import { scoreDay } from '../churn/scoring/jobs.ts';
import { loadActiveScorer } from '../churn/scoring/scorer-store.ts';
import { OUTCOME_DAYS } from '../churn/windows/coupon-treatment.ts';
import { listClosedRanges, listDays } from '../ingest/days/store.ts';
import { isBackfilling } from '../ingest/feeds/jobs.ts';
import { listHolds } from '../ingest/holds/store.ts';
import { decideOnce } from '../platform/clickhouse/decisions.ts';
import { loadReportingCurrency } from '../platform/clickhouse/reporting-currency.ts';
import type { Store } from '../platform/clickhouse/store.ts';
import type { Input } from '../platform/inputs/input.ts';
import type { Context } from '../platform/process/context.ts';
import type { Settings } from '../platform/process/settings.ts';
import { workerClient } from '../platform/process/workers.ts';
import type { RecurringJob } from '../platform/queue/job.ts';
import { loadCandidates } from './candidate-jobs.ts';
import { isPayable, type LiveSource, type SourceWeek, selectLiveSources } from './live-sources.ts';
import { type CouponDay, forecastVerdict, type Outlook, sumPlansByDay } from './outlook.ts';
import { type Assignment, computeSourceBudget, planCoupons } from './plan.ts';
import { findCap, type Programme, type ProgrammeChange } from './programme.ts';
import { type Exclusion, listExclusions, loadProgramme } from './programme-store.ts';
import {
  type CouponTotals,
  extendLedger,
  listPlans,
  loadCouponTotals,
  loadRestorationDay,
  type Plan,
  type PlanTotals,
  putRedemptions,
  TRIGGERS,
} from './store.ts';
import type { couponTasks } from './tasks.ts';
import { chooseTargeting, type TrialAnalysis } from './trial-analysis.ts';
import { findScoringModel, loadTrials } from './trials-store.ts';

const SPEND_SHARE_DAYS = 7;

const inWorker = workerClient<typeof couponTasks>();

async function listLiveSources(store: Store): Promise<LiveSource[]> {
  const weeks: SourceWeek[] = [];
  for (const { source, last } of await listClosedRanges(store)) {
    const week = (await listDays(store, source)).filter(({ state }) => state === 'closed').slice(-SPEND_SHARE_DAYS);
    // One cost that was sent in micros would otherwise draw the whole budget to its source.
    const absurd = (await listHolds(store, source, { from: week[0].day, through: last })).flatMap(
      (day) => day.outliers,
    );
    const spend =
      sumBy(week, ({ cost }) => Math.max(0, Number(cost))) - sumBy(absurd, ({ cost, usual }) => cost - usual);
    weeks.push({ source, day: last, spend });
  }
  return selectLiveSources(weeks);
}

const listDestinations = ({ webhookUrl, kafkaBrokers }: Settings): string[] => [
  ...(webhookUrl ? ['webhook-coupons'] : []),
  ...(kafkaBrokers ? ['kafka-coupons'] : []),
];

/** A source's day, with its call list and the model that scored its units. */
type ListedDay = LiveSource & { run: CallRun; model: string };

async function makePlan(
  context: Context,
  programme: Programme,
  scored: ListedDay,
  earlier: PlanTotals[],
  salt: string,
): Promise<Plan> {
  const { store, settings } = context;
  const { min_amount: minAmount, holdout_share: holdoutShare } = programme;
  const { source, day } = scored;
  const others = earlier.filter((plan) => plan.day === formatDay(day) && plan.source !== source);
  const givenElsewhere = sumBy(others, ({ given }) => given);
  const budget = computeSourceBudget(programme.budget ?? Infinity, scored.spendShare, givenElsewhere);

  const candidates = await loadCandidates(context, scored.run, scored.model);
  const targeting = chooseTargeting(await loadTrials(store));
  const terms = { day, budget, cap: findCap(programme), minAmount, holdoutShare, salt };
  return {
    day: formatDay(day),
    source,
    targeting: targeting.name,
    budget,
    daily_budget: programme.budget,
    holdout_share: holdoutShare,
    chosen: planCoupons(candidates, targeting, terms),
    destinations: listDestinations(settings),
  };
}

/** Plans each source's newest closed day, once a model has made its call list. Any number of replicas may run it at once. */
export async function issueCoupons(context: Context): Promise<void> {
  const { store, settings } = context;
  await extendLedger(store, async (earlier) => {
    const programme = await loadProgramme(context);
    if (!programme.running) return undefined;
    const today = getTimeZone(settings.timeZone).today();
    const terms = { today, maxAgeDays: settings.couponMaxAgeDays, restoredOn: await loadRestorationDay(store) };
    for (const live of await listLiveSources(store)) {
      const { source, day } = live;
      if (!isPayable(day, terms)) continue;
      if (earlier.some((plan) => plan.source === source && plan.day === formatDay(day))) continue;
      const model = await findScoringModel(store, source, day);
      const run = await loadCallRun(store, source, day);
      if (!model || !run || run.tier === 'rule' || (await isBackfilling(context, source, day))) continue;
      const salt = await decideOnce(store, 'coupon-salt', randomUUID());
      return makePlan(context, programme, { ...live, run, model }, earlier, salt);
    }
  });
}

const PREVIEW_FIELDS = [
  'advertiser_id',
  'offer',
  'chosen_by',
  'loss_at_risk',
  'spend_at_risk',
  'expected_saving',
  'measured_saving',
] as const;

export interface Preview extends Omit<Plan, 'budget' | 'chosen' | 'destinations'> {
  currency: string | null;
  /** This is null if there is no limit. */
  budget: number | null;
  /** This day's real plan has been made already. */
  issued: boolean;
  chosen: Array<Pick<Assignment, (typeof PREVIEW_FIELDS)[number]> & { advertiser_name: string | null }>;
}

const NEEDS_MODEL = 'Coupons need a model of falls, and none is in use. Train one, or see what it lacks.';

/** Shows whom `issueCoupons` would choose after `change`. It stores no plan, and does not reveal who would be held out. */
export async function previewCoupons(context: Context, change: ProgrammeChange = {}): Promise<Preview[]> {
  const { store } = context;
  const programme = await loadProgramme(context, change);
  const scorer = await loadActiveScorer(context, { level: 'unit', task: 'churn' });
  const earlier = await listPlans(store);
  const previews: Preview[] = [];
  for (const live of await listLiveSources(store)) {
    const { source, day } = live;
    const run = await ensureCallScores(context, live);
    if (run.tier === 'rule') throw new UserError('too-little-data', NEEDS_MODEL, 'adkeep train');
    if ((await findScoringModel(store, source, day)) !== scorer.id) await scoreDay(context, { source, day, scorer });
    const scored = { ...live, run, model: scorer.id };
    const { destinations: _, ...plan } = await makePlan(context, programme, scored, earlier, 'preview');
    const ids = plan.chosen.map(({ advertiser_id }) => advertiser_id);
    const names = await loadCallNames(store, { ...run, level: 'advertiser' }, ids);
    previews.push({
      ...plan,
      currency: await loadReportingCurrency(store),
      budget: Number.isFinite(plan.budget) ? plan.budget : null,
      issued: earlier.some((made) => made.source === source && made.day === plan.day),
      chosen: plan.chosen.map((one) => ({
        ...pick(one, PREVIEW_FIELDS),
        advertiser_name: names.get(one.advertiser_id)?.advertiser_name || null,
      })),
    });
  }
  return previews;
}

export interface CouponReport extends TrialAnalysis {
  currency: string | null;
  /** The day's budget as it is set now. */
  budget: number | null;
  programme: Programme;
  exclusions: Exclusion[];
  totals: CouponTotals;
  /** Newest first. */
  days: CouponDay[];
  /** This is null before the first coupon, and once there is a verdict. */
  outlook: Outlook | null;
  /** Newest first. */
  plans: PlanTotals[];
  outcome_days: number;
}

export async function reportCoupons(context: Context): Promise<CouponReport> {
  const { store } = context;
  const programme = await loadProgramme(context);
  const plans = await listPlans(store);
  const days = sumPlansByDay(plans);
  const analysis = await inWorker('analyzeTrials', await loadTrials(store));
  return {
    currency: await loadReportingCurrency(store),
    budget: programme.budget,
    programme,
    exclusions: await listExclusions(store),
    totals: await loadCouponTotals(store),
    days,
    outlook: forecastVerdict(analysis.effect, days, programme),
    plans: plans.reverse(),
    outcome_days: OUTCOME_DAYS,
    ...analysis,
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
