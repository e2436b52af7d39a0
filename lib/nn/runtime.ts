/** What runs a network and finds its gradient: our kernels, or TensorFlow.js on the ops' plain definitions. */
import { fused } from './fused.ts';
import type { Matrix } from './memory.ts';
import type { Ops } from './ops.ts';
import { differentiate } from './tape.ts';
import { mapWeights, type Weights } from './weights.ts';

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
): { value: number; slopes: Record<Name, Matrix | undefined> } {
  const learning = mapWeights(weights, (matrix): Matrix => ({ ...matrix, learning: matrix.columns }));
  const value = differentiate(() => loss(fused, learning, (other) => other));
  return { value, slopes: mapWeights(learning, ({ slopes }) => slopes) };
}
