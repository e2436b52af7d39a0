/** Compares a model's predictions with what then happened, beside simple baselines. */
import type { Day } from '../../base/day.ts';
import { NEVER } from '../../base/day.ts';
import { sum } from '../../base/numbers.ts';
import { auc } from '../../base/statistics/auc.ts';
import { bootstrapIntervals } from '../../base/statistics/bootstrap.ts';
import { type CalibrationBin, calibrationBins, calibrationError } from '../../base/statistics/calibration-error.ts';
import type { Estimate } from '../../base/statistics/intervals.ts';
import { cumulativeGain, lift } from '../../base/statistics/lift.ts';
import { precisionRecall } from '../../base/statistics/precision-recall.ts';
import { rankScores } from '../../base/statistics/ranking.ts';
import type { ChurnModel } from '../model/model.ts';
import { predictRisks } from '../scoring/score-windows.ts';
import { type AdvertiserHistory, type MarketHistory, REPORT } from '../windows/history.ts';
import { buildLabelledWindows, type LabelledWindow, unitKey } from '../windows/windows.ts';

/** Lift and lost spend are measured in this top share of each ranking. */
const TOP_SHARE = 0.1;

export interface Outcome {
  window: LabelledWindow;
  risk: number;
  spendAtRisk: number;
}

export function predictOutcomes(model: ChurnModel, windows: LabelledWindow[]): Outcome[] {
  const { risk, spendAtRisk } = predictRisks(model, windows);
  return windows.map((window, row) => ({ window, risk: risk[row], spendAtRisk: spendAtRisk[row] }));
}

export type MetricName =
  | `auc${'' | '_days_since_spend' | '_low_window_cost'}`
  | `lift${'' | '_days_since_spend' | '_low_window_cost'}`
  | `lost_spend_caught${'' | '_biggest_spenders'}`
  | 'precision'
  | 'recall'
  | 'calibration_error';

export interface GroupMetrics extends Record<MetricName, Estimate> {
  windows: number;
  units: number;
  positives: number;
  calibration: CalibrationBin[];
}

function computeGroupMetrics(outcomes: Outcome[], { threshold, settings }: ChurnModel): GroupMetrics {
  const column = (read: (outcome: Outcome) => number): Float64Array => Float64Array.from(outcomes, read);
  const labels = column(({ window }) => +window.positive);
  const lostSpend = column(({ window }) => window.lostSpend);
  const risks = column(({ risk }) => risk);
  const flagged = column(({ risk }) => +(risk >= threshold));
  // The baselines were made for churn. In another task either direction may be right, so each gets its better one.
  const orient = (values: Float64Array): Float64Array =>
    settings.task !== 'churn' && auc(values, labels) < 0.5 ? values.map((value) => -value) : values;
  const byRisk = rankScores(risks);
  const byIdleDays = rankScores(orient(column(({ window }) => window.idleDays)));
  const byLowCost = rankScores(orient(column(({ window }) => -window.cost)));
  const bySpendAtRisk = rankScores(column(({ spendAtRisk }) => spendAtRisk));
  const byCost = rankScores(column(({ window }) => window.cost));
  const units = outcomes.map(({ window }) => unitKey(window));
  const estimates = bootstrapIntervals<MetricName>(units, (weights) => ({
    auc: auc(byRisk, labels, weights),
    auc_days_since_spend: auc(byIdleDays, labels, weights),
    auc_low_window_cost: auc(byLowCost, labels, weights),
    lift: lift(byRisk, labels, TOP_SHARE, weights),
    lift_days_since_spend: lift(byIdleDays, labels, TOP_SHARE, weights),
    lift_low_window_cost: lift(byLowCost, labels, TOP_SHARE, weights),
    lost_spend_caught: cumulativeGain(bySpendAtRisk, lostSpend, TOP_SHARE, weights),
    lost_spend_caught_biggest_spenders: cumulativeGain(byCost, lostSpend, TOP_SHARE, weights),
    ...precisionRecall(flagged, labels, weights),
    calibration_error: calibrationError(risks, labels, weights),
  }));
  const counts = { windows: outcomes.length, units: new Set(units).size, positives: sum(labels) };
  return { ...counts, ...estimates, calibration: calibrationBins(risks, labels) };
}

const firstReportDay = ({ units }: AdvertiserHistory): Day =>
  units.reduce((first, { reports }) => Math.min(first, reports[REPORT.day] ?? NEVER), NEVER);

export type BacktestMetrics = Record<'all' | 'still_spending' | 'new_advertisers', GroupMetrics>;

export function computeBacktestMetrics(
  model: ChurnModel,
  markets: MarketHistory[],
  cutoff: Day,
  through: Day,
): BacktestMetrics {
  const outcomes = predictOutcomes(model, buildLabelledWindows(markets, model.settings, cutoff, through));
  const measure = (isInGroup: (window: LabelledWindow) => boolean): GroupMetrics =>
    computeGroupMetrics(
      outcomes.filter(({ window }) => isInGroup(window)),
      model,
    );
  return {
    all: measure(() => true),
    still_spending: measure((window) => window.stillSpending),
    // These advertisers arrived too late for the model to have learned from any of their windows.
    new_advertisers: measure(({ advertiser }) => firstReportDay(advertiser) > cutoff - model.settings.horizon),
  };
}
