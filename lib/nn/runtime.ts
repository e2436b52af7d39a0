/** A runtime runs a network and computes its gradients, either on our kernels or on TensorFlow.js. */
import type { Tensor2D } from '@tensorflow/tfjs-core';
import { backward, withTape } from './autograd.ts';
import { fusedOps } from './fused-ops.ts';
import { download, type Matrix, upload, view } from './memory.ts';
import type { Ops } from './ops.ts';
import { plainOps, type TensorFlow } from './plain-ops.ts';
import { mapWeights, type Weights } from './weights.ts';

/** Computes a [1, 1] loss from the weights. `frozen` brings in another network's weights, which get no gradient. */
export type Loss<Name extends string> = <Value>(
  ops: Ops<Value>,
  weights: Record<Name, Value>,
  frozen: <Other extends string>(weights: Weights<Other>) => Record<Other, Value>,
) => Value;

/** Call these methods inside `withScratchMemory`. */
export interface Runtime {
  run<Name extends string, Output extends string>(
    weights: Weights<Name>,
    network: <Value>(ops: Ops<Value>, weights: Record<Name, Value>) => Record<Output, Value>,
  ): Record<Output, Matrix>;
  /** Computes the loss and its gradients. A weight that the loss does not use has none. */
  valueAndGrads<Name extends string>(
    weights: Weights<Name>,
    loss: Loss<Name>,
  ): { value: number; grads: Record<Name, Matrix | undefined> };
}

export const kernelRuntime: Runtime = {
  run: (weights, network) => network(fusedOps, weights),

  valueAndGrads(weights, loss) {
    const trainable = mapWeights(weights, (matrix): Matrix => ({ ...matrix, requiresGrad: true }));
    return withTape(() => {
      const output = loss(fusedOps, trainable, (other) => other);
      backward(output);
      return { value: view(output)[0], grads: mapWeights(trainable, ({ grad }) => grad) };
    });
  },
};

/**
 * The weights stay in the kernels' memory, where Adam updates them, so both runtimes read and write the same models.
 */
export function tensorFlowRuntime(tf: TensorFlow): Runtime {
  const ops = plainOps(tf);
  const toTensors = <Name extends string>(weights: Weights<Name>): Record<Name, Tensor2D> =>
    mapWeights(weights, (matrix) => ops.input(download(matrix), matrix.columns));
  const toMatrix = (tensor: Tensor2D): Matrix => upload(tensor.dataSync() as Float32Array, tensor.shape[1]);
  // Unlike tf.tidy, this can return values that are not tensors.
  function tidy<Result>(work: () => Result): Result {
    tf.engine().startScope();
    try {
      return work();
    } finally {
      tf.engine().endScope();
    }
  }
  return {
    run: (weights, network) => tidy(() => mapWeights(network(ops, toTensors(weights)), toMatrix)),

    valueAndGrads: (weights, loss) =>
      tidy(() => {
        const trainable = toTensors(weights);
        const { value, grads } = tf.engine().gradients(() => loss(ops, trainable, toTensors), Object.values(trainable));
        const gradsByName = mapWeights(trainable, () => grads.shift() as Tensor2D | undefined);
        return { value: value.dataSync()[0], grads: mapWeights(gradsByName, (grad) => grad && toMatrix(grad)) };
      }),
  };
}
