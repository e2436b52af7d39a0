/** Predictions as the scores that users see. */
import type { Score } from '../../../schemas/generated.ts';
import { formatDay } from '../../base/day.ts';
import { rounded } from '../../base/numbers.ts';
import { reasonsFor } from '../explain/reasons.ts';
import { isOutOfAction } from '../features/action-sequence.ts';
import { INDICATORS } from '../features/indicators.ts';
import type { ChurnModel } from '../model/model.ts';
import { type Prediction, predictions } from '../model/predict.ts';
import { lastDayOf, type Window } from '../windows/windows.ts';

/** Only the two figures, for measuring a model. */
export function predict(model: ChurnModel, windows: Window[]): { risk: Float64Array; spendAtRisk: Float64Array } {
  const [risk, spendAtRisk] = [new Float64Array(windows.length), new Float64Array(windows.length)];
  let row = 0;
  for (const prediction of predictions(model, windows))
    [risk[row], spendAtRisk[row++]] = [prediction.risk, prediction.spendAtRisk];
  return { risk, spendAtRisk };
}

export const NO_INTENT = Object.fromEntries(INDICATORS.map((indicator) => [indicator, 0]));

function scoreOf(model: ChurnModel, modelId: string, window: Window, prediction: Prediction): Score {
  const { settings } = model;
  const { risk, spendAtRisk, satisfaction, weights, facts } = prediction;
  const isChurn = settings.task === 'churn';
  const intent = { ...NO_INTENT };
  for (const name of model.intent.found ? model.indicators : [])
    intent[name] = rounded(weights[INDICATORS.indexOf(name)], 3);
  return {
    as_of: formatDay(lastDayOf(window)),
    source: window.source,
    unit_id: window.unitId,
    advertiser_id: window.advertiserId,
    churn_risk: isChurn ? rounded(risk, 6) : null,
    probability: isChurn ? null : rounded(risk, 6),
    satisfaction: rounded(satisfaction, 4),
    still_spending: window.stillSpending,
    at_risk: isChurn && !window.ending && (risk >= model.threshold || isOutOfAction(facts.replayed)),
    spend_at_risk: rounded(spendAtRisk, 4),
    window_cost: window.cost,
    intent,
    reasons: reasonsFor(window, prediction, model),
    level: settings.level,
    task: settings.task,
    model: modelId,
    hindsight: model.trainedThrough > window.asOf,
  };
}

export const scoreWindows = (model: ChurnModel, modelId: string, windows: Window[]): Score[] =>
  Array.from(predictions(model, windows, { explain: true }), (made, row) =>
    scoreOf(model, modelId, windows[row], made),
  );
