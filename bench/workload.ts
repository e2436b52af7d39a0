/** The default network and simulated windows for it, as the speed benchmarks use them. */

import { seeded, shuffle } from '../lib/base/random.ts';
import { type Batch, select, selectRows } from '../lib/churn/features/batch.ts';
import { dspn, initialWeights, type WeightName } from '../lib/churn/model/dspn.ts';
import { defaultSettings } from '../lib/churn/model/settings.ts';
import { courseOf } from '../lib/churn/training/dataset.ts';
import { drawSamples } from '../lib/churn/training/samples.ts';
import type { Ops } from '../lib/nn/ops.ts';
import type { Weights } from '../lib/nn/weights.ts';
import { DEFAULT_START } from '../lib/simulator/marketplace.ts';
import { simulatedMarket } from '../test/support/market.ts';

export interface Sample {
  batch: Batch;
  loss: <Value>(ops: Ops<Value>, weights: Record<WeightName, Value>) => Value;
}

export interface Workload {
  freshWeights(): Weights<WeightName>;
  /** The same 4,096 windows each time, in batches of this size. */
  samples(size: number): Sample[];
}

export const WINDOWS = 4096;

export function workload(): Workload {
  const settings = defaultSettings();
  const windows = drawSamples([simulatedMarket({ advertisers: 200 }, 40)], settings, DEFAULT_START + 39);
  const { course } = courseOf(windows, settings);
  const order = shuffle(Uint32Array.from(windows.keys()), seeded(1));

  function sample(rows: Uint32Array): Sample {
    const batch = select(course.batch, rows);
    const [targets, importance] = [course.targets, course.importance].map((part) =>
      selectRows(part, course.batch.size, rows),
    );
    return {
      batch,
      loss(ops, weights) {
        const losses = ops.crossEntropy(dspn(ops, weights, batch, settings.form).risks, ops.input(targets, 2));
        return ops.mean(ops.multiply(losses, ops.input(importance, 2)));
      },
    };
  }
  return {
    freshWeights: () => initialWeights(seeded(1), settings.form, course.ids),
    samples: (size) =>
      Array.from({ length: WINDOWS / size }, (_, index) => sample(order.subarray(index * size, (index + 1) * size))),
  };
}
