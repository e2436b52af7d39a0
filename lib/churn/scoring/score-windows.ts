/** Turns a model's predictions into the scores that users see. */
import type { Score } from '../../../schemas/generated.ts';
import { formatDay } from '../../base/day.ts';
import { roundTo } from '../../base/numbers.ts';
import { describeReason } from '../explain/describe-reason.ts';
import { findReasons } from '../explain/reasons.ts';
import { isUnusuallyPaused } from '../features/action-sequence.ts';
import { INDICATORS } from '../features/indicators.ts';
import type { ChurnModel } from '../model/model.ts';
import { type Prediction, predictWindows } from '../model/predict.ts';
import { lastKnownDay, type Window } from '../windows/windows.ts';

/** Predicts without explaining, which is all that measuring a model needs. */
export function predictRisks(model: ChurnModel, windows: Window[]): { risk: Float64Array; spendAtRisk: Float64Array } {
  const risk = new Float64Array(windows.length);
  const spendAtRisk = new Float64Array(windows.length);
  let row = 0;
  for (const prediction of predictWindows(model, windows)) {
    risk[row] = prediction.risk;
    spendAtRisk[row] = prediction.spendAtRisk;
    row++;
  }
  return { risk, spendAtRisk };
}

export const NO_INTENT = Object.fromEntries(INDICATORS.map((indicator) => [indicator, 0]));

function buildScore(model: ChurnModel, modelId: string, window: Window, prediction: Prediction): Score {
  const { settings } = model;
  const { risk, spendAtRisk, satisfaction, intent: weights, facts } = prediction;
  const isChurn = settings.task === 'churn';
  const isExplained = window.hasPlannedEnd || window.stoppedWithOthers;
  const intent = { ...NO_INTENT };
  if (model.intent.found) {
    for (const name of model.indicators) intent[name] = roundTo(weights[INDICATORS.indexOf(name)], 3);
  }
  return {
    as_of: formatDay(lastKnownDay(window)),
    source: window.source,
    unit_id: window.unitId,
    advertiser_id: window.advertiserId,
    churn_risk: isChurn ? roundTo(risk, 6) : null,
    probability: isChurn ? null : roundTo(risk, 6),
    satisfaction: roundTo(satisfaction, 4),
    still_spending: window.stillSpending,
    at_risk: isChurn && !isExplained && (risk >= model.threshold || isUnusuallyPaused(facts.actions)),
    spend_at_risk: roundTo(spendAtRisk, 4),
    window_cost: window.cost,
    intent,
    reasons: findReasons(window, prediction, model).map(describeReason),
    level: settings.level,
    task: settings.task,
    model: modelId,
    hindsight: model.trainedThrough > window.asOf,
  };
}

export const scoreWindows = (model: ChurnModel, modelId: string, windows: Window[]): Score[] =>
  Array.from(predictWindows(model, windows, { explain: true }), (prediction, row) =>
    buildScore(model, modelId, windows[row], prediction),
  );
