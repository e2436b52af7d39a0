/** Turns the newest closed day's scores into coupons, and reports on what they have done. */
import { randomUUID } from 'node:crypto';
import { type Day, formatDay } from '../base/day.ts';
import { UserError } from '../base/errors.ts';
import { sum, sumOf } from '../base/numbers.ts';
import { scoreDay } from '../churn/scoring/jobs.ts';
import { closedDays, listDays } from '../ingest/days/store.ts';
import { isBackfilling, NEWS_DAYS } from '../ingest/feeds/backfill-jobs.ts';
import { decideOnce } from '../platform/clickhouse/decisions.ts';
import type { Store } from '../platform/clickhouse/store.ts';
import type { Ports } from '../platform/process/context.ts';
import { inWorker } from '../platform/process/workers.ts';
import { scorerInUse } from '../registry/jobs.ts';
import { readModel } from '../registry/store.ts';
import { type Candidate, candidateOf } from './candidates.ts';
import { type Findings, targetingFrom } from './evidence.ts';
import { OUTCOME_DAYS } from './experiment.ts';
import { type Chosen, planCoupons, toCents } from './plan.ts';
import { type CouponTotals, couponTotals, extendLedger, listPlans, type Plan, type PlanTotals } from './store.ts';
import { modelThatScored, readTrials, type ScoredDay, scoresByAdvertiser } from './trials-store.ts';

/** Unless a cap is set, no coupon takes more of the day's budget than this. */
const DEFAULT_CAP_SHARE = 0.2;

/** Each source's last closed day. One that is far behind the others is history. */
async function newestDays(store: Store): Promise<{ source: string; day: Day }[]> {
  const sources = await closedDays(store);
  const newest = Math.max(...sources.map(({ last }) => last));
  return sources.filter(({ last }) => newest - last < NEWS_DAYS).map(({ source, last }) => ({ source, day: last }));
}

/** Sources share the budget by their last week's spend, so the first to close a day does not take it all. */
async function shareOf(store: Store, source: string): Promise<number> {
  const spends = new Map<string, number>();
  for (const newest of await newestDays(store)) {
    const week = (await listDays(store, newest.source)).filter(({ state }) => state === 'closed').slice(-7);
    spends.set(
      newest.source,
      sumOf(week, ({ cost }) => Math.max(0, Number(cost))),
    );
  }
  return (spends.get(source) ?? 0) / sum([...spends.values()]) || 0;
}

async function makePlan({ store, settings }: Ports, scored: ScoredDay, earlier: PlanTotals[], salt: string) {
  const { couponBudget = Infinity, couponCap = DEFAULT_CAP_SHARE * couponBudget, couponCooldownDays } = settings;
  const { source, day } = scored;
  const others = earlier.filter((plan) => plan.day === formatDay(day) && plan.source !== source);
  const left = Math.max(0, couponBudget - sumOf(others, ({ given }) => given));
  const budget = toCents(Math.min(left, couponBudget * (await shareOf(store, source)) || 0)) / 100;

  const model = await readModel(store, scored.model);
  const candidates: Candidate[] = [];
  for await (const advertisers of scoresByAdvertiser(store, scored, couponCooldownDays)) {
    for (const { units } of advertisers) candidates.push(candidateOf(units, model.settings));
  }
  const targeting = targetingFrom(await readTrials(store));
  const chosen = planCoupons(candidates, targeting, { day, budget, cap: couponCap, salt });
  return { day: formatDay(day), source, targeting: targeting.name, budget, chosen } satisfies Plan;
}

/** Plans each source's newest closed day, once a model has scored it. Any number of replicas may run it at once. */
export async function issueCoupons(ports: Ports): Promise<void> {
  const { store, settings } = ports;
  await extendLedger(store, async (earlier) => {
    if (!settings.couponBudget) return undefined;
    for (const { source, day } of await newestDays(store)) {
      if (earlier.some((plan) => plan.source === source && plan.day >= formatDay(day))) continue;
      const model = await modelThatScored(store, source, day);
      if (!model || (await isBackfilling(ports, source, day))) continue;
      return makePlan(ports, { source, day, model }, earlier, await decideOnce(store, 'coupon-salt', randomUUID()));
    }
  });
}

export interface Preview extends Omit<Plan, 'budget' | 'chosen'> {
  /** Null with no limit. */
  budget: number | null;
  /** This day's real plan has been made already. */
  issued: boolean;
  chosen: Pick<Chosen, 'advertiser_id' | 'offer' | 'chosen_by' | 'spend_at_risk' | 'expected_saving'>[];
}

/** Whom `issueCoupons` would choose. It keeps no plan, and gives no hint of who would be held out. */
export async function previewCoupons(ports: Ports): Promise<Preview[]> {
  const { store } = ports;
  const scorer = await scorerInUse(ports, { level: 'unit', task: 'churn' });
  if (!scorer.model) throw new UserError('too-little-data', 'Coupons need a churn model of units. Run: adkeep train');
  const earlier = await listPlans(store);
  const previews: Preview[] = [];
  for (const { source, day } of await newestDays(store)) {
    if ((await modelThatScored(store, source, day)) !== scorer.id) await scoreDay(ports, { source, day, scorer });
    const plan = await makePlan(ports, { source, day, model: scorer.id }, earlier, 'preview');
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

export interface CouponReport extends Findings {
  /** The day's budget as it is set now. */
  budget: number | null;
  totals: CouponTotals;
  /** Newest first. */
  plans: PlanTotals[];
  outcome_days: number;
}

export async function reportCoupons({ store, settings }: Ports): Promise<CouponReport> {
  return {
    budget: settings.couponBudget ?? null,
    totals: await couponTotals(store),
    plans: (await listPlans(store)).reverse(),
    outcome_days: OUTCOME_DAYS,
    ...(await inWorker('findingsOf', await readTrials(store))),
  };
}
