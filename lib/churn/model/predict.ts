/** What a model's networks make of some windows. */
import { checkFormat } from '../../base/stored-formats.ts';
import { load, type Weights } from '../../nn/weights.ts';
import { type Blame, estimateBlame, measureBlame } from '../explain/attribution.ts';
import { isOutOfAction } from '../features/action-sequence.ts';
import type { Batch } from '../features/batch.ts';
import { encode, type Facts } from '../features/encode.ts';
import { INDICATORS, INTENT_WIDTH } from '../features/indicators.ts';
import { scale } from '../features/scaling.ts';
import { fadingMean } from '../features/series.ts';
import { loadVocabulary, type Vocabulary } from '../features/vocabulary.ts';
import type { Window } from '../windows/windows.ts';
import { calibrated, sigmoid } from './calibration.ts';
import type { Outputs, WeightName } from './dspn.ts';
import { CHUNK, runEnsemble } from './ensemble.ts';
import type { ChurnModel } from './model.ts';

export interface Prediction {
  /** The calibrated chance of the task's outcome. */
  risk: number;
  spendAtRisk: number;
  satisfaction: number;
  /** The network's weights for the indicators, whether or not they proved to be intent. */
  weights: Float32Array;
  /** What each unusual indicator adds to its risk. Empty unless asked for. */
  blames: Blame[];
  facts: Facts;
}

const loaded = new WeakMap<ChurnModel, { vocabulary: Vocabulary; members: Weights<WeightName>[] }>();

function ready(model: ChurnModel): { vocabulary: Vocabulary; members: Weights<WeightName>[] } {
  checkFormat('model', model.format);
  const known = loaded.get(model) ?? { vocabulary: loadVocabulary(model.vocabulary), members: model.members.map(load) };
  loaded.set(model, known);
  return known;
}

interface Asking {
  explain?: boolean;
  /** Changes a batch before the network reads it, to ask what if. */
  alter?: (batch: Batch) => void;
}

interface Pass {
  chunk: Window[];
  facts: Facts[];
  batch: Batch;
  outputs: Outputs<Float32Array>;
}

/** The windows' features and what the networks make of them, a chunk at a time. */
export function* passes(model: ChurnModel, windows: Window[], alter?: Asking['alter']): Generator<Pass> {
  const { vocabulary, members } = ready(model);
  for (let first = 0; first < windows.length; first += CHUNK) {
    const [chunk, facts]: [Window[], Facts[]] = [windows.slice(first, first + CHUNK), []];
    const batch = scale(encode(chunk, model.settings, vocabulary, facts), model.scaling);
    alter?.(batch);
    yield { chunk, facts, batch, outputs: runEnsemble(members, model.settings.form, batch) };
  }
}

function predictionOf(
  model: ChurnModel,
  { chunk, facts, batch, outputs }: Pass,
  row: number,
  explain: boolean,
): Prediction {
  const { settings, calibration } = model;
  const { cost, stillSpending, ending } = chunk[row];
  const floor = isOutOfAction(facts[row].replayed) ? model.pauseFloor : 0;
  const bad = Math.max(
    floor,
    calibrated(stillSpending ? calibration.spending : calibration.quiet, outputs.risks[2 * row]),
  );
  const pace = fadingMean(facts[row].results.costs, 0.5, settings.window) * settings.window;
  const shortfall = Math.min(1, Math.max(0, 1 - pace / cost));
  const learned = calibrated(calibration.lost, outputs.risks[2 * row + 1]);
  const lost = Math.max(floor, learned + model.persistence * (shortfall - learned));
  const weights = outputs.intent.subarray(row * INTENT_WIDTH, row * INTENT_WIDTH + INDICATORS.length);
  // The paper's indicators are not measured against the usual, so they give no reasons. Nor do any
  // when the risk is set by a pause or a planned end.
  const hasReasons = explain && settings.form === 'wide' && bad > floor && !ending;
  return {
    // A planned end is neither churn nor a loss.
    risk: settings.task !== 'churn' ? 1 - bad : ending ? 0 : bad,
    spendAtRisk: ending ? 0 : (lost * cost * settings.horizon) / settings.window,
    satisfaction: sigmoid(outputs.satisfaction[row]),
    weights,
    blames: hasReasons ? estimateBlame(batch, row, weights) : [],
    facts: facts[row],
  };
}

export function* predictions(
  model: ChurnModel,
  windows: Window[],
  { explain = false, alter }: Asking = {},
): Generator<Prediction> {
  const { task, form } = model.settings;
  const risksOf = (batch: Batch): Float32Array => runEnsemble(ready(model).members, form, batch).risks;
  for (const pass of passes(model, windows, alter)) {
    const made = pass.chunk.map((_, row) => predictionOf(model, pass, row, explain));
    // Measuring costs a pass for each indicator, so it is kept for the units that someone might call.
    const worthIt = made.map(({ blames, risk }, row) =>
      task === 'churn' && pass.chunk[row].stillSpending && blames.length > 1 && risk >= model.threshold / 2
        ? blames
        : [],
    );
    measureBlame(pass.batch, worthIt, pass.outputs.risks, risksOf);
    yield* made;
  }
}
