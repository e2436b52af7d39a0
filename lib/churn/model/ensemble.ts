/** Runs trained networks. */

import { scratch, view } from '../../nn/memory.ts';
import { chosenRuntime } from '../../nn/select-runtime.ts';
import { mapWeights, type Weights } from '../../nn/weights.ts';
import { type Batch, select, stretch } from '../features/batch.ts';
import { INTENT_WIDTH } from '../features/indicators.ts';
import { dspn, type Outputs, type WeightName } from './dspn.ts';
import type { Form } from './settings.ts';

/** This many windows at a time keep a pass within the processor's cache. */
export const CHUNK = 64;

const WIDTHS: Outputs<number> = { intent: INTENT_WIDTH, satisfaction: 1, risks: 2 };

function addShare(sums: Float32Array, offset: number, values: Float32Array, members: number): void {
  for (let index = 0; index < values.length; index++) sums[offset + index] += values[index] / members;
}

/** The members' mean outputs, for the whole batch or for some of its windows. */
export function runEnsemble(
  members: Weights<WeightName>[],
  form: Form,
  batch: Batch,
  rows?: Uint32Array,
): Outputs<Float32Array> {
  const size = rows?.length ?? batch.size;
  const means = mapWeights(WIDTHS, (width) => new Float32Array(size * width));
  for (let first = 0; first < size; first += CHUNK) {
    const end = Math.min(size, first + CHUNK);
    const chunk = rows ? select(batch, rows.subarray(first, end)) : stretch(batch, first, end);
    for (const weights of members) {
      scratch(() => {
        const outputs = chosenRuntime().run(weights, (ops, own) => dspn(ops, own, chunk, form));
        for (const name of ['intent', 'satisfaction', 'risks'] as const) {
          addShare(means[name], first * WIDTHS[name], view(outputs[name]), members.length);
        }
      });
    }
  }
  return means;
}
