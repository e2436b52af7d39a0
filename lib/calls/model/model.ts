/** The format of a saved call model, and its predictions. Its field names are stored, so they cannot change. */
import type { Day } from '../../base/day.ts';
import { indices, mean } from '../../base/numbers.ts';
import { checkFormatVersion } from '../../base/stored-formats.ts';
import { applyPlattScaling, type PlattScaling } from '../../churn/model/calibration.ts';
import type { ChurnModel } from '../../churn/model/model.ts';
import { loadWeights, type SavedWeights, type Weights } from '../../nn/weights.ts';
import { type LayerName, OUTPUT, OUTPUT_WIDTH, runNetwork } from './network.ts';
import { applyQuantileScale, type QuantileScale } from './quantile-scaling.ts';
import type { FallSettings } from './settings.ts';
import { binRows, runTrees, type Tree } from './trees.ts';

export interface ModelInput extends QuantileScale {
  name: string;
}

/** Two kinds of model, trained on the same rows. Their mean ranks better than either. */
export interface Member {
  network: SavedWeights<LayerName>;
  trees: Tree[];
}

/** The logits of a fall, and of the share of the baseline that is lost. */
export type Logits = Record<'fall' | 'lostShare', number>;

/** Everything that scoring needs, as plain JSON. */
export interface CallModel {
  format: number;
  settings: FallSettings;
  /** The first day that it scored in training, and the last day that its labels read. */
  trainedFrom: Day;
  trainedThrough: Day;
  inputs: ModelInput[];
  /** The DSPN that gives some of the inputs, if there were days to spare for one. */
  churn?: ChurnModel;
  /** Each member was trained without one fold of the advertisers. */
  members: Member[];
  calibration: Record<keyof Logits, PlattScaling>;
}

export interface Prediction {
  risk: number;
  /** The expected lost money, as a share of the baseline. */
  lostShare: number;
}

/** Picks a model's inputs from rows of features with these names, and scales them. */
export function scaleInputs(inputs: ModelInput[], features: Float32Array, names: string[]): Float32Array {
  const count = features.length / names.length;
  const scaled = new Float32Array(count * inputs.length);
  const columns = inputs.map(({ name }) => names.indexOf(name));
  let cell = 0;
  for (let row = 0; row < count; row++) {
    for (let input = 0; input < inputs.length; input++) {
      const value = columns[input] < 0 ? Number.NaN : features[row * names.length + columns[input]];
      scaled[cell++] = applyQuantileScale(inputs[input], value);
    }
  }
  return scaled;
}

const loadedNetworks = new WeakMap<Member[], Weights<LayerName>[]>();

/** Returns the logits of each row: the mean over all members, or those of the one member that `folds` names for it. */
export function computeLogits(
  { inputs, members }: Pick<CallModel, 'inputs' | 'members'>,
  scaled: Float32Array,
  folds?: number[],
): Logits[] {
  const networks = loadedNetworks.get(members) ?? members.map(({ network }) => loadWeights(network));
  loadedNetworks.set(members, networks);
  const outputs = networks.map((weights) => runNetwork(weights, scaled, inputs.length));
  const binned = binRows(scaled, inputs.length);
  const everyMember = indices(members.length);
  return indices(scaled.length / inputs.length).map((row) => {
    const chosen = folds ? [folds[row]] : everyMember;
    // The trees give one logit for both, and calibration then sets each to its own scale.
    const byTrees = mean(chosen.map((member) => runTrees(members[member].trees, binned, row)));
    const blend = (output: number): number =>
      (byTrees + mean(chosen.map((member) => outputs[member][row * OUTPUT_WIDTH + output]))) / 2;
    return { fall: blend(OUTPUT.fall), lostShare: blend(OUTPUT.lostShare) };
  });
}

/** Predicts from rows of features with these names. With `folds`, a row is judged by the member that never saw it. */
export function predict(model: CallModel, features: Float32Array, names: string[], folds?: number[]): Prediction[] {
  checkFormatVersion('call model', model.format);
  return computeLogits(model, scaleInputs(model.inputs, features, names), folds).map((logits) => {
    const risk = applyPlattScaling(model.calibration.fall, logits.fall);
    return { risk, lostShare: Math.min(risk, applyPlattScaling(model.calibration.lostShare, logits.lostShare)) };
  });
}
