import { sigmoid, sigmoidSlope, tanh, tanhSlope } from './curves';
import { add, all, at, read, times, write } from './vector';

// In the order of ACTIVATIONS in ../ops.ts.
const RELU = 0;
const TANH = 1;

export function activate(out: usize, input: usize, count: i32, kind: i32): void {
  for (let index = 0; index < count; index += 4) {
    const value = read(input, index);
    write(out, index, kind === RELU ? f32x4.pmax(value, all(0)) : kind === TANH ? tanh(value) : sigmoid(value));
  }
}

/** Turns the output's slopes into the input's, in place. */
export function activateBackward(slopes: usize, output: usize, count: i32, kind: i32): void {
  for (let index = 0; index < count; index += 4) {
    const value = read(output, index);
    const slope =
      kind === RELU
        ? v128.and(f32x4.gt(value, all(0)), all(1))
        : kind === TANH
          ? tanhSlope(value)
          : sigmoidSlope(value);
    write(slopes, index, times(slope, read(slopes, index)));
  }
}

/** `out = leftScale · left + rightScale · right` */
export function addScaled(out: usize, left: usize, leftScale: f32, right: usize, rightScale: f32, count: i32): void {
  for (let index = 0; index < count; index += 4) {
    write(out, index, add(times(all(leftScale), read(left, index)), times(all(rightScale), read(right, index))));
  }
}

export function multiply(out: usize, left: usize, right: usize, count: i32): void {
  for (let index = 0; index < count; index += 4) write(out, index, times(read(left, index), read(right, index)));
}

export function sum(input: usize, count: i32): f64 {
  let result: f64 = 0;
  for (let index = 0; index < count; index++) result += load<f32>(at(input, index));
  return result;
}

/** Each logit's cross entropy, and its slope. Exact exponentials, because rare outcomes live in the tails. */
export function crossEntropy(losses: usize, slopes: usize, logits: usize, targets: usize, count: i32): void {
  for (let index = 0; index < count; index++) {
    const logit = load<f32>(at(logits, index));
    const target = load<f32>(at(targets, index));
    const tail = Mathf.exp(-abs(logit));
    store<f32>(at(losses, index), max<f32>(logit, 0) - logit * target + Mathf.log1p(tail));
    store<f32>(at(slopes, index), (logit > 0 ? 1 : tail) / (1 + tail) - target);
  }
}
