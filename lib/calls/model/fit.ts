/**
 * Fits a call model by cross-fitting. Each member trains without one fold of the advertisers, so every example has a
 * prediction by a member that never saw it. Those predictions calibrate the model and measure it.
 */
import { createHash } from 'node:crypto';
import { sumBy } from 'es-toolkit';
import { argMax } from '../../base/collections.ts';
import type { Day } from '../../base/day.ts';
import { memoize } from '../../base/memoize.ts';
import { indices } from '../../base/numbers.ts';
import { seededRandom } from '../../base/random.ts';
import { FORMAT_VERSIONS } from '../../base/stored-formats.ts';
import { applyPlattScaling, fitPlattScaling } from '../../churn/model/calibration.ts';
import { saveWeights } from '../../nn/weights.ts';
import type { Example, Examples } from './examples.ts';
import type { Outcome } from './label.ts';
import {
  blendWithRule,
  type CallModel,
  computeLogits,
  listShortfalls,
  type ModelInput,
  type Prediction,
  scaleInputs,
} from './model.ts';
import { trainNetwork } from './network.ts';
import { fitQuantileScale } from './quantile-scaling.ts';
import type { FallSettings } from './settings.ts';

const FOLDS = 4;
/** Networks that learned from few advertisers may do worse than the rule, so their share is chosen among these. */
const NETWORK_SHARES = [1, 0.5, 0];

/** An advertiser is in the same fold in every training, so a champion can be measured on it just as a challenger is. */
export const findFold = memoize((id: string): number => createHash('sha256').update(id).digest()[0] % FOLDS);

/**
 * The network learns whether the shortfall passes each of several sizes. It learns the same over the first half of the
 * horizon, which lets it use the latest days.
 */
function buildTargets(examples: Example[], settings: FallSettings) {
  const sizes = listShortfalls(settings);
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

export function fitCallModel(
  { examples, features, population }: Examples,
  settings: FallSettings,
  through: Day,
): CallModel {
  const inputs = features.names.flatMap((name, column): ModelInput[] => {
    const scale = fitQuantileScale(features.values, features.names.length, column);
    return scale ? [{ name, ...scale }] : [];
  });
  const dataset = { ...scaleInputs(inputs, features), ...buildTargets(examples, settings) };
  const folds = examples.map(({ id }) => findFold(id));
  const members = indices(FOLDS).map((fold) => {
    const rows = indices(examples.length).filter((row) => folds[row] !== fold);
    return saveWeights(trainNetwork(dataset, rows, population / examples.length, seededRandom(fold)));
  });

  const ofNetworks = computeLogits(members, dataset, folds);
  function calibrate(networkShare: number, output: keyof Prediction, readTarget: (outcome: Outcome) => number) {
    const logits = blendWithRule({ settings, networkShare }, ofNetworks, features.levels);
    const labelled = examples.flatMap(({ outcome }, row) =>
      outcome ? { logit: logits[row][output], target: readTarget(outcome), weight: outcome.weight } : [],
    );
    const scaling = fitPlattScaling(labelled);
    const brier = sumBy(
      labelled,
      ({ logit, target, weight }) => weight * (applyPlattScaling(scaling, logit) - target) ** 2,
    );
    return { networkShare, scaling, brier };
  }
  const trials = NETWORK_SHARES.map((share) => calibrate(share, 'risk', ({ fell }) => Number(fell)));
  const { networkShare, scaling } = argMax(trials, ({ brier }) => -brier);
  const lostShare = calibrate(networkShare, 'lostShare', ({ fell, shortfall }) => (fell ? shortfall : 0)).scaling;
  return {
    format: FORMAT_VERSIONS['call model'],
    settings,
    trainedFrom: examples.reduce((first, { day }) => Math.min(first, day), through),
    trainedThrough: through,
    inputs,
    members,
    networkShare,
    calibration: { risk: scaling, lostShare },
  };
}
