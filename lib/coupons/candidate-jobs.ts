/** Gathers a day's candidates for a coupon from the call list. */
import { sumBy } from 'es-toolkit';
import { groupBy } from '../base/collections.ts';
import { loadDailyTotals } from '../calls/history/store.ts';
import { listCallScores } from '../calls/list/store.ts';
import type { CallRun } from '../calls/model/store.ts';
import { USUAL_DAYS } from '../calls/reasons/change-point.ts';
import { computeUsualSpend } from '../calls/reasons/spend.ts';
import { RULE_ID } from '../churn/scoring/scorer.ts';
import { UNIT_CHURN } from '../churn/training/card.ts';
import { loadChurnModel, resolveSettings } from '../churn/training/store.ts';
import type { Context } from '../platform/process/context.ts';
import { buildCandidate, type CouponCandidate, mayNeedCoupon } from './candidates.ts';
import { streamAdvertiserScores } from './trials-store.ts';

/** `model` is the one that scored the day's units. Where the calls are about units, an advertiser's calls add up. */
export async function loadCandidates(
  { store, settings }: Context,
  run: CallRun,
  model: string,
): Promise<CouponCandidate[]> {
  const { source, day } = run;
  const unitSettings =
    model === RULE_ID ? await resolveSettings(store, UNIT_CHURN) : (await loadChurnModel(store, model)).settings;
  const calls = groupBy((await listCallScores(store, run, {})).filter(mayNeedCoupon), (call) => call.advertiser_id);
  const range = { from: day + 1 - USUAL_DAYS, through: day };
  const candidates: CouponCandidate[] = [];
  for await (const batch of streamAdvertiserScores(store, { ...run, model }, settings.couponCooldownDays)) {
    const advertisers = batch.filter(({ units }) => calls.has(units[0].advertiser_id));
    const ids = advertisers.map(({ units }) => units[0].advertiser_id);
    const totals = await loadDailyTotals(store, { source, level: 'advertiser', ids }, range, ['cost']);
    for (const [index, { units }] of advertisers.entries()) {
      const daily_spend = computeUsualSpend(totals[index].cost.filter((cost) => cost !== null));
      const loss_at_risk = sumBy(calls.get(ids[index]) ?? [], (call) => call.loss_at_risk);
      candidates.push(buildCandidate(units, unitSettings, { daily_spend, loss_at_risk }));
    }
  }
  return candidates;
}
