/** The Adam optimizer (Kingma and Ba), with decoupled weight decay as in AdamW. */
import { elementCount, kernels, type Matrix, persistent, withScratchMemory } from './memory.ts';
import type { Loss, Runtime } from './runtime.ts';
import { selectRuntime } from './select-runtime.ts';
import { mapWeights, type Weights } from './weights.ts';

/** The decay rates of the two moments. kernels/adam.ts has the same values. */
const BETA1 = 0.9;
const BETA2 = 0.999;

/** Updates the weights in place by one step, and returns the loss from before the step. */
export type OptimizerStep<Name extends string> = (loss: Loss<Name>, learningRate: number) => number;

const persistentZerosLike = (matrix: Matrix): Matrix =>
  persistent(new Float32Array(elementCount(matrix)), matrix.columns);

/** Only the weights that `weightDecay` names are decayed. */
export function adam<Name extends string>(
  weights: Weights<Name>,
  weightDecay: Partial<Record<Name, number>> = {},
  runtime: Runtime = selectRuntime(),
): OptimizerStep<Name> {
  const firstMoments = mapWeights(weights, persistentZerosLike);
  const secondMoments = mapWeights(weights, persistentZerosLike);
  let step = 0;
  return (loss, learningRate) =>
    withScratchMemory(() => {
      const { value, grads } = runtime.valueAndGrads(weights, loss);
      step++;
      const biasCorrectedRate = (learningRate * Math.sqrt(1 - BETA2 ** step)) / (1 - BETA1 ** step);
      for (const name in weights) {
        const grad = grads[name];
        if (!grad) continue;
        const decayFactor = 1 - learningRate * (weightDecay[name] ?? 0);
        kernels.adam(
          weights[name].address,
          firstMoments[name].address,
          secondMoments[name].address,
          grad.address,
          elementCount(weights[name]),
          biasCorrectedRate,
          decayFactor,
        );
      }
      return value;
    });
}
