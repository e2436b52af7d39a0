/** Backtests the call list: it trains up to a cut-off, and then makes a list each week, as a team would have. */

import { range } from 'es-toolkit';
import { type Day, formatDay } from '../../base/day.ts';
import { ignoreTooLittleData } from '../../churn/training/gate.ts';
import type { CallHistory } from '../model/examples.ts';
import { type CallScorer, type CallTier, createScorer } from '../model/score.ts';
import type { FallSettings } from '../model/settings.ts';
import { WEEK } from '../model/spans.ts';
import { countClosedDays, countDaysNeeded, listTrainableSettings } from '../model/tiers.ts';
import { trainCallModel } from '../model/train.ts';
import { type CallMetrics, computeCallMetrics, listCases } from './metrics.ts';

export interface CallBacktest extends CallMetrics {
  cutoff: string;
  tier: CallTier;
  horizon: number;
}

const TEST_SHARE = 0.25;
const MAX_TEST_DAYS = 90;

/** Chooses the longest horizon that leaves days for both training and testing, and the day between the two. */
function chooseSplit(histories: CallHistory[], requested: FallSettings, through: Day, requestedCutoff?: Day) {
  const days = countClosedDays(histories, through);
  for (const settings of listTrainableSettings(requested, days)) {
    const latest = through - settings.horizon;
    const earliest = latest - Math.min(MAX_TEST_DAYS, Math.round(TEST_SHARE * days));
    const candidates = requestedCutoff === undefined ? range(earliest, latest + 1) : [requestedCutoff];
    const cutoff = candidates.find(
      (day) => day <= latest && countClosedDays(histories, day) >= countDaysNeeded(settings.horizon),
    );
    if (cutoff !== undefined) return { settings, cutoff };
  }
}

/** The scorer that would have been in use after training up to the cut-off. */
export async function trainScorer(
  histories: CallHistory[],
  requested: FallSettings,
  settings: FallSettings,
  cutoff: Day,
): Promise<CallScorer> {
  const trained = await trainCallModel(histories, settings, cutoff).catch(ignoreTooLittleData);
  return trained?.verdict.passed ? createScorer(requested, trained.model) : createScorer(settings);
}

const listTestDays = (cutoff: Day, through: Day, { horizon }: FallSettings): Day[] =>
  range(cutoff, through - horizon + 1, WEEK);

/** Returns null if the history is too short. */
export async function backtestCalls(
  histories: CallHistory[],
  requested: FallSettings,
  through: Day,
  requestedCutoff?: Day,
): Promise<CallBacktest | null> {
  const split = chooseSplit(histories, requested, through, requestedCutoff);
  if (!split) return null;
  const scorer = await trainScorer(histories, requested, split.settings, split.cutoff);
  const weeks = listTestDays(split.cutoff, through, scorer.settings)
    .map((day) => histories.flatMap((history) => listCases(history, scorer, day, through)))
    .filter((week) => week.length > 0);
  if (weeks.length === 0) return null;
  const { tier, settings } = scorer;
  return { cutoff: formatDay(split.cutoff), tier, horizon: settings.horizon, ...computeCallMetrics(weeks) };
}
