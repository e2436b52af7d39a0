/**
 * Fits a call model by cross-fitting. Each member trains without one fold of the advertisers, so every example has a
 * prediction by a member that never saw it. Those predictions calibrate the model and measure it.
 */
import { createHash } from 'node:crypto';
import type { Day } from '../../base/day.ts';
import { memoize } from '../../base/memoize.ts';
import { indices } from '../../base/numbers.ts';
import { seededRandom } from '../../base/random.ts';
import { FORMAT_VERSIONS } from '../../base/stored-formats.ts';
import { fitPlattScaling, type PlattScaling } from '../../churn/model/calibration.ts';
import { saveWeights } from '../../nn/weights.ts';
import type { Example, Examples } from './examples.ts';
import type { Outcome } from './label.ts';
import { type CallModel, computeLogits, type ModelInput, type Prediction, scaleInputs } from './model.ts';
import { trainNetwork } from './network.ts';
import { fitQuantileScale } from './quantile-scaling.ts';
import type { FallSettings } from './settings.ts';

const FOLDS = 4;

/** An advertiser is in the same fold in every training, so a champion can be measured on it just as a challenger is. */
export const findFold = memoize((id: string): number => createHash('sha256').update(id).digest()[0] % FOLDS);

/**
 * The network learns whether the shortfall passes each of several sizes, from a fall and a deep fall down to growth. It
 * learns the same over the first half of the horizon, which lets it use the latest days.
 */
function buildTargets(examples: Example[], { fallShare }: FallSettings) {
  const sizes = [fallShare, (1 + fallShare) / 2, 0.9, 0.5, 0, -1 / 3];
  const targets = new Float32Array(examples.length * 2 * sizes.length);
  const lossWeights = new Float32Array(targets.length);
  let cell = 0;
  for (const { outcome, earlyOutcome } of examples) {
    for (const known of [outcome, earlyOutcome]) {
      for (const size of sizes) {
        targets[cell] = known && known.shortfall > size ? 1 : 0;
        lossWeights[cell++] = known?.weight ?? 0;
      }
    }
  }
  return { shortfalls: [...sizes, ...sizes], targets, lossWeights };
}

export function fitCallModel({ examples, features }: Examples, settings: FallSettings, through: Day): CallModel {
  const inputs = features.names.flatMap((name, column): ModelInput[] => {
    const scale = fitQuantileScale(features.values, features.names.length, column);
    return scale ? [{ name, ...scale }] : [];
  });
  const dataset = { ...scaleInputs(inputs, features), ...buildTargets(examples, settings) };
  const folds = examples.map(({ id }) => findFold(id));
  const members = indices(FOLDS).map((fold) => {
    const rows = indices(examples.length).filter((row) => folds[row] !== fold);
    return saveWeights(trainNetwork(dataset, rows, seededRandom(fold)));
  });

  const logits = computeLogits(members, dataset, folds);
  const calibrate = (output: keyof Prediction, readTarget: (outcome: Outcome) => number): PlattScaling =>
    fitPlattScaling(
      examples.flatMap(({ outcome }, row) =>
        outcome ? { logit: logits[row][output], target: readTarget(outcome), weight: outcome.weight } : [],
      ),
    );
  return {
    format: FORMAT_VERSIONS['call model'],
    settings,
    trainedFrom: examples.reduce((first, { day }) => Math.min(first, day), through),
    trainedThrough: through,
    inputs,
    members,
    calibration: {
      risk: calibrate('risk', ({ fell }) => Number(fell)),
      lostShare: calibrate('lostShare', ({ fell, shortfall }) => (fell ? shortfall : 0)),
    },
  };
}
