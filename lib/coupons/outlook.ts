/** Sums up the programme by day, and forecasts when its experiment will give a verdict. */
import { maxBy, meanBy, sumBy } from 'es-toolkit';
import { groupBy } from '../base/collections.ts';
import { formatCount, pluralize } from '../base/format.ts';
import { OUTCOME_DAYS } from '../churn/windows/coupon-treatment.ts';
import { MAX_TRIALS } from './experiment.ts';
import type { Programme } from './programme.ts';
import type { PlanTotals } from './store.ts';
import type { CouponEffects } from './trial-analysis.ts';

export interface CouponDay {
  day: string;
  /** The day's budget over all sources. Release 0.1.0 did not record it. */
  budget: number | null;
  given: number;
  /** How many advertisers were chosen, in both arms. */
  chosen: number;
}

/** Newest first. The sources' budgets cannot be added up, because one may use what another has left. */
export function sumPlansByDay(plans: PlanTotals[]): CouponDay[] {
  return [...groupBy(plans, ({ day }) => day)]
    .map(([day, parts]) => ({
      day,
      budget: maxBy(parts, ({ daily_budget }) => daily_budget ?? 0)?.daily_budget ?? null,
      given: Math.round(100 * sumBy(parts, ({ given }) => given)) / 100,
      chosen: sumBy(parts, ({ treated, holdout }) => treated + holdout),
    }))
    .sort((a, b) => b.day.localeCompare(a.day));
}

export interface Outlook {
  /** `verdict` assumes that the effect is as estimated. Before there is an estimate, only that can be forecast. */
  until: 'first-estimate' | 'verdict';
  /** How many must have been measured by then, in both arms. It is null if that is more than the report ever reads. */
  needed: number | null;
  /** About how many more days that takes at the recent pace. It is null if no more coupons are going out. */
  days: number | null;
}

/** The size of holdout from which an effect is estimated. */
const FIRST_ESTIMATE_HOLDOUTS = 30;
/** The pace is that of this many planned days, so that a past pause does not lower it. */
const PACE_DAYS = 28;

/** An interval narrows with the square root of the sample. Returns null once there is a verdict. */
export function forecastVerdict(
  { verdict, treated, holdout, net_spend: net }: CouponEffects,
  days: CouponDay[],
  { running, holdout_share }: Programme,
): Outlook | null {
  if (verdict === 'pays' || verdict === 'loses' || days.length === 0) return null;
  const measured = treated + holdout;
  const until = net ? 'verdict' : 'first-estimate';
  const needed = Math.ceil(
    net
      ? measured * ((net.high - net.value) / net.value) ** 2
      : measured + Math.max(1, FIRST_ESTIMATE_HOLDOUTS - holdout) / holdout_share,
  );
  if (!(needed <= MAX_TRIALS)) return { until, needed: null, days: null };

  const lacking = needed - sumBy(days, ({ chosen }) => chosen);
  if (lacking <= 0) return { until, needed, days: OUTCOME_DAYS };
  const pace = meanBy(days.slice(0, PACE_DAYS), ({ chosen }) => chosen);
  return { until, needed, days: running && pace > 0 ? Math.ceil(lacking / pace) + OUTCOME_DAYS : null };
}

export function describeOutlook({ until, needed, days }: Outlook): string {
  if (needed === null) return 'The effect so far is too small beside the noise to say when the answer will be clear.';
  const goal = until === 'verdict' ? 'If the effect is as estimated, a clear answer' : 'A first estimate';
  const need = `${goal} needs about ${formatCount(Number(needed.toPrecision(2)))} measured advertisers.`;
  if (days === null) return `${need} Too few have been chosen, and none are being added.`;
  return `${need} At the recent pace, that takes about ${pluralize(Math.ceil(days / 7), 'more week')}.`;
}
