/**
 * The fused ops as a TensorFlow.js back end, so that its automatic differentiation chains their gradients.
 * A tensor's data id is its matrix. `scratch` frees the memory, so the tensors are made without the engine's tracking,
 * which would cost more than the arithmetic of a small batch.
 */
import * as tf from '@tensorflow/tfjs-core';
import { fused } from './fused.ts';
import { type Matrix, view } from './memory.ts';
import type { Ops } from './ops.ts';
import { mapWeights, type Weights } from './weights.ts';

const NAME = 'adkeep';

class FusedBackend extends tf.KernelBackend {
  override numDataIds = (): number => 0;
  override dispose = (): void => {};
}

/** Ids start again at each step: the engine keys its tape by them, and small ones make that an array. */
let nextId = 0;
const tensorOf = (matrix: Matrix): tf.Tensor =>
  new tf.Tensor([matrix.rows, matrix.columns], 'float32', matrix, nextId++);
const matrixOf = (tensor: tf.TensorInfo | undefined): Matrix => tensor?.dataId as Matrix;
const isTensor = (value: unknown): value is tf.Tensor => value instanceof tf.Tensor;

/** The attributes of one call of the one kernel, which stands for every op. */
interface Call {
  op: (...given: unknown[]) => Matrix;
  given: unknown[];
  output?: Matrix;
}

tf.registerBackend(NAME, () => new FusedBackend());
tf.registerKernel({
  kernelName: 'Fused',
  backendName: NAME,
  kernelFunc({ attrs }) {
    const call = attrs as unknown as Call;
    call.output = call.op(...call.given.map((value) => (isTensor(value) ? matrixOf(value) : value)));
    call.output.learns = call.given.some((value) => isTensor(value) && matrixOf(value).learns);
    return tensorOf(call.output);
  },
});
tf.registerGradient({
  kernelName: 'Fused',
  gradFunc(gradient, _, attrs) {
    const slopes = (attrs as unknown as Call).output?.backward?.(matrixOf(gradient as tf.Tensor)) ?? [];
    return slopes.map((slope) => () => tensorOf(slope as Matrix)) as unknown as ReturnType<tf.GradConfig['gradFunc']>;
  },
});
// The engine calls this itself, to sum the gradients of a value that is used twice.
tf.registerKernel({
  kernelName: tf.Add,
  backendName: NAME,
  kernelFunc: ({ inputs: { a, b } }) => tensorOf(fused.add(matrixOf(a), matrixOf(b))),
});

/** A kernel's inputs and their gradients go by name. Ours are named by their place, so they are arrays. */
const recorded =
  (op: Call['op']) =>
  (...given: unknown[]): tf.Tensor =>
    tf
      .engine()
      .runKernel(
        'Fused',
        given.filter(isTensor) as unknown as tf.NamedTensorMap,
        { op, given } as unknown as tf.NamedAttrMap,
      );

const ops = {
  ...mapWeights(fused as unknown as Record<string, Call['op']>, recorded),
  input: (values: Float32Array, columns: number) => tensorOf(fused.input(values, columns)),
} as Ops<tf.Tensor>;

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
  nextId = 0;
  const learning = mapWeights(weights, ({ address, rows, columns }) =>
    tensorOf({ address, rows, columns, learns: true, backward: undefined }),
  );
  const forward = (): tf.Tensor => loss(ops, learning, (other) => mapWeights(other, tensorOf));
  const { value, grads } = tf.engine().gradients(forward, Object.values(learning), ops.input(Float32Array.of(1), 1));
  let place = 0;
  return { value: view(matrixOf(value))[0], slopes: mapWeights(weights, () => matrixOf(grads[place++])) };
}
