/** Detects drift: a change in the model's inputs or scores, which shows before any label can. */
import type { Day } from '../../base/day.ts';
import { mean, sum } from '../../base/numbers.ts';
import { auc } from '../../base/statistics/auc.ts';
import { bootstrapIntervals } from '../../base/statistics/bootstrap.ts';
import type { Estimate } from '../../base/statistics/intervals.ts';
import { rankScores } from '../../base/statistics/ranking.ts';
import { INDICATOR_LABELS, INDICATORS, indicatorValue, MEASURES } from '../features/indicators.ts';
import { computePerformance } from '../features/performance.ts';
import type { ChurnModel } from '../model/model.ts';
import { predictRisks } from '../scoring/score-windows.ts';
import { HISTORY_DAYS, type MarketHistory } from '../windows/history.ts';
import { buildWindows, type Window } from '../windows/windows.ts';

/** A day is compared with the one this long before. It is a whole number of weeks, so that the weekdays match. */
export const DRIFT_DAYS = 28;

/**
 * Drift must be both large and certain, because many signals are tested every day and a false alarm is soon ignored.
 * This shift is about a quarter of a standard deviation.
 */
const MIN_SHIFT = 0.07;
const MIN_STANDARD_ERRORS = 4;
const MIN_WINDOWS = 30;

/** A 95% interval reaches this many standard errors to each side. */
const Z_95 = 1.96;
const TRIMMED_SHARE = 0.1;

export interface SignalShift {
  signal: string;
  /** This and `now` are trimmed means. */
  before: number;
  now: number;
  /** The Mann-Whitney effect size: the chance that a value now exceeds a value before, less a half. */
  shift: number;
  drifted: boolean;
}

/** Sums up the model's inputs over a window. A rate with nothing to divide by is NaN. */
function summarizeInputs(window: Window, days: number): Record<string, number> {
  const performance = computePerformance(window, days);
  const totals = MEASURES.map((_, measure) =>
    sum(performance.days.filter((_, at) => at % MEASURES.length === measure)),
  );
  const indicators = INDICATORS.map((name, index) => [INDICATOR_LABELS[name][0], indicatorValue(index, totals) || NaN]);
  const since = window.asOf - days;
  return {
    ...Object.fromEntries(indicators),
    'days with spend': performance.costs.slice(0, days).filter((cost) => cost > 0).length,
    actions: window.units.flatMap(({ actions }) => actions.filter(({ day }) => day > since && day <= window.asOf))
      .length,
  };
}

/** Unlike a median, a trimmed mean moves when small counts do. */
function trimmedMean(values: number[]): number {
  const start = Math.floor(TRIMMED_SHARE * values.length);
  const end = Math.ceil((1 - TRIMMED_SHARE) * values.length);
  return mean(Float64Array.from(values).sort().subarray(start, end));
}

const standardError = ({ low, high }: Estimate): number => (high - low) / (2 * Z_95);

interface Observation {
  advertiserId: string;
  isNow: boolean;
  value: number;
}

/** Tests one signal, unless either day has too few values. */
function measureShift(signal: string, observations: Observation[]): SignalShift | undefined {
  const before = observations.filter(({ isNow }) => !isNow).map(({ value }) => value);
  const now = observations.filter(({ isNow }) => isNow).map(({ value }) => value);
  if (Math.min(before.length, now.length) < MIN_WINDOWS) return undefined;
  const ranking = rankScores(observations.map(({ value }) => value));
  const labels = observations.map(({ isNow }) => isNow);
  // Advertisers are resampled whole, with both of their days, so what is steady about each one cancels out.
  const advertisers = observations.map(({ advertiserId }) => advertiserId);
  const { shift } = bootstrapIntervals(advertisers, (weights) => ({ shift: auc(ranking, labels, weights) - 0.5 }));
  const drifted = Math.abs(shift.value) > Math.max(MIN_SHIFT, MIN_STANDARD_ERRORS * standardError(shift));
  return { signal, before: trimmedMean(before), now: trimmedMean(now), shift: shift.value, drifted };
}

/** Compares each input, and the model's own scores, between a day and four weeks before it. */
export function detectDrift(model: ChurnModel, markets: MarketHistory[], day: Day): SignalShift[] {
  const { settings } = model;
  const referenceDay = day - DRIFT_DAYS;
  const windows = markets
    .filter(({ calendar }) => referenceDay + 1 - settings.window >= calendar.first)
    .flatMap((market) => [referenceDay, day].flatMap((asOf) => buildWindows(market, asOf, settings)));
  const { risk } = predictRisks(model, windows);
  const values = windows.map(
    (window, row): Record<string, number> => ({ ...summarizeInputs(window, settings.window), score: risk[row] }),
  );

  // Scores move by themselves while the history behind them is still growing, so until then they are not tested.
  const hasFullHistory = windows.every(({ timeline }) => referenceDay - timeline.calendar.first >= HISTORY_DAYS);
  const signals = Object.keys(values[0] ?? {}).filter((signal) => hasFullHistory || signal !== 'score');

  return signals.flatMap((signal) => {
    const observations = windows
      .map(({ advertiserId, asOf }, row) => ({ advertiserId, isNow: asOf === day, value: values[row][signal] }))
      .filter(({ value }) => Number.isFinite(value));
    return measureShift(signal, observations) ?? [];
  });
}
