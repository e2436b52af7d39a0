import { kernels, type Matrix, resident, scratch, sizeOf } from './memory.ts';
import type { Loss, Runtime } from './runtime.ts';
import { chosenRuntime } from './select-runtime.ts';
import { mapWeights, type Weights } from './weights.ts';

/** Moves the weights one step down the loss, in place, and gives the loss from before the step. */
export type Step<Name extends string> = (loss: Loss<Name>, rate: number) => number;

/** Adam (Kingma and Ba), with decoupled weight decay for the weights that `decay` names. */
export function adam<Name extends string>(
  weights: Weights<Name>,
  decay: Partial<Record<Name, number>> = {},
  runtime: Runtime = chosenRuntime(),
): Step<Name> {
  const moment = (matrix: Matrix): Matrix => resident(new Float32Array(sizeOf(matrix)), matrix.columns);
  const [means, squares] = [mapWeights(weights, moment), mapWeights(weights, moment)];
  let steps = 0;
  return (loss, rate) =>
    scratch(() => {
      const { value, slopes } = runtime.gradients(weights, loss);
      steps++;
      const corrected = (rate * Math.sqrt(1 - 0.999 ** steps)) / (1 - 0.9 ** steps);
      for (const name in weights) {
        const [weight, slope, shrink] = [weights[name], slopes[name], 1 - rate * (decay[name] ?? 0)];
        if (slope)
          kernels.adam(
            weight.address,
            means[name].address,
            squares[name].address,
            slope.address,
            sizeOf(weight),
            corrected,
            shrink,
          );
      }
      return value;
    });
}
