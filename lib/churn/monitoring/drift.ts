/** Whether the market has moved: before any label can say so, and once the labels are in. */
import type { Day } from '../../base/day.ts';
import { type Estimate, mean, sum } from '../../base/numbers.ts';
import { auc, calibrationError, rank, withIntervals } from '../../base/statistics/classification.ts';
import { INDICATORS, indicatorValue, MEASURES, resultsOf, WORDS } from '../features/indicators.ts';
import type { ChurnModel } from '../model/model.ts';
import { predict } from '../scoring/score-windows.ts';
import { HISTORY_DAYS, type Market } from '../windows/history.ts';
import { type Window, windowsOn } from '../windows/windows.ts';

/** Whole weeks, so that like weekdays are compared. */
export const DRIFT_DAYS = 28;

/** Drift must be both large and sure: many signals are watched every day, and a false alarm is soon ignored. */
const LEAST_SHIFT = 0.07; // About a quarter of a standard deviation.
const LEAST_STANDARD_ERRORS = 4;
const LEAST_FALL_IN_AUC = 0.05;
const FEWEST_WINDOWS = 30;

export interface Shift {
  signal: string;
  /** Its typical value then and now. */
  before: number;
  now: number;
  /** The chance that a unit's value now is above another's then, less a half: 0 when nothing has moved. */
  shift: number;
  drifted: boolean;
}

/** The model's inputs over a window. A rate with nothing to divide by is NaN. */
function inputsOf(window: Window, days: number): Record<string, number> {
  const results = resultsOf(window, days);
  const totals = MEASURES.map((_, measure) => sum(results.days.filter((_, at) => at % MEASURES.length === measure)));
  const indicators = INDICATORS.map((name, index) => [WORDS[name][0], indicatorValue(index, totals) || NaN]);
  const since = window.asOf - days;
  return {
    ...Object.fromEntries(indicators),
    'days with spend': results.costs.slice(0, days).filter((cost) => cost > 0).length,
    actions: window.units.flatMap(({ actions }) => actions.filter(({ day }) => day > since && day <= window.asOf))
      .length,
  };
}

/** The mean without the lowest and the highest tenth: it moves for counts, where a median does not. */
const typical = (values: number[]): number =>
  mean(
    Float64Array.from(values)
      .sort()
      .subarray(Math.floor(0.1 * values.length), Math.ceil(0.9 * values.length)),
  );

/** Each input, and the model's own scores, on a day beside four weeks before. */
export function shiftsOn(model: ChurnModel, markets: Market[], day: Day): Shift[] {
  const { settings } = model;
  const then = day - DRIFT_DAYS;
  const windows = markets
    .filter(({ calendar }) => then + 1 - settings.window >= calendar.first)
    .flatMap((market) => [then, day].flatMap((asOf) => windowsOn(market, asOf, settings)));
  const { risk } = predict(model, windows);
  const signals = windows.map(
    (window, row) => ({ ...inputsOf(window, settings.window), score: risk[row] }) as Record<string, number>,
  );

  // Scores move by themselves while the history behind them is still growing.
  const isSettled = windows.every(({ timeline }) => then - timeline.calendar.first >= HISTORY_DAYS);
  const watched = Object.keys(signals[0] ?? {}).filter((signal) => isSettled || signal !== 'score');

  return watched.flatMap((signal) => {
    const rows = windows
      .map(({ advertiserId, asOf }, row) => ({ advertiserId, isNow: asOf === day, value: signals[row][signal] }))
      .filter(({ value }) => Number.isFinite(value));
    const [before, now] = [false, true].map((side) =>
      rows.filter(({ isNow }) => isNow === side).map(({ value }) => value),
    );
    if (Math.min(before.length, now.length) < FEWEST_WINDOWS) return [];
    const [ranking, sides] = [rank(rows.map(({ value }) => value)), rows.map(({ isNow }) => isNow)];
    // Advertisers are resampled whole, with both of their days, so what is steady about each one cancels out.
    const { shift } = withIntervals(
      rows.map(({ advertiserId }) => advertiserId),
      (weights) => ({ shift: auc(ranking, sides, weights) - 0.5 }),
    );
    const drifted = Math.abs(shift.value) > Math.max(LEAST_SHIFT, LEAST_STANDARD_ERRORS * standardError(shift));
    return [{ signal, before: typical(before), now: typical(now), shift: shift.value, drifted }];
  });
}

const standardError = ({ low, high }: Estimate): number => (high - low) / (2 * 1.96);

/** A stored score, and what then happened. */
export interface Ripened {
  advertiserId: string;
  stillSpending: boolean;
  risk: number;
  positive: boolean;
}

export interface Accuracy extends Record<'auc' | 'calibration_error' | 'predicted' | 'observed', Estimate> {
  windows: number;
  positives: number;
}

export function accuracyOf(ripened: Ripened[]): Accuracy {
  const [risks, labels] = [ripened.map(({ risk }) => risk), ripened.map(({ positive }) => positive)];
  const ranking = rank(risks);
  const figures = withIntervals(
    ripened.map(({ advertiserId }) => advertiserId),
    (weights) => {
      const rows = weights ? sum(weights) : ripened.length;
      return {
        auc: auc(ranking, labels, weights),
        calibration_error: calibrationError(risks, labels, weights),
        predicted: sum(risks, weights) / rows,
        observed: sum(labels, weights) / rows,
      };
    },
  );
  return { windows: ripened.length, positives: sum(labels), ...figures };
}

/** The real AUC is surely well below the one that validation promised. */
export const hasDecayed = ({ auc, positives }: Accuracy, promised: number | null): boolean =>
  positives >= 10 && promised !== null && auc.high < promised - LEAST_FALL_IN_AUC;
