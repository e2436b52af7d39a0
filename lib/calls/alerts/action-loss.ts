/** Works out how much of an advertiser's spend its latest actions have taken away. It needs no model. */

import { sumBy } from 'es-toolkit';
import type { Day } from '../../base/day.ts';
import { roundTo } from '../../base/numbers.ts';
import type { PastAction, UnitHistory } from '../../churn/windows/history.ts';
import type { MarketSeries } from '../model/market.ts';
import type { CallScore } from '../model/score.ts';
import { type AdvertiserSeries, listDailySpend } from '../model/series.ts';
import { RECENT_DAYS } from '../model/settings.ts';
import { meanOver } from '../model/spans.ts';
import { computeOrdinaryPace } from '../reasons/peaks.ts';
import type { CallReason } from '../reasons/reason.ts';
import { computeMedianDay } from '../reasons/spend.ts';
import { isPaused } from '../reasons/units.ts';
import { computeLossFloor } from './plan-alerts.ts';

/** An alert needs this share of the advertiser's spend to be gone. */
const LARGE_SHARE = 0.5;
const MAX_NAMED_UNITS = 2;
/** A replacement may have been started this many days before the unit that it replaces is paused. */
const OVERLAP_DAYS = 3;

export interface ActionLoss {
  usualDailySpend: number;
  score: CallScore;
}

const findLastBudget = (actions: PastAction[]): PastAction | undefined =>
  actions.findLast(({ target, newValue }) => target === 'budget' && newValue >= 0);

/** Each unit's daily loss, from the actions on the last closed day and after it. */
function measureUnitLosses({ units, timeline }: AdvertiserSeries, market: MarketSeries) {
  return units.map(({ history, weight }) => {
    const costs = listDailySpend(history, timeline);
    const pace = computeOrdinaryPace(costs, market);
    const actions = history.actions.filter(({ day }) => day >= timeline.asOf);
    const budget = findLastBudget(actions);
    const reason: CallReason =
      isPaused(actions) || !budget
        ? { kind: 'paused', unit: history.id, usual: pace }
        : { kind: 'budget-cut', unit: history.id, day: budget.day, from: budget.oldValue || pace, to: budget.newValue };
    const left = isPaused(actions) ? 0 : Math.min(pace, budget?.newValue ?? pace);
    // A unit that is close to its planned end has little left to lose.
    return { reason, usual: weight * pace, loss: weight * (pace - left), day: actions.at(-1)?.day ?? timeline.asOf };
  });
}

/** The daily spend that a unit adds, if it was just started or had its budget raised. With no budget, it is unlimited. */
function measureGain(unit: UnitHistory, { timeline }: AdvertiserSeries): number {
  const actions = unit.actions.filter(({ day }) => day > timeline.asOf - OVERLAP_DAYS);
  if (isPaused(unit.actions) || actions.length === 0) return 0;
  const costs = listDailySpend(unit, timeline);
  const wasIdle = !(meanOver(costs, OVERLAP_DAYS, RECENT_DAYS) > 0);
  if (wasIdle && actions.some(({ verb }) => verb === 'add' || verb === 'resume')) {
    return findLastBudget(unit.actions)?.newValue ?? Infinity;
  }
  const budget = findLastBudget(actions);
  return Math.max(0, budget ? budget.newValue - budget.oldValue || 0 : 0);
}

/** Returns the loss if it deserves an alert. Money that has only moved to another of the advertiser's units is not lost. */
export function findActionLoss(
  series: AdvertiserSeries,
  market: MarketSeries,
  horizon: number,
): (ActionLoss & { day: Day }) | undefined {
  const units = measureUnitLosses(series, market);
  const losing = units.filter(({ loss }) => loss > 0).sort((a, b) => b.loss - a.loss);
  if (losing.length === 0) return undefined;
  const usualDailySpend = sumBy(units, ({ usual }) => usual);
  const loss = sumBy(losing, (unit) => unit.loss) - sumBy(series.advertiser.units, (unit) => measureGain(unit, series));
  if (loss < LARGE_SHARE * usualDailySpend || loss * horizon < computeLossFloor(market)) return undefined;

  const reasons: CallReason[] = losing.slice(0, MAX_NAMED_UNITS).map(({ reason }) => reason);
  if (series.level === 'advertiser')
    reasons.push({ kind: 'share-taken', share: loss / usualDailySpend, units: losing.length });
  const score: CallScore = {
    advertiser_id: series.advertiser.id,
    unit_id: series.level === 'unit' ? series.id : '',
    fall_risk: null,
    loss_at_risk: roundTo(loss * horizon, 2),
    priority: 0,
    worth_call: true,
    baseline: roundTo(usualDailySpend * horizon, 2),
    still_spending: series.daily.cost[0] > 0,
    reasons,
  };
  // After an unusually high week of its own, a recovery must not have to match that week.
  const recoveryLevel = Math.min(usualDailySpend, computeMedianDay(series.daily.cost));
  return { usualDailySpend: recoveryLevel, score, day: Math.max(...losing.map(({ day }) => day)) };
}
