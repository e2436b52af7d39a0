/**
 * Fits a call model by cross-fitting. Each member trains without one fold of the advertisers, so every example has a
 * prediction by a member that never saw it. Those predictions calibrate the model and measure it.
 */
import { createHash } from 'node:crypto';
import { clamp } from 'es-toolkit';
import type { Day } from '../../base/day.ts';
import { memoize } from '../../base/memoize.ts';
import { indices, mean, sum } from '../../base/numbers.ts';
import { seededRandom } from '../../base/random.ts';
import { FORMAT_VERSIONS } from '../../base/stored-formats.ts';
import { fitPlattScaling, type PlattScaling } from '../../churn/model/calibration.ts';
import { saveWeights } from '../../nn/weights.ts';
import type { Example, Examples } from './examples.ts';
import type { Outcome } from './label.ts';
import { type CallModel, computeLogits, type Logits, type ModelInput, scaleInputs } from './model.ts';
import { type Dataset, OUTPUT, OUTPUT_WIDTH, trainNetwork } from './network.ts';
import { fitQuantileScale } from './quantile-scaling.ts';
import type { FallSettings } from './settings.ts';
import { binRows, trainTrees } from './trees.ts';

const FOLDS = 4;
const OTHER_SHORTFALL_WEIGHT = 0.5;

/** An advertiser is in the same fold in every training, so a champion can be measured on it just as a challenger is. */
export const findFold = memoize((id: string): number => createHash('sha256').update(id).digest()[0] % FOLDS);

const lostShare = ({ fell, shortfall }: Outcome): number => (fell ? shortfall : 0);

/** The list is judged by money, so large advertisers count for somewhat more. */
const sizeWeight = ({ size }: Example): number => clamp(size, 0.05, 20) ** 0.25;

function buildDataset(examples: Example[], inputs: Float32Array, { fallShare }: FallSettings): Dataset {
  const targets = new Float32Array(examples.length * OUTPUT_WIDTH);
  const lossWeights = new Float32Array(targets.length);
  const meanWeight = mean(examples.map(sizeWeight));
  const otherShortfalls = [-fallShare, 0, (1 + fallShare) / 2, 0.95];
  examples.forEach((example, row) => {
    let cell = row * OUTPUT_WIDTH;
    function addTarget(outcome: Outcome | undefined, weight: number, read: (known: Outcome) => number | boolean): void {
      targets[cell] = outcome ? Number(read(outcome)) : 0;
      lossWeights[cell++] = (weight * (outcome?.weight ?? 0) * sizeWeight(example)) / meanWeight;
    }
    addTarget(example.outcome, 1, ({ fell }) => fell);
    addTarget(example.outcome, 1, lostShare);
    for (const level of otherShortfalls)
      addTarget(example.outcome, OTHER_SHORTFALL_WEIGHT, ({ shortfall }) => shortfall > level);
    addTarget(example.earlyOutcome, 1, ({ fell }) => fell);
    addTarget(example.earlyOutcome, 1, lostShare);
  });
  return { width: inputs.length / examples.length, inputs, targets, lossWeights };
}

/** The trees have one output, so their target is the weighted mean of the fall and the lost share, full and early. */
function mergeTargets({ targets, lossWeights }: Dataset): Record<'targets' | 'weights', number[]> {
  const outputs = Object.values(OUTPUT);
  const merged = indices(targets.length / OUTPUT_WIDTH).map((row) => {
    const cells = outputs.map((output) => row * OUTPUT_WIDTH + output);
    const weight = sum(cells.map((cell) => lossWeights[cell]));
    const target = weight > 0 ? sum(cells.map((cell) => lossWeights[cell] * targets[cell])) / weight : 0;
    return { target, weight: weight / outputs.length };
  });
  return { targets: merged.map(({ target }) => target), weights: merged.map(({ weight }) => weight) };
}

export function fitCallModel(
  { examples, names, features, churn }: Examples,
  settings: FallSettings,
  through: Day,
): CallModel {
  const inputs = names.flatMap((name, column): ModelInput[] => {
    const scale = fitQuantileScale(features, names.length, column);
    return scale ? [{ name, ...scale }] : [];
  });
  const dataset = buildDataset(examples, scaleInputs(inputs, features, names), settings);
  const folds = examples.map(({ id }) => findFold(id));
  const binned = binRows(dataset.inputs, dataset.width);
  const treeTargets = mergeTargets(dataset);
  const members = indices(FOLDS).map((fold) => {
    const rows = indices(examples.length).filter((row) => folds[row] !== fold);
    return {
      network: saveWeights(trainNetwork(dataset, rows, seededRandom(fold))),
      trees: trainTrees(binned, treeTargets, rows, seededRandom(fold)),
    };
  });

  const logits = computeLogits({ inputs, members }, dataset.inputs, folds);
  function calibrate(output: keyof Logits): PlattScaling {
    return fitPlattScaling(
      logits.map((logit, row) => {
        const cell = row * OUTPUT_WIDTH + OUTPUT[output];
        return { logit: logit[output], target: dataset.targets[cell], weight: dataset.lossWeights[cell] };
      }),
    );
  }
  return {
    format: FORMAT_VERSIONS['call model'],
    settings,
    trainedFrom: examples.reduce((first, { day }) => Math.min(first, day), through),
    trainedThrough: through,
    inputs,
    churn,
    members,
    calibration: { fall: calibrate('fall'), lostShare: calibrate('lostShare') },
  };
}
