/** The format of a saved call model, and its predictions. Its field names are stored, so they cannot change. */
import type { Day } from '../../base/day.ts';
import { indices, mean } from '../../base/numbers.ts';
import { checkFormatVersion } from '../../base/stored-formats.ts';
import { applyPlattScaling, type PlattScaling } from '../../churn/model/calibration.ts';
import { loadWeights, type SavedWeights, type Weights } from '../../nn/weights.ts';
import { type Features, LEVEL_COUNT } from './features.ts';
import { type LayerName, type NetworkInputs, runNetwork } from './network.ts';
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

/** With `folds`, a row is judged by the member that never saw it. */
export function predict(model: CallModel, features: Features, folds?: number[]): Prediction[] {
  checkFormatVersion('call model', model.format);
  return computeLogits(model.members, scaleInputs(model.inputs, features), folds).map((logits) => {
    const risk = applyPlattScaling(model.calibration.risk, logits.risk);
    return { risk, lostShare: Math.min(risk, applyPlattScaling(model.calibration.lostShare, logits.lostShare)) };
  });
}
