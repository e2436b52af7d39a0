/** What a model says of some windows. */
import type { Score } from '../../schemas/generated.ts';
import { formatDay } from '../day.ts';
import { UserError } from '../errors.ts';
import { load, type Weights } from '../nn/weights.ts';
import type { Batch } from './batch.ts';
import { calibrated, sigmoid } from './calibration.ts';
import type { WeightName } from './dspn.ts';
import { CHUNK, emptyOutputs, runEnsemble } from './ensemble.ts';
import { DAY_WIDTH, encode, type Facts } from './features.ts';
import { INDICATORS, INTENT_WIDTH } from './indicators.ts';
import { type ChurnModel, MODEL_FORMAT } from './model.ts';
import { reasonsFor } from './reasons.ts';
import { scale } from './scaling.ts';
import { loadVocabulary, type Vocabulary } from './vocabulary.ts';
import { lastDayOf, type Window } from './windows.ts';

export interface Prediction {
  /** The calibrated chance of the task's outcome. */
  risk: number;
  spendAtRisk: number;
  satisfaction: number;
  /** The network's weights for the indicators, whether or not they proved to be intent. */
  weights: Float32Array;
  /** How far each indicator has lately been from its usual, as the network saw it. */
  departures: number[];
  facts: Facts;
}

const loaded = new WeakMap<ChurnModel, { vocabulary: Vocabulary; members: Weights<WeightName>[] }>();

function ready(model: ChurnModel): { vocabulary: Vocabulary; members: Weights<WeightName>[] } {
  if (model.format !== MODEL_FORMAT) {
    throw new UserError(
      'conflict',
      `This model has format ${model.format}, and this adkeep reads ${MODEL_FORMAT}. Upgrade adkeep.`,
    );
  }
  const known = loaded.get(model) ?? { vocabulary: loadVocabulary(model.vocabulary), members: model.members.map(load) };
  loaded.set(model, known);
  return known;
}

function departuresOf({ days, dayWeights, size }: Batch, window: number): number[] {
  const count = dayWeights.length / size;
  const departures = INDICATORS.map(() => 0);
  for (let row = window * count; row < (window + 1) * count; row++) {
    for (let column = 0; column < departures.length; column++)
      departures[column] += dayWeights[row] * days[row * DAY_WIDTH + column];
  }
  return departures;
}

/** `alter` may change a batch before the network reads it, to ask what if. */
export function* predictions(
  model: ChurnModel,
  windows: Window[],
  alter?: (batch: Batch) => void,
): Generator<Prediction> {
  const { settings } = model;
  const { spending, quiet, lost } = model.calibration;
  const { vocabulary, members } = ready(model);
  for (let first = 0; first < windows.length; first += CHUNK) {
    const chunk = windows.slice(first, first + CHUNK);
    const facts: Facts[] = [];
    const batch = scale(encode(chunk, settings, vocabulary, facts), model.scaling);
    alter?.(batch);
    const outputs = emptyOutputs(chunk.length);
    runEnsemble(members, settings.form, batch, outputs);
    for (const [row, window] of chunk.entries()) {
      const bad = calibrated(window.stillSpending ? spending : quiet, outputs.risks[2 * row]);
      yield {
        risk: settings.task === 'churn' ? bad : 1 - bad,
        spendAtRisk: (calibrated(lost, outputs.risks[2 * row + 1]) * window.cost * settings.horizon) / settings.window,
        satisfaction: sigmoid(outputs.satisfaction[row]),
        weights: outputs.intent.subarray(row * INTENT_WIDTH, row * INTENT_WIDTH + INDICATORS.length),
        departures: departuresOf(batch, row),
        facts: facts[row],
      };
    }
  }
}

/** Only the two figures, for measuring a model. */
export function predict(model: ChurnModel, windows: Window[]): { risk: Float64Array; spendAtRisk: Float64Array } {
  const [risk, spendAtRisk] = [new Float64Array(windows.length), new Float64Array(windows.length)];
  let row = 0;
  for (const prediction of predictions(model, windows))
    [risk[row], spendAtRisk[row++]] = [prediction.risk, prediction.spendAtRisk];
  return { risk, spendAtRisk };
}

const rounded = (value: number, places: number): number => Math.round(value * 10 ** places) / 10 ** places + 0;

export function scoreWindows(model: ChurnModel, modelId: string, windows: Window[]): Score[] {
  const { settings } = model;
  const isChurn = settings.task === 'churn';
  const weighed = INDICATORS.map((indicator) => model.intent.found && model.indicators.includes(indicator));
  const dates = new Map<number, string>();
  return Array.from(
    predictions(model, windows),
    ({ risk, spendAtRisk, satisfaction, weights, departures, facts }, row): Score => {
      const window = windows[row];
      const day = lastDayOf(window);
      if (!dates.has(day)) dates.set(day, formatDay(day));
      const intent: Score['intent'] = {};
      INDICATORS.forEach((indicator, column) => {
        intent[indicator] = weighed[column] ? rounded(weights[column], 3) : 0;
      });
      // The paper's indicators are not measured against the usual, so they give no reasons.
      const harms = settings.form === 'wide' ? departures.map((departure, column) => -departure * weights[column]) : [];
      return {
        as_of: dates.get(day) as string,
        source: window.source,
        unit_id: window.unitId,
        advertiser_id: window.advertiserId,
        churn_risk: isChurn ? rounded(risk, 6) : null,
        probability: isChurn ? null : rounded(risk, 6),
        satisfaction: rounded(satisfaction, 4),
        still_spending: window.stillSpending,
        // A pause is news even to a model that has never seen one, unless pausing is this unit's routine.
        at_risk:
          isChurn &&
          !window.ending &&
          (risk >= model.threshold || (facts.replayed.pausedNow === 1 && facts.replayed.resumptions < 5)),
        spend_at_risk: window.ending ? 0 : rounded(spendAtRisk, 4),
        window_cost: window.cost,
        intent,
        reasons: reasonsFor(window, facts, harms, departures, model.intent.found, settings),
        level: settings.level,
        task: settings.task,
        model: modelId,
        hindsight: model.trainedThrough > window.asOf,
      };
    },
  );
}
