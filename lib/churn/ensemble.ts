/** Runs trained networks, straight on the kernels. */
import { fused } from '../nn/fused.ts';
import { type Matrix, scratch, view } from '../nn/memory.ts';
import type { Weights } from '../nn/weights.ts';
import { type Batch, select } from './batch.ts';
import { dspn, type Outputs, type WeightName } from './dspn.ts';
import { INTENT_WIDTH } from './indicators.ts';
import type { Form } from './settings.ts';

/** This many windows at a time keep a pass within the processor's cache. */
export const CHUNK = 64;

/** The members' mean outputs. */
export function runEnsemble(members: Weights<WeightName>[], form: Form, batch: Batch): Outputs<Float32Array> {
  const { size } = batch;
  const means = {
    intent: new Float32Array(size * INTENT_WIDTH),
    satisfaction: new Float32Array(size),
    risks: new Float32Array(size * 2),
  };
  for (let first = 0; first < size; first += CHUNK) {
    const rows = Uint32Array.from({ length: Math.min(CHUNK, size - first) }, (_, row) => first + row);
    const chunk = size > CHUNK ? select(batch, rows) : batch;
    const addShare = (sums: Float32Array, matrix: Matrix): void => {
      const [values, offset] = [view(matrix), first * matrix.columns];
      for (let index = 0; index < values.length; index++) sums[offset + index] += values[index] / members.length;
    };
    for (const weights of members) {
      scratch(() => {
        const { intent, satisfaction, risks } = dspn(fused, weights, chunk, form);
        addShare(means.intent, intent);
        addShare(means.satisfaction, satisfaction);
        addShare(means.risks, risks);
      });
    }
  }
  return means;
}
