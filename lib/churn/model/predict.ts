/** A model's predictions for some windows: calibrated risk, spend at risk, satisfaction, intent and attributions. */
import { chunk, clamp } from 'es-toolkit';
import { checkFormatVersion } from '../../base/stored-formats.ts';
import { loadWeights, type Weights } from '../../nn/weights.ts';
import {
  type Attribution,
  type CustomAttribution,
  estimateAttributions,
  measureAttributions,
  measureCustomAttributions,
} from '../explain/attribution.ts';
import { isUnusuallyPaused } from '../features/action-sequence.ts';
import { AdvertiserCache } from '../features/advertiser-cache.ts';
import type { FeatureBatch } from '../features/batch.ts';
import { encodeWindows } from '../features/encode.ts';
import type { WindowFacts } from '../features/facts.ts';
import { INDICATORS, INTENT_WIDTH } from '../features/indicators.ts';
import { applyScaling } from '../features/scaling.ts';
import { exponentialMean } from '../features/series.ts';
import { loadVocabulary, type Vocabulary } from '../features/vocabulary.ts';
import type { Window } from '../windows/windows.ts';
import { applyPlattScaling, calibrateRisk, sigmoid } from './calibration.ts';
import { type DspnOutputs, RISK, RISK_WIDTH, type WeightName } from './dspn.ts';
import { INFERENCE_BATCH_SIZE, runEnsemble } from './ensemble.ts';
import type { ChurnModel } from './model.ts';

export interface Prediction {
  /** The calibrated probability of the task's outcome. */
  risk: number;
  spendAtRisk: number;
  satisfaction: number;
  /** The network's weight for each indicator. They mean something only if the model's `intent.found` is true. */
  intent: Float32Array;
  /** What each unusual indicator adds to the risk. It is empty unless `explain` was asked for. */
  attributions: Attribution[];
  /** The same for the user's signals and targets. They are measured only for windows with some risk. */
  customAttributions: CustomAttribution[];
  facts: WindowFacts;
}

interface PredictOptions {
  explain?: boolean;
  /** Changes a batch before the networks read it, for a what-if. */
  alter?: (batch: FeatureBatch) => void;
}

interface LoadedModel {
  vocabulary: Vocabulary;
  members: Weights<WeightName>[];
}

const loadedModels = new WeakMap<ChurnModel, LoadedModel>();

function loadModel(model: ChurnModel): LoadedModel {
  checkFormatVersion('model', model.format);
  const loaded = loadedModels.get(model) ?? {
    vocabulary: loadVocabulary(model.vocabulary),
    members: model.members.map(loadWeights),
  };
  loadedModels.set(model, loaded);
  return loaded;
}

interface ForwardPass {
  windows: Window[];
  facts: WindowFacts[];
  batch: FeatureBatch;
  outputs: DspnOutputs<Float32Array>;
}

/** Encodes the windows and runs the ensemble on them, one small batch at a time. */
export function* runForwardPasses(
  model: ChurnModel,
  allWindows: Window[],
  alter?: PredictOptions['alter'],
): Generator<ForwardPass> {
  const { vocabulary, members } = loadModel(model);
  const cache = new AdvertiserCache();
  for (const windows of chunk(allWindows, INFERENCE_BATCH_SIZE)) {
    const facts: WindowFacts[] = [];
    const batch = applyScaling(encodeWindows(windows, model.settings, vocabulary, facts, cache), model.scaling);
    alter?.(batch);
    yield { windows, facts, batch, outputs: runEnsemble(members, model.settings.form, batch) };
  }
}

/** The decay of the exponential mean that gives a unit's recent pace of spend. */
const RECENT_PACE_DECAY = 0.5;

/** Blends the networks' estimate with the share of spend that would be lost if the recent pace went on. */
function predictLostShare(model: ChurnModel, window: Window, facts: WindowFacts, logit: number): number {
  const windowDays = model.settings.window;
  const costAtRecentPace = exponentialMean(facts.performance.costs, RECENT_PACE_DECAY, windowDays) * windowDays;
  const shortfall = clamp(1 - costAtRecentPace / window.cost, 0, 1);
  const learned = applyPlattScaling(model.calibration.lost, logit);
  return learned + model.persistence * (shortfall - learned);
}

function buildPrediction(model: ChurnModel, pass: ForwardPass, row: number, explain: boolean): Prediction {
  const { settings } = model;
  const { outputs } = pass;
  const window = pass.windows[row];
  const facts = pass.facts[row];
  const outcomeLogit = outputs.risks[row * RISK_WIDTH + RISK.outcome];
  const lostShareLogit = outputs.risks[row * RISK_WIDTH + RISK.lostShare];

  const floor = isUnusuallyPaused(facts.actions) ? model.pauseFloor : 0;
  const badOutcome = Math.max(floor, calibrateRisk(model.calibration, window.stillSpending, outcomeLogit));
  const lostShare = Math.max(floor, predictLostShare(model, window, facts, lostShareLogit));
  // A planned end is neither churn nor a loss.
  const churnRisk = window.hasPlannedEnd ? 0 : badOutcome;
  const spendAtRisk = window.hasPlannedEnd ? 0 : (lostShare * window.cost * settings.horizon) / settings.window;

  const intent = outputs.intent.subarray(row * INTENT_WIDTH, row * INTENT_WIDTH + INDICATORS.length);
  // The paper's form does not compare indicators with their usual values, so it has no attributions. Nor does a risk
  // that was set by a pause or by a planned end.
  const hasAttributions = explain && settings.form === 'wide' && badOutcome > floor && !window.hasPlannedEnd;
  return {
    risk: settings.task === 'churn' ? churnRisk : 1 - badOutcome,
    spendAtRisk,
    satisfaction: sigmoid(outputs.satisfaction[row]),
    intent,
    attributions: hasAttributions ? estimateAttributions(pass.batch, row, intent) : [],
    customAttributions: [],
    facts,
  };
}

/** Measuring takes a forward pass for each indicator, so it is kept for the units that someone might call. */
const isWorthMeasuring = (model: ChurnModel, window: Window, { attributions, risk }: Prediction): boolean =>
  model.settings.task === 'churn' && window.stillSpending && attributions.length > 1 && risk >= model.threshold / 2;

export function* predictWindows(
  model: ChurnModel,
  windows: Window[],
  { explain = false, alter }: PredictOptions = {},
): Generator<Prediction> {
  const computeRisks = (batch: FeatureBatch): Float32Array =>
    runEnsemble(loadModel(model).members, model.settings.form, batch).risks;
  for (const pass of runForwardPasses(model, windows, alter)) {
    const predictions = pass.windows.map((_, row) => buildPrediction(model, pass, row, explain));
    const toMeasure = predictions.map((prediction, row) =>
      isWorthMeasuring(model, pass.windows[row], prediction) ? prediction.attributions : [],
    );
    measureAttributions(pass.batch, toMeasure, pass.outputs.risks, computeRisks);
    if (explain && model.settings.task === 'churn' && model.vocabulary.customInputs?.length) {
      const facts = predictions.map(({ risk, facts }) => (risk >= model.threshold / 2 ? facts.custom : []));
      const measured = measureCustomAttributions(pass.batch, facts, pass.outputs.risks, computeRisks);
      for (const [row, prediction] of predictions.entries()) prediction.customAttributions = measured[row];
    }
    yield* predictions;
  }
}
