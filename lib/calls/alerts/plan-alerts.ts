/**
 * Decides when an advertiser's trouble raises an alert, and when that alert is resolved. An alert interrupts someone,
 * so it asks for more than a place on the list.
 */
import type { Alert, AlertStatus } from '../../../schemas/alert.ts';
import { buildAlertId } from '../../alerts/alert.ts';
import type { Day } from '../../base/day.ts';
import { formatPercent } from '../../base/format.ts';
import { mean, roundTo } from '../../base/numbers.ts';
import { getSubjectId, getSubjectName } from '../list/call.ts';
import type { Call } from '../list/row.ts';
import type { MarketSeries } from '../model/market.ts';
import type { CallScore } from '../model/score.ts';
import { formatAmount } from '../reasons/describe-reason.ts';
import { isPassing } from '../reasons/reason.ts';

const ALERTS = {
  /** At this risk, about two alerts in three come true. */
  minRisk: 0.6,
  /** The loss must be this share of what the median advertiser spends over the horizon. */
  minLossShare: 1 / 3,
  /** An advertiser that has not recovered raises no second alert for this many days. */
  episodeDays: 28,
  /** After one that has recovered, the daily job waits this long, so that a borderline risk does not flap. */
  quietDays: 7,
  /** It has recovered when its last days since the alert come to this share of its usual spend. */
  recoveredShare: 0.75,
};
export const RECOVERY_DAYS = 3;

/** The last alert about one advertiser. `count` is how many it has had, this one included. */
export interface Episode {
  id: string;
  count: number;
  day: Day;
  status: AlertStatus;
  usualDailySpend: number;
}

export const computeLossFloor = ({ medianBaseline }: MarketSeries): number => ALERTS.minLossShare * medianBaseline;

/** A first stop, or a decline that has halved its spend, is a fact. So it alerts on what has gone already, whatever its risk. */
export function isAlarming(
  { worth_call, fall_risk, loss_at_risk, baseline, reasons }: CallScore,
  market: MarketSeries,
): boolean {
  if (!worth_call || fall_risk === null || isPassing(reasons)) return false;
  const drop = reasons.find((reason) => reason.kind === 'spend-down');
  const evidentLoss = drop?.pattern && drop.recent < drop.usual / 2 ? baseline * (1 - drop.recent / drop.usual) : 0;
  const likelyLoss = fall_risk >= ALERTS.minRisk ? loss_at_risk : 0;
  return Math.max(evidentLoss, likelyLoss) > computeLossFloor(market);
}

/** Whether a new alert would be news. An action is a new fact, so it need not wait after a recovery. */
export function startsEpisode(last: Episode | undefined, day: Day, cause: 'score' | 'action'): boolean {
  if (!last || last.status === 'withdrawn') return true;
  if (last.status === 'active') return day - last.day >= ALERTS.episodeDays;
  return cause === 'action' || day - last.day >= ALERTS.quietDays;
}

/** `costs` is the daily spend up to `day`, oldest first, with null for a day that is unknown. */
export function hasRecovered(episode: Episode, day: Day, costs: (number | null)[]): boolean {
  const since = costs.filter(
    (cost, index) => cost !== null && day - (costs.length - 1 - index) > episode.day,
  ) as number[];
  return mean(since.slice(-RECOVERY_DAYS)) >= ALERTS.recoveredShare * episode.usualDailySpend;
}

/** The level from before the drop, since the baseline has the drop's own days in it. */
export const findUsualDailySpend = ({ reasons, baseline }: CallScore, horizon: number): number =>
  reasons.find((reason) => reason.kind === 'spend-down')?.usual ?? baseline / horizon;

export interface AlertCause {
  time: string;
  model: string;
  usualDailySpend: number;
  currency: string | null;
}

/** Episodes are numbered, so two runs that race write the same id. */
export function buildFallAlert(call: Call, cause: AlertCause, last?: Episode): Alert {
  const { source, as_of, advertiser_id, advertiser_name, owner, unit_name, fall_risk, loss_at_risk, reasons } = call;
  const level = call.unit_id ? 'unit' : 'advertiser';
  const loss = [formatAmount(loss_at_risk), cause.currency].filter(Boolean).join(' ');
  const risk = fall_risk === null ? '' : ` (fall risk ${formatPercent(Math.min(0.99, fall_risk))})`;
  return {
    id: buildAlertId('fall', level, source, getSubjectId(call), String((last?.count ?? 0) + 1)),
    kind: 'churn',
    time: cause.time,
    message: `${getSubjectName(call)} has ${loss} of spend at risk${risk}. ${reasons.map((reason) => `${reason}.`).join(' ')}`,
    source,
    as_of,
    level,
    unit_id: getSubjectId(call),
    unit_name,
    advertiser_id,
    advertiser_name,
    owner,
    fall_risk,
    loss_at_risk,
    spend_at_risk: loss_at_risk,
    usual_daily_spend: roundTo(cause.usualDailySpend, 2),
    still_spending: call.still_spending,
    at_risk: true,
    reasons,
    task: 'churn',
    model: cause.model,
  };
}
