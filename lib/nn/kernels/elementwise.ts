/** Kernels that treat each element of a matrix alike. */
import { sigmoid, sigmoidDerivative, tanh, tanhDerivative } from './activations';
import { add, at, mul, read, splat, write } from './vector';

// These follow the order of ACTIVATIONS in ../ops.ts.
const RELU = 0;
const TANH = 1;
const SIGMOID = 2;

export function activate(out: usize, input: usize, count: i32, kind: i32): void {
  const vectors = (count + 3) >> 2;
  if (kind === TANH) tanh(out, input, 4, vectors);
  else if (kind === SIGMOID) sigmoid(out, input, 4, vectors);
  else for (let index = 0; index < count; index += 4) write(out, index, f32x4.pmax(read(input, index), splat(0)));
}

/** Turns the output's gradient into the input's, in place. */
export function activateBackward(grads: usize, output: usize, count: i32, kind: i32): void {
  if (kind === RELU) {
    for (let index = 0; index < count; index += 4) {
      write(grads, index, v128.and(read(grads, index), f32x4.gt(read(output, index), splat(0))));
    }
    return;
  }
  for (let index = 0; index < count; index += 4) {
    const value = read(output, index);
    write(grads, index, mul(read(grads, index), kind === TANH ? tanhDerivative(value) : sigmoidDerivative(value)));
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
