/** Finds the user's own signals that have changed. Their names are all that is known of what they mean. */

import type { Day } from '../../base/day.ts';
import { mean } from '../../base/numbers.ts';
import { sampleVariance } from '../../base/statistics/covariance.ts';
import type { Timeline } from '../../churn/windows/timeline.ts';
import { averageSignals, type SeriesUnit } from '../model/series.ts';
import { meanOver } from '../model/spans.ts';
import { findChangePoint, USUAL_DAYS } from './change-point.ts';
import type { CauseReason } from './reason.ts';

const PAYMENT_FAILURE =
  /declin|(payment|card|billing|charge).*(fail|error|issue|problem|overdue)|fail.*pay|overdue|past.?due/i;
export const STOCK_SIGNAL = /stock|inventory/i;
const BUDGET_LEFT = /(budget|cap).*(left|remain)|remain.*budget/i;

/** A change must be this many of the signal's usual standard deviations, and this share of its level. */
const MIN_DEVIATIONS = 2.5;
const MIN_CHANGE = 0.3;
/** A budget is used up when this share of its highest level is left. */
const USED_UP_SHARE = 0.03;
const DEPLETED_SHARE = 0.2;
/** The new level is that of the last few days, since a signal may have kept moving after it first changed. */
const PRESENT_DAYS = 3;

interface SignalDays {
  /** The days on which it was reported, newest first, and its value on each. */
  days: Day[];
  values: number[];
  /** Whether its units report only whole numbers, and only 0 or 1. */
  isCount: boolean;
  isFlag: boolean;
}

function findChange(signal: string, { days, values, isCount, isFlag }: SignalDays): CauseReason | undefined {
  const changeDays = findChangePoint(values.length, (recentDays, usualDays) => {
    const before = values.slice(recentDays, recentDays + usualDays);
    const usual = mean(before);
    // The last value must be away from the usual too, or the change is already over.
    const change = Math.abs(meanOver(values, 0, recentDays) - usual);
    const limit = Math.max(
      MIN_DEVIATIONS * Math.sqrt(sampleVariance(before)) * (recentDays === 1 ? 2 : 1),
      MIN_CHANGE * Math.max(isCount ? 1 : 0, Math.abs(usual)),
    );
    return Math.min(change, Math.abs(values[0] - usual)) > limit ? change : 0;
  });
  if (changeDays === 0) return undefined;
  const usual = meanOver(values, changeDays, changeDays + USUAL_DAYS);
  const recent = meanOver(values, 0, Math.min(changeDays, PRESENT_DAYS));
  // Nobody has 0.036 tickets open, so a count is rounded, unless that could hide the change.
  const rounded = { usual: Math.round(usual), recent: Math.round(recent) };
  const levels = isCount && rounded.usual !== rounded.recent ? rounded : { usual, recent };
  return { kind: 'signal', signal, isFlag, since: days[changeDays - 1], ...levels };
}

/** A stock or a balance goes up and down too much for any change to stand out, until it runs out. */
function findDepletion(signal: string, { days, values }: SignalDays): CauseReason | undefined {
  const usual = meanOver(values, 1, 1 + USUAL_DAYS);
  const isLow = (value: number): boolean => value < DEPLETED_SHARE * usual;
  const lowDays = values.findIndex((value) => !isLow(value));
  const isRare = values.slice(lowDays).filter(isLow).length <= DEPLETED_SHARE * values.length;
  if (!(usual > 0 && lowDays > 0 && isRare)) return undefined;
  return { kind: 'signal', signal, isFlag: false, since: days[lowDays - 1], usual, recent: values[0] };
}

function interpretSignal(signal: string, series: SignalDays): CauseReason | undefined {
  const { days, values } = series;
  if (PAYMENT_FAILURE.test(signal)) {
    const failedDays = values.findIndex((value) => value <= 0);
    return values[0] > 0
      ? { kind: 'payment-failed', signal, since: days.at(failedDays > 0 ? failedDays - 1 : -1) as Day }
      : undefined;
  }
  // What is left of a budget falls all through every month, so only its end is news.
  if (BUDGET_LEFT.test(signal)) {
    return values[0] < USED_UP_SHARE * Math.max(...values) ? { kind: 'budget-used-up', signal } : undefined;
  }
  // A delivery of stock is good news, unless the signal counts what is out of stock.
  if (STOCK_SIGNAL.test(signal) && !/out/i.test(signal) && values[0] > meanOver(values, 0, USUAL_DAYS))
    return undefined;
  return findChange(signal, series) ?? findDepletion(signal, series);
}

export function findSignalReasons(units: SeriesUnit[], timeline: Timeline): CauseReason[] {
  const signals = [...averageSignals(units, timeline)].sort(([a], [b]) => a.localeCompare(b));
  return signals.flatMap(([signal, daily]) => {
    const isKnown = (_: number, ago: number): boolean => !Number.isNaN(daily[ago]);
    const days = timeline.days.filter(isKnown);
    const always = (test: (value: number) => boolean): boolean =>
      units.every(({ history }) => history.signals?.[signal]?.every((value) => !value || test(value)) ?? true);
    const isFlag = always((value) => value === 1);
    const series = { days, values: daily.filter(isKnown), isCount: always(Number.isInteger), isFlag };
    return (days[0] === timeline.asOf && interpretSignal(signal, series)) || [];
  });
}
