/** Prepares the default network and batches of simulated windows for the speed benchmarks. */

import { seededRandom, shuffle } from '../lib/base/random.ts';
import { type FeatureBatch, selectRows, selectWindows } from '../lib/churn/features/batch.ts';
import { dspn, initialWeights, type WeightName } from '../lib/churn/model/dspn.ts';
import { defaultSettings } from '../lib/churn/model/settings.ts';
import { buildDataset } from '../lib/churn/training/dataset.ts';
import { drawSamples } from '../lib/churn/training/samples.ts';
import type { Ops } from '../lib/nn/ops.ts';
import type { Weights } from '../lib/nn/weights.ts';
import { DEFAULT_START } from '../lib/simulator/advertisers/marketplace.ts';
import { simulatedMarket } from '../test/support/market.ts';

export interface TrainingBatch {
  batch: FeatureBatch;
  loss: <Value>(ops: Ops<Value>, weights: Record<WeightName, Value>) => Value;
}

export interface Workload {
  freshWeights(): Weights<WeightName>;
  /** Returns the same windows each time, in batches of this size. */
  batches(size: number): TrainingBatch[];
}

export const WINDOWS = 4096;

export function buildWorkload(): Workload {
  const settings = defaultSettings();
  const windows = drawSamples([simulatedMarket({ advertisers: 200 }, 40)], settings, DEFAULT_START + 39);
  const { dataset } = buildDataset(windows, settings);
  const order = shuffle(Uint32Array.from(windows.keys()), seededRandom(1));

  function buildBatch(rows: Uint32Array): TrainingBatch {
    const batch = selectWindows(dataset.batch, rows);
    const targets = selectRows(dataset.targets, dataset.batch.size, rows);
    const lossWeights = selectRows(dataset.lossWeights, dataset.batch.size, rows);
    return {
      batch,
      loss(ops, weights) {
        const losses = ops.crossEntropy(dspn(ops, weights, batch, settings.form).risks, ops.input(targets, 2));
        return ops.mean(ops.multiply(losses, ops.input(lossWeights, 2)));
      },
    };
  }
  return {
    freshWeights: () => initialWeights(seededRandom(1), dataset),
    batches: (size) =>
      Array.from({ length: WINDOWS / size }, (_, index) =>
        buildBatch(order.subarray(index * size, (index + 1) * size)),
      ),
  };
}
