/** Judges a call list by what then happened: each week's top calls, beside two simple orders. */

import { sumBy } from 'es-toolkit';
import type { Day } from '../../base/day.ts';
import { mean } from '../../base/numbers.ts';
import { calibrationError } from '../../base/statistics/calibration-error.ts';
import { compareCalls } from '../list/call.ts';
import type { CallHistory } from '../model/examples.ts';
import { labelSeries, type Outcome, readFutureSpend } from '../model/label.ts';
import { computeRecentPace, summarizeMarket } from '../model/market.ts';
import { type CallScore, type CallScorer, scoreCalls } from '../model/score.ts';
import { buildSeries } from '../model/series.ts';
import { RECENT_DAYS } from '../model/settings.ts';
import { meanOver } from '../model/spans.ts';

/** One advertiser on one test day. */
export interface Case extends Outcome, CallScore {
  /** Its baseline, less what it would spend at the pace of its last week. */
  drop: number;
  daysOfWarning: number;
}

/** The money starts to go on the first day that is below the level of a fall, as is the week that it begins. */
function countDaysOfWarning(future: number[], fallLevel: number): number {
  const isLow = (cost: number, day: number): boolean =>
    cost < fallLevel && meanOver(future, day, day + RECENT_DAYS) < fallLevel;
  return Math.max(0, future.findIndex(isLow));
}

/** Scores one source's day as it was known then, and adds what had happened by `through`. */
export function listCases(history: CallHistory, scorer: CallScorer, day: Day, through: Day): Case[] {
  const { settings } = scorer;
  const everyone = buildSeries(history, day, history.level, settings);
  const { horizon, fallShare } = settings;
  const scores = scoreCalls(scorer, everyone, summarizeMarket(everyone, settings));
  return labelSeries(everyone, history.calendar, settings, through).flatMap((outcome, row) => {
    if (!outcome) return [];
    const series = everyone[row];
    const future = readFutureSpend(series, history.calendar, horizon, through);
    const expectedPace = outcome.lostMoney / outcome.shortfall / horizon;
    return {
      ...outcome,
      ...scores[row],
      drop: series.baseline - horizon * computeRecentPace(series),
      daysOfWarning: outcome.fell ? countDaysOfWarning(future, (1 - fallShare) * expectedPace) : 0,
    };
  });
}

const TOP_SHARE = 0.05;
const MIN_CALLS = 5;

/** A week's calls are the top 5% of an order, and at least five. */
export const takeTop = <Item>(week: Item[], compare: (a: Item, b: Item) => number): Item[] =>
  week.toSorted(compare).slice(0, Math.max(MIN_CALLS, Math.round(TOP_SHARE * week.length)));

/** A figure is NaN if there were no calls to compute it from. */
export interface CallFigures {
  calls: number;
  /** The share of the calls whose advertiser fell. */
  right_calls: number;
  /** The share of all lost money that was lost by those called. */
  lost_money_reached: number;
  /** The mean number of days from a right call until the money started to go. */
  days_of_warning: number;
}

export function measureCalls(calls: Case[], weeks: Case[][]): CallFigures {
  const right = calls.filter(({ fell }) => fell);
  const sumLost = (cases: Case[]): number => sumBy(cases, ({ lostMoney }) => lostMoney);
  return {
    calls: calls.length,
    right_calls: right.length / calls.length,
    lost_money_reached: sumLost(right) / sumLost(weeks.flat()),
    days_of_warning: mean(right.map(({ daysOfWarning }) => daysOfWarning)),
  };
}

const CHOICES = {
  list: (week: Case[]) => takeTop(week, compareCalls),
  worth_a_call: (week: Case[]) => week.filter(({ worth_call }) => worth_call),
  biggest_spenders: (week: Case[]) => takeTop(week, (a, b) => b.baseline - a.baseline),
  biggest_drop: (week: Case[]) => takeTop(week, (a, b) => b.drop - a.drop),
};

export type Choice = keyof typeof CHOICES;

export interface CallMetrics {
  weeks: number;
  /** The share of all who were scored that fell. */
  fall_rate: number;
  calibration_error: number;
  all: Record<Choice, CallFigures>;
  /** Those of the same calls that were made while the advertiser was still spending. */
  still_spending: Record<Choice, CallFigures>;
}

export function computeCallMetrics(weeks: Case[][]): CallMetrics {
  function measureChoices(isCounted: (call: Case) => boolean): Record<Choice, CallFigures> {
    const entries = Object.entries(CHOICES).map(([name, choose]) => [
      name,
      measureCalls(weeks.flatMap(choose).filter(isCounted), weeks),
    ]);
    return Object.fromEntries(entries);
  }
  const falls = weeks.flat().map(({ fell }) => fell);
  const risks = weeks.flat().map(({ fall_risk }) => fall_risk ?? Number.NaN);
  return {
    weeks: weeks.length,
    fall_rate: mean(falls),
    calibration_error: risks.some(Number.isNaN) ? Number.NaN : calibrationError(risks, falls),
    all: measureChoices(() => true),
    still_spending: measureChoices(({ still_spending }) => still_spending),
  };
}
