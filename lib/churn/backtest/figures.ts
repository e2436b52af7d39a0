/** A model's predictions beside what then happened, and the figures that say how far to trust it. */
import type { Day } from '../../base/day.ts';
import { type Estimate, sum } from '../../base/numbers.ts';
import {
  auc,
  type CalibrationBin,
  calibrationBins,
  calibrationError,
  caught,
  lift,
  precisionRecall,
  rank,
  withIntervals,
} from '../../base/statistics/classification.ts';
import type { ChurnModel } from '../model/model.ts';
import type { ChurnSettings } from '../model/settings.ts';
import { predict } from '../scoring/score-windows.ts';
import { type AdvertiserHistory, type Market, NEVER, REPORT } from '../windows/history.ts';
import { type LabelledWindow, labelledWindows, unitOf } from '../windows/windows.ts';

const LONGEST_TEST_DAYS = 90;

/**
 * The test is the last quarter of the days that it and training can share. Training labels end by the cut-off and the
 * first test window ends on it, which leaves a gap of one horizon between the windows of the two.
 */
export function defaultCutoff(first: Day, through: Day, { window, horizon }: ChurnSettings): Day {
  const shared = through - first + 3 - window - 2 * horizon;
  return through - horizon + 1 - Math.max(1, Math.min(LONGEST_TEST_DAYS, Math.round(shared / 4)));
}

export interface Outcome {
  window: LabelledWindow;
  risk: number;
  spendAtRisk: number;
}

export function outcomesOf(model: ChurnModel, windows: LabelledWindow[]): Outcome[] {
  const { risk, spendAtRisk } = predict(model, windows);
  return windows.map((window, row) => ({ window, risk: risk[row], spendAtRisk: spendAtRisk[row] }));
}

export type Figure =
  | `auc${'' | '_days_since_spend' | '_low_window_cost'}`
  | `lift${'' | '_days_since_spend' | '_low_window_cost'}`
  | `lost_spend_caught${'' | '_biggest_spenders'}`
  | 'precision'
  | 'recall'
  | 'calibration_error';

export interface GroupFigures extends Record<Figure, Estimate> {
  windows: number;
  units: number;
  positives: number;
  calibration: CalibrationBin[];
}

function figuresOf(outcomes: Outcome[], { threshold, settings }: ChurnModel): GroupFigures {
  const column = (read: (outcome: Outcome) => number): Float64Array => Float64Array.from(outcomes, read);
  const labels = column(({ window }) => +window.positive);
  const lost = column(({ window }) => window.lostSpend);
  const risks = column(({ risk }) => risk);
  const flagged = column(({ risk }) => +(risk >= threshold));
  // The rules were made for churn. In another task either way round may be right, and each is given its better one.
  const rule = (values: Float64Array): Float64Array =>
    settings.task !== 'churn' && auc(values, labels) < 0.5 ? values.map((value) => -value) : values;
  const [byRisk, byIdleDays, byLowCost, bySpendAtRisk, byCost] = [
    risks,
    rule(column(({ window }) => window.idleDays)),
    rule(column(({ window }) => -window.cost)),
    column(({ spendAtRisk }) => spendAtRisk),
    column(({ window }) => window.cost),
  ].map(rank);
  const units = outcomes.map(({ window }) => unitOf(window));
  const figures = withIntervals<Figure>(units, (weights) => ({
    auc: auc(byRisk, labels, weights),
    auc_days_since_spend: auc(byIdleDays, labels, weights),
    auc_low_window_cost: auc(byLowCost, labels, weights),
    lift: lift(byRisk, labels, 0.1, weights),
    lift_days_since_spend: lift(byIdleDays, labels, 0.1, weights),
    lift_low_window_cost: lift(byLowCost, labels, 0.1, weights),
    lost_spend_caught: caught(bySpendAtRisk, lost, 0.1, weights),
    lost_spend_caught_biggest_spenders: caught(byCost, lost, 0.1, weights),
    ...precisionRecall(flagged, labels, weights),
    calibration_error: calibrationError(risks, labels, weights),
  }));
  const counts = { windows: outcomes.length, units: new Set(units).size, positives: sum(labels) };
  return { ...counts, ...figures, calibration: calibrationBins(risks, labels) };
}

const firstDayOf = ({ units }: AdvertiserHistory): Day =>
  units.reduce((first, { reports }) => Math.min(first, reports[REPORT.day] ?? NEVER), NEVER);

export type BacktestFigures = Record<'all' | 'still_spending' | 'new_advertisers', GroupFigures>;

export function backtestFigures(model: ChurnModel, markets: Market[], cutoff: Day, through: Day): BacktestFigures {
  const outcomes = outcomesOf(model, labelledWindows(markets, model.settings, cutoff, through));
  const among = (keep: (window: LabelledWindow) => boolean): GroupFigures =>
    figuresOf(
      outcomes.filter(({ window }) => keep(window)),
      model,
    );
  return {
    all: among(() => true),
    still_spending: among((window) => window.stillSpending),
    // Those that came too late for the model to learn from any window of theirs.
    new_advertisers: among(({ advertiser }) => firstDayOf(advertiser) > cutoff - model.settings.horizon),
  };
}
