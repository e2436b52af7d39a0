/** Runs trained networks, straight on the kernels. */
import { fused } from '../nn/fused.ts';
import { type Matrix, scratch, view } from '../nn/memory.ts';
import type { Weights } from '../nn/weights.ts';
import type { Batch } from './batch.ts';
import { dspn, type Outputs, type WeightName } from './dspn.ts';
import { INTENT_WIDTH } from './indicators.ts';
import type { Form } from './settings.ts';

/** This many windows at a time keep a pass within the processor's cache. */
export const CHUNK = 64;

export const emptyOutputs = (windows: number): Outputs<Float32Array> => ({
  intent: new Float32Array(windows * INTENT_WIDTH),
  satisfaction: new Float32Array(windows),
  risks: new Float32Array(windows * 2),
});

/** Writes the members' mean outputs for a batch into `outputs`, from the window `first` on. */
export function runEnsemble(
  members: Weights<WeightName>[],
  form: Form,
  batch: Batch,
  outputs: Outputs<Float32Array>,
  first: number = 0,
): void {
  const addShare = (means: Float32Array, matrix: Matrix): void => {
    const values = view(matrix);
    const offset = first * matrix.columns;
    for (let index = 0; index < values.length; index++) means[offset + index] += values[index] / members.length;
  };
  for (const weights of members) {
    scratch(() => {
      const { intent, satisfaction, risks } = dspn(fused, weights, batch, form);
      addShare(outputs.intent, intent);
      addShare(outputs.satisfaction, satisfaction);
      addShare(outputs.risks, risks);
    });
  }
}
