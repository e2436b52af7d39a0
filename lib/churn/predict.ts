/** What a model's networks make of some windows. */
import { checkFormat } from '../formats.ts';
import { load, type Weights } from '../nn/weights.ts';
import type { Batch } from './batch.ts';
import { type Blame, estimateBlame, measureBlame } from './blame.ts';
import { calibrated, sigmoid } from './calibration.ts';
import type { Outputs, WeightName } from './dspn.ts';
import { CHUNK, runEnsemble } from './ensemble.ts';
import { encode, type Facts } from './features.ts';
import { INDICATORS, INTENT_WIDTH } from './indicators.ts';
import type { ChurnModel } from './model.ts';
import { isOutOfAction } from './replay.ts';
import { scale } from './scaling.ts';
import { fadingMean } from './series.ts';
import { loadVocabulary, type Vocabulary } from './vocabulary.ts';
import type { Window } from './windows.ts';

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

export function* predictions(
  model: ChurnModel,
  windows: Window[],
  { explain, alter }: Asking = {},
): Generator<Prediction> {
  const { settings, calibration } = model;
  const { vocabulary, members } = ready(model);
  const run = (batch: Batch): Outputs<Float32Array> => runEnsemble(members, settings.form, batch);
  for (let first = 0; first < windows.length; first += CHUNK) {
    const chunk = windows.slice(first, first + CHUNK);
    const facts: Facts[] = [];
    const batch = scale(encode(chunk, settings, vocabulary, facts), model.scaling);
    alter?.(batch);
    const { intent, satisfaction, risks } = run(batch);
    const floors = facts.map(({ replayed }) => (isOutOfAction(replayed) ? model.pauseFloor : 0));
    const bad = chunk.map(({ stillSpending }, row) =>
      Math.max(floors[row], calibrated(stillSpending ? calibration.spending : calibration.quiet, risks[2 * row])),
    );
    const lost = chunk.map(({ cost }, row) => {
      const pace = fadingMean(facts[row].results.costs, 0.5, settings.window) * settings.window;
      const [learned, shortfall] = [
        calibrated(calibration.lost, risks[2 * row + 1]),
        Math.min(1, Math.max(0, 1 - pace / cost)),
      ];
      return Math.max(floors[row], learned + model.persistence * (shortfall - learned));
    });
    const weights = chunk.map((_, row) => intent.subarray(row * INTENT_WIDTH, row * INTENT_WIDTH + INDICATORS.length));

    // The paper's indicators are not measured against the usual, so they give no reasons. Nor do any
    // when the risk is set by a pause or a planned end.
    const blames = weights.map((own, row) =>
      explain && settings.form === 'wide' && bad[row] > floors[row] && !chunk[row].ending
        ? estimateBlame(batch, row, own)
        : [],
    );
    // Measuring costs a pass for each indicator, so it is kept for the units that someone might call.
    const worthIt = [...chunk.keys()].filter(
      (row) => chunk[row].stillSpending && blames[row].length > 1 && bad[row] >= model.threshold / 2,
    );
    if (settings.task === 'churn') measureBlame(batch, blames, worthIt, risks, (altered) => run(altered).risks);

    yield* chunk.map((window, row) => ({
      // A planned end is neither churn nor a loss.
      risk: settings.task !== 'churn' ? 1 - bad[row] : window.ending ? 0 : bad[row],
      spendAtRisk: window.ending ? 0 : (lost[row] * window.cost * settings.horizon) / settings.window,
      satisfaction: sigmoid(satisfaction[row]),
      weights: weights[row],
      blames: blames[row],
      facts: facts[row],
    }));
  }
}
