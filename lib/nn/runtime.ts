/** What runs a network and finds its gradient: our kernels, or TensorFlow.js on the ops' plain definitions. */
import type { Tensor2D } from '@tensorflow/tfjs-core';
import { differentiate } from './autograd.ts';
import { fused } from './fused.ts';
import { download, type Matrix, upload } from './memory.ts';
import type { Ops } from './ops.ts';
import { plainOps, type TensorFlow } from './plain.ts';
import { mapWeights, type Weights } from './weights.ts';

/** A loss, [1, 1], of some weights. `frozen` brings in another network's weights, which do not learn. */
export type Loss<Name extends string> = <Value>(
  ops: Ops<Value>,
  weights: Record<Name, Value>,
  frozen: <Other extends string>(weights: Weights<Other>) => Record<Other, Value>,
) => Value;

/** Call these inside `scratch`. */
export interface Runtime {
  run<Name extends string, Output extends string>(
    weights: Weights<Name>,
    network: <Value>(ops: Ops<Value>, weights: Record<Name, Value>) => Record<Output, Value>,
  ): Record<Output, Matrix>;
  /** The loss, and its gradient in each weight that it uses. */
  gradients<Name extends string>(
    weights: Weights<Name>,
    loss: Loss<Name>,
  ): { value: number; slopes: Record<Name, Matrix | undefined> };
}

export const kernelRuntime: Runtime = {
  run: (weights, network) => network(fused, weights),

  gradients(weights, loss) {
    const learning = mapWeights(weights, (matrix): Matrix => ({ ...matrix, learning: matrix.columns }));
    const value = differentiate(() => loss(fused, learning, (other) => other));
    return { value, slopes: mapWeights(learning, ({ slopes }) => slopes) };
  },
};

/** The weights stay in the kernels' memory, where Adam moves them, so both runtimes read and write the same models. */
export function tensorFlowRuntime(tf: TensorFlow): Runtime {
  const ops = plainOps(tf);
  const tensorsOf = <Name extends string>(weights: Weights<Name>): Record<Name, Tensor2D> =>
    mapWeights(weights, (matrix) => ops.input(download(matrix), matrix.columns));
  const matrixOf = (tensor: Tensor2D): Matrix => upload(tensor.dataSync() as Float32Array, tensor.shape[1]);
  function tidy<Result>(work: () => Result): Result {
    tf.engine().startScope();
    try {
      return work();
    } finally {
      tf.engine().endScope();
    }
  }
  return {
    run: (weights, network) => tidy(() => mapWeights(network(ops, tensorsOf(weights)), matrixOf)),

    gradients: (weights, loss) =>
      tidy(() => {
        const learning = tensorsOf(weights);
        const { value, grads } = tf.engine().gradients(() => loss(ops, learning, tensorsOf), Object.values(learning));
        const slopes = mapWeights(learning, () => grads.shift() as Tensor2D | undefined);
        return { value: value.dataSync()[0], slopes: mapWeights(slopes, (slope) => slope && matrixOf(slope)) };
      }),
  };
}
