/** Turns labelled windows into the arrays that networks are trained on, and plans how long and how fast they train. */
import { sumBy } from 'es-toolkit';
import type { FeatureBatch } from '../features/batch.ts';
import { fitCustomInputs } from '../features/custom-inputs.ts';
import { encodeWindows } from '../features/encode.ts';
import { applyScaling, fitScaling, type Scaling } from '../features/scaling.ts';
import { BUILT_IN_WIDTH } from '../features/summary.ts';
import { fitVocabulary, loadVocabulary, type SavedVocabulary } from '../features/vocabulary.ts';
import { RISK, RISK_WIDTH } from '../model/dspn.ts';
import { HYPERPARAMETERS } from '../model/hyperparameters.ts';
import type { ChurnSettings, Form } from '../model/settings.ts';
import type { LabelledWindow } from '../windows/windows.ts';
import { isBadOutcome } from './samples.ts';
import { computeLostShare, EVENTFUL_LOST_SHARE, getWeight, type Sample } from './thinning.ts';

interface Targets {
  /** [window, RISK_WIDTH]: what each of the network's risks should be, and its weight in the loss. */
  targets: Float32Array;
  lossWeights: Float32Array;
}

/** Nothing writes to these arrays, so workers can share them. */
export interface Dataset extends Targets {
  batch: FeatureBatch;
  /** How many ids have an embedding. */
  idCount: number;
  form: Form;
  /** The standard deviation of the noise that is added to the inputs, against overfitting. */
  noise: number;
}

export interface Schedule {
  /** The windows to train on. One that is listed twice is drawn twice as often. */
  rows: Uint32Array;
  /** The peak of the schedule. */
  learningRate: number;
  steps: number;
}

export interface TrainingPlan extends Dataset, Schedule {}

export function buildTargets(windows: Sample[], settings: ChurnSettings): Targets {
  const { recencyHalfLife, minRecencyWeight, maxSpendWeight } = HYPERPARAMETERS;
  const targets = new Float32Array(RISK_WIDTH * windows.length);
  const lossWeights = new Float32Array(RISK_WIDTH * windows.length);
  const meanRootCost =
    sumBy(windows, (window) => getWeight(window) * Math.sqrt(window.cost)) / sumBy(windows, getWeight);
  const newestDay = windows.reduce((day, { asOf }) => Math.max(day, asOf), 0);
  windows.forEach((window, row) => {
    const offset = row * RISK_WIDTH;
    targets[offset + RISK.outcome] = Number(isBadOutcome(window, settings));
    targets[offset + RISK.lostShare] = computeLostShare(window, settings);
    const recency = Math.max(minRecencyWeight, 0.5 ** ((newestDay - window.asOf) / recencyHalfLife));
    const weight = getWeight(window) * recency;
    lossWeights[offset + RISK.outcome] = weight;
    lossWeights[offset + RISK.lostShare] = weight * Math.min(maxSpendWeight, Math.sqrt(window.cost) / meanRootCost);
  });
  return { targets, lossWeights };
}

/**
 * The fewer independent outcomes there are, the more noise the inputs get. An advertiser's units tend to leave together,
 * so those that leave within one horizon count only as the square root of their number.
 */
function chooseInputNoise(windows: LabelledWindow[], { horizon, form }: ChurnSettings): number {
  // The paper's indicators lie between 0 and 1, and noise would drown them.
  if (form === 'paper') return 0;
  const clusters = new Map<string, Set<string>>();
  for (const { advertiserId, unitId, asOf, positive } of windows) {
    if (!positive) continue;
    const key = `${advertiserId}\t${Math.floor(asOf / horizon)}`;
    clusters.set(key, (clusters.get(key) ?? new Set<string>()).add(unitId));
  }
  const outcomes = sumBy([...clusters.values()], (units) => Math.sqrt(units.size));
  const { scale, max } = HYPERPARAMETERS.inputNoise;
  return Math.min(max, scale / Math.sqrt(outcomes));
}

export function buildDataset(
  windows: Sample[],
  settings: ChurnSettings,
): { dataset: Dataset; vocabulary: SavedVocabulary; scaling: Scaling } {
  const vocabulary = {
    ...fitVocabulary(windows),
    builtInWidth: BUILT_IN_WIDTH,
    customInputs: fitCustomInputs(windows, settings.window),
  };
  const batch = encodeWindows(windows, settings, loadVocabulary(vocabulary));
  const scaling = fitScaling(
    batch,
    windows.map(getWeight),
    new Set(windows.map(({ advertiserId }) => advertiserId)).size,
  );
  const dataset = {
    batch: applyScaling(batch, scaling),
    ...buildTargets(windows, settings),
    idCount: vocabulary.ids.length,
    form: settings.form,
    noise: chooseInputNoise(windows, settings),
  };
  return { dataset, vocabulary, scaling };
}

/**
 * Plans an epoch over `trainRows`, or more if they are very few or were thinned. Windows that are still spending count
 * double: the eventful ones are drawn twice, and the many uneventful ones are drawn once at twice the weight.
 */
export function planTraining(windows: Sample[], trainRows: number[], dataset: Dataset): TrainingPlan {
  const { targets } = dataset;
  const rows = trainRows.slice();
  const lossWeights = dataset.lossWeights.slice();
  for (const row of trainRows) {
    if (!windows[row].stillSpending) continue;
    const offset = row * RISK_WIDTH;
    if (targets[offset + RISK.outcome] > 0 || targets[offset + RISK.lostShare] >= EVENTFUL_LOST_SHARE) {
      rows.push(row);
    } else {
      lossWeights[offset + RISK.outcome] *= 2;
      lossWeights[offset + RISK.lostShare] *= 2;
    }
  }
  const { minSteps, batchSize, maxEpochs, learningRateScale } = HYPERPARAMETERS;
  const unthinnedRows = sumBy(rows, (row) => getWeight(windows[row]));
  const steps = Math.max(minSteps, Math.ceil(Math.min(unthinnedRows, maxEpochs * rows.length) / batchSize));
  const learningRate = learningRateScale / Math.cbrt(steps);
  return { ...dataset, lossWeights, rows: Uint32Array.from(rows), learningRate, steps };
}

/** Divides a plan's steps among the warm restarts of a network that has already learned from the earlier windows. */
export function planRestarts({ rows, steps, learningRate }: Schedule): Schedule[] {
  const { count, learningRateShare } = HYPERPARAMETERS.restarts;
  const restart = { rows, steps: Math.ceil(steps / count), learningRate: learningRateShare * learningRate };
  return Array.from({ length: count }, () => restart);
}
