/** Kernels that treat each element of a matrix alike. */
import { sigmoid, sigmoidDerivative, tanh, tanhDerivative } from './activations';
import { add, at, mul, read, splat, write } from './vector';

// These follow the order of ACTIVATIONS in ../ops.ts.
const RELU = 0;
const TANH = 1;

export function activate(out: usize, input: usize, count: i32, kind: i32): void {
  for (let index = 0; index < count; index += 4) {
    const value = read(input, index);
    write(out, index, kind === RELU ? f32x4.pmax(value, splat(0)) : kind === TANH ? tanh(value) : sigmoid(value));
  }
}

/** Turns the output's gradient into the input's, in place. */
export function activateBackward(grads: usize, output: usize, count: i32, kind: i32): void {
  for (let index = 0; index < count; index += 4) {
    const value = read(output, index);
    const derivative =
      kind === RELU
        ? v128.and(f32x4.gt(value, splat(0)), splat(1))
        : kind === TANH
          ? tanhDerivative(value)
          : sigmoidDerivative(value);
    write(grads, index, mul(derivative, read(grads, index)));
  }
}

/** `out = leftScale · left + rightScale · right` */
export function addScaled(out: usize, left: usize, leftScale: f32, right: usize, rightScale: f32, count: i32): void {
  for (let index = 0; index < count; index += 4) {
    write(out, index, add(mul(splat(leftScale), read(left, index)), mul(splat(rightScale), read(right, index))));
  }
}

export function multiply(out: usize, left: usize, right: usize, count: i32): void {
  for (let index = 0; index < count; index += 4) write(out, index, mul(read(left, index), read(right, index)));
}

export function sum(input: usize, count: i32): f64 {
  let result: f64 = 0;
  for (let index = 0; index < count; index++) result += load<f32>(at(input, index));
  return result;
}

/**
 * Computes each logit's cross-entropy and its derivative. It uses the exact exp, because rare outcomes lie in the
 * tails.
 */
export function crossEntropy(losses: usize, derivatives: usize, logits: usize, targets: usize, count: i32): void {
  for (let index = 0; index < count; index++) {
    const logit = load<f32>(at(logits, index));
    const target = load<f32>(at(targets, index));
    const tail = Mathf.exp(-abs(logit));
    store<f32>(at(losses, index), max<f32>(logit, 0) - logit * target + Mathf.log1p(tail));
    store<f32>(at(derivatives, index), (logit > 0 ? 1 : tail) / (1 + tail) - target);
  }
}
