/** The format of a saved call model, and its predictions. Its field names are stored, so they cannot change. */
import type { Day } from '../../base/day.ts';
import { indices, mean } from '../../base/numbers.ts';
import { checkFormatVersion } from '../../base/stored-formats.ts';
import { applyPlattScaling, type PlattScaling } from '../../churn/model/calibration.ts';
import { loadWeights, type SavedWeights, type Weights } from '../../nn/weights.ts';
import { type Features, LEVEL_COUNT } from './features.ts';
import { applyRule, type LayerName, type NetworkInputs, runNetwork } from './network.ts';
import { applyQuantileScale, type QuantileScale } from './quantile-scaling.ts';
import type { FallSettings } from './settings.ts';

export interface ModelInput extends QuantileScale {
  name: string;
}

export interface Prediction {
  /** The chance of a fall. */
  risk: number;
  /** The expected lost money, as a share of the baseline. */
  lostShare: number;
}

/** Everything that scoring needs, as plain JSON. */
export interface CallModel {
  format: number;
  settings: FallSettings;
  /** The first day that it scored in training, and the last day that its labels read. */
  trainedFrom: Day;
  trainedThrough: Day;
  inputs: ModelInput[];
  /** Each member was trained without one fold of the advertisers. */
  members: SavedWeights<LayerName>[];
  /** The members' share of each logit. The rest is the plain rule's. */
  networkShare: number;
  calibration: Record<keyof Prediction, PlattScaling>;
}

/** Picks a model's inputs from the features, and scales them. */
export function scaleInputs(inputs: ModelInput[], { names, values, levels }: Features): NetworkInputs {
  const count = levels.length / LEVEL_COUNT;
  const scaled = new Float32Array(count * inputs.length);
  inputs.forEach((input, index) => {
    const column = names.indexOf(input.name);
    for (let row = 0; row < count; row++) {
      const value = column < 0 ? Number.NaN : values[row * names.length + column];
      scaled[row * inputs.length + index] = applyQuantileScale(input, value);
    }
  });
  return { scaled, levels };
}

/** The sizes of shortfall that the networks learn, from a fall and a deep fall down to growth. */
export const listShortfalls = ({ fallShare }: FallSettings): number[] => [
  fallShare,
  (1 + fallShare) / 2,
  0.9,
  0.5,
  0,
  -1 / 3,
];

const loadedMembers = new WeakMap<CallModel['members'], Weights<LayerName>[]>();

/**
 * Returns the logits of each row: the mean over all members, or those of the one member that `folds` names for it. A
 * network's first output is about a fall. Its second is about a deep one, from which calibration gives the lost share.
 */
export function computeLogits(members: CallModel['members'], inputs: NetworkInputs, folds?: number[]): Prediction[] {
  const networks = loadedMembers.get(members) ?? members.map(loadWeights);
  loadedMembers.set(members, networks);
  const outputs = networks.map((weights) => runNetwork(weights, inputs));
  const width = networks[0].rule.columns;
  return indices(inputs.levels.length / LEVEL_COUNT).map((row) => {
    const chosen = folds ? [outputs[folds[row]]] : outputs;
    const read = (output: number): number => mean(chosen.map((logits) => logits[row * width + output]));
    return { risk: read(0), lostShare: read(1) };
  });
}

/** Moves the networks' logits towards those of the plain rule. */
export function blendWithRule(
  { settings, networkShare }: Pick<CallModel, 'settings' | 'networkShare'>,
  logits: Prediction[],
  levels: Float32Array,
): Prediction[] {
  const [fall, deepFall] = listShortfalls(settings);
  return logits.map(({ risk, lostShare }, row) => {
    const ownLevels = levels.subarray(row * LEVEL_COUNT, (row + 1) * LEVEL_COUNT);
    const blend = (logit: number, shortfall: number): number =>
      networkShare * logit + (1 - networkShare) * applyRule(ownLevels, shortfall);
    return { risk: blend(risk, fall), lostShare: blend(lostShare, deepFall) };
  });
}

/** With `folds`, a row is judged by the member that never saw it. */
export function predict(model: CallModel, features: Features, folds?: number[]): Prediction[] {
  checkFormatVersion('call model', model.format);
  const ofNetworks = computeLogits(model.members, scaleInputs(model.inputs, features), folds);
  return blendWithRule(model, ofNetworks, features.levels).map((logits) => {
    const risk = applyPlattScaling(model.calibration.risk, logits.risk);
    return { risk, lostShare: Math.min(risk, applyPlattScaling(model.calibration.lostShare, logits.lostShare)) };
  });
}
