/**
 * The fused ops as a TensorFlow.js back end, so that its automatic differentiation chains their gradients.
 * A tensor's data id is its matrix, and `scratch` frees the memory, so there is nothing to count or dispose of.
 */
import * as tf from '@tensorflow/tfjs-core';
import { fused } from './fused.ts';
import { download, type Matrix, upload } from './memory.ts';
import type { Ops } from './ops.ts';
import { mapWeights, type Weights } from './weights.ts';

const NAME = 'adkeep';

class FusedBackend extends tf.KernelBackend {
  override write = (values: unknown, shape: number[]): Matrix => upload(values as Float32Array, shape[1] ?? 1);
  override readSync = (matrix: object): Float32Array => download(matrix as Matrix);
  override disposeData = (): boolean => true;
  override numDataIds = (): number => 0;
  override incRef = (): void => {};
  override dispose = (): void => {};
}

const matrixOf = (tensor: tf.TensorInfo): Matrix => tensor.dataId as Matrix;
const infoOf = (matrix: Matrix): tf.TensorInfo => ({
  dataId: matrix,
  shape: [matrix.rows, matrix.columns],
  dtype: 'float32',
});
const tensorOf = (matrix: Matrix): tf.Tensor => tf.engine().makeTensorFromTensorInfo(infoOf(matrix));

tf.registerBackend(NAME, () => new FusedBackend());
tf.registerKernel({
  kernelName: 'Fused',
  backendName: NAME,
  kernelFunc: ({ attrs }) => infoOf((attrs as unknown as { run: () => Matrix }).run()),
});
tf.registerGradient({
  kernelName: 'Fused',
  outputsToSave: [true],
  gradFunc(gradient, [output]) {
    const slopes = matrixOf(output).backward?.(matrixOf(gradient as tf.Tensor)) ?? [];
    return Object.fromEntries(slopes.map((slope, index) => [index, () => tensorOf(slope as Matrix)]));
  },
});
// TensorFlow.js calls these itself, to keep an output and to sum the gradients of a value that is used twice.
tf.registerKernel({
  kernelName: tf.Identity,
  backendName: NAME,
  kernelFunc: ({ inputs }) => infoOf(matrixOf(inputs.x as tf.Tensor)),
});
tf.registerKernel({
  kernelName: tf.Add,
  backendName: NAME,
  kernelFunc: ({ inputs: { a, b } }) => infoOf(fused.add(matrixOf(a as tf.Tensor), matrixOf(b as tf.Tensor))),
});

const isTensor = (value: unknown): value is tf.Tensor => value instanceof tf.Tensor;

function recorded(op: (...given: unknown[]) => Matrix): (...given: unknown[]) => tf.Tensor {
  return (...given) => {
    const inputs = given.filter(isTensor);
    const run = (): Matrix => {
      const output = op(...given.map((value) => (isTensor(value) ? matrixOf(value) : value)));
      output.learns = inputs.some((input) => matrixOf(input).learns);
      return output;
    };
    return tf
      .engine()
      .runKernel('Fused', { ...inputs } as unknown as tf.NamedTensorMap, { run } as unknown as tf.NamedAttrMap);
  };
}

const ops = mapWeights(fused as unknown as Record<string, () => Matrix>, recorded) as unknown as Ops<tf.Tensor>;

/** A loss, [1, 1], of some weights. `frozen` brings in another network's weights, which do not learn. */
export type Loss<Name extends string> = <Value>(
  ops: Ops<Value>,
  weights: Record<Name, Value>,
  frozen: <Other extends string>(weights: Weights<Other>) => Record<Other, Value>,
) => Value;

/** The loss and its gradient in each weight that it uses. Call it inside `scratch`. */
export function gradients<Name extends string>(
  weights: Weights<Name>,
  loss: Loss<Name>,
): { value: number; slopes: Partial<Weights<Name>> } {
  if (tf.getBackend() !== NAME) tf.setBackend(NAME);
  let result: ReturnType<typeof gradients<Name>> | undefined;
  tf.tidy(() => {
    const learning = mapWeights(weights, (matrix) => tensorOf({ ...matrix, learns: true }));
    const { value, grads } = tf
      .engine()
      .gradients(() => loss(ops, learning, (other) => mapWeights(other, tensorOf)), Object.values(learning));
    let index = 0;
    const slopes = mapWeights(weights, () => grads[index++]?.dataId as Matrix | undefined);
    result = { value: download(matrixOf(value))[0], slopes };
  });
  return result as NonNullable<typeof result>;
}
