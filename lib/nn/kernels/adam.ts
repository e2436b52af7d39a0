/** One step of Adam with decoupled weight decay. */
import { add, mul, read, splat, sub, write } from './vector';

// ../adam.ts has the same two rates. Their complements are written out, because 1 - 0.9 is not 0.1 in 32 bits.
const BETA1: f32 = 0.9;
const ONE_MINUS_BETA1: f32 = 0.1;
const BETA2: f32 = 0.999;
const ONE_MINUS_BETA2: f32 = 0.001;
const EPSILON: f32 = 1e-8;
/** Added to each gradient, so that the moments of unused embeddings do not decay into denormals, which are slow. */
const DENORMAL_GUARD: f32 = 1e-15;

/** The weights are multiplied by `decayFactor` before the step. The learning `rate` is already bias-corrected. */
export function adam(
  weights: usize,
  firstMoments: usize,
  secondMoments: usize,
  grads: usize,
  count: i32,
  rate: f32,
  decayFactor: f32,
): void {
  for (let index = 0; index < count; index += 4) {
    const grad = add(read(grads, index), splat(DENORMAL_GUARD));
    const firstMoment = add(mul(splat(BETA1), read(firstMoments, index)), mul(splat(ONE_MINUS_BETA1), grad));
    const secondMoment = add(
      mul(splat(BETA2), read(secondMoments, index)),
      mul(splat(ONE_MINUS_BETA2), mul(grad, grad)),
    );
    const step = f32x4.div(mul(splat(rate), firstMoment), add(f32x4.sqrt(secondMoment), splat(EPSILON)));
    write(firstMoments, index, firstMoment);
    write(secondMoments, index, secondMoment);
    write(weights, index, sub(mul(splat(decayFactor), read(weights, index)), step));
  }
}
