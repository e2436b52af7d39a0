/** Runs an ensemble of trained networks on a batch, and averages their outputs. */
import { view, withScratchMemory } from '../../nn/memory.ts';
import { selectRuntime } from '../../nn/select-runtime.ts';
import { mapWeights, type Weights } from '../../nn/weights.ts';
import { type FeatureBatch, selectMinibatch, sliceBatch } from '../features/batch.ts';
import { INTENT_WIDTH } from '../features/indicators.ts';
import { type DspnOutputs, dspn, RISK_WIDTH, type WeightName } from './dspn.ts';
import type { Form } from './settings.ts';

/** A forward pass over this many windows stays within the processor's cache. */
export const INFERENCE_BATCH_SIZE = 128;

const OUTPUT_WIDTHS: DspnOutputs<number> = { intent: INTENT_WIDTH, satisfaction: 1, risks: RISK_WIDTH };

function addToMean(means: Float32Array, offset: number, values: Float32Array, memberCount: number): void {
  for (let index = 0; index < values.length; index++) means[offset + index] += values[index] / memberCount;
}

/** Returns the members' mean outputs for the windows in `rows`, or for the whole batch. */
export function runEnsemble(
  members: Weights<WeightName>[],
  form: Form,
  batch: FeatureBatch,
  rows?: Uint32Array,
): DspnOutputs<Float32Array> {
  const size = rows?.length ?? batch.size;
  const means = mapWeights(OUTPUT_WIDTHS, (width) => new Float32Array(size * width));
  for (let first = 0; first < size; first += INFERENCE_BATCH_SIZE) {
    const end = Math.min(size, first + INFERENCE_BATCH_SIZE);
    const chunk = rows ? selectMinibatch(batch, rows.subarray(first, end)) : sliceBatch(batch, first, end);
    for (const member of members) {
      withScratchMemory(() => {
        const outputs = selectRuntime().run(member, (ops, weights) => dspn(ops, weights, chunk, form));
        for (const name of ['intent', 'satisfaction', 'risks'] as const) {
          addToMean(means[name], first * OUTPUT_WIDTHS[name], view(outputs[name]), members.length);
        }
      });
    }
  }
  return means;
}
