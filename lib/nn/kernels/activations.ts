/**
 * Minimax approximations of tanh, the sigmoid and exp, on four floats at once. The coefficients are loaded from memory,
 * because V8 would spend three instructions on rebuilding a constant vector in every iteration of a loop.
 */
import { add, mul, splat, sub } from './vector';

/**
 * The input's bounds, the coefficients a to e, and a constant to add. tanh is
 * `x · (c + (a · x² + b) / ((x² + d) · x² + e))` within 6e-5.
 */
const TANH = memory.data<f32>([-5.2, 5.2, 6.3412971, 76.261131, 0.051093475, 34.865104, 80.387231, 0]);
/** The same for `tanh(x / 2) / 2`, to which a half is added to make it a sigmoid. */
const SIGMOID = memory.data<f32>([-10.4, 10.4, 6.3412971, 305.04452, 0.012773369, 139.46042, 1286.1957, 0.5]);
/** The input's bounds, log₂ e, 1.5 · 2^23, and a polynomial for 2^x between ±½. */
const EXP = memory.data<f32>([-40, 40, <f32>Math.LOG2E, 12582912, 0.00958287, 0.0559065, 0.24024099, 0.69312418, 1]);

function coefficient(table: usize, index: i32): v128 {
  return v128.load32_splat(table + 4 * index);
}

/** Applies a table's function to `count` vectors, which lie `stride` floats apart. */
function applyRational(out: usize, input: usize, stride: i32, count: i32, table: usize): void {
  // V8 moves no load out of a loop, and these would take longer than the arithmetic.
  const low = coefficient(table, 0);
  const high = coefficient(table, 1);
  const a = coefficient(table, 2);
  const b = coefficient(table, 3);
  const c = coefficient(table, 4);
  const d = coefficient(table, 5);
  const e = coefficient(table, 6);
  const center = coefficient(table, 7);
  for (let offset = 0, end = 4 * count * stride; offset < end; offset += 4 * stride) {
    const x = f32x4.pmin(f32x4.pmax(v128.load(input + offset), low), high);
    const square = mul(x, x);
    const ratio = f32x4.div(add(mul(a, square), b), add(mul(add(square, d), square), e));
    v128.store(out + offset, add(mul(x, add(c, ratio)), center));
  }
}

export function tanh(out: usize, input: usize, stride: i32, count: i32): void {
  applyRational(out, input, stride, count, TANH);
}

export function sigmoid(out: usize, input: usize, stride: i32, count: i32): void {
  applyRational(out, input, stride, count, SIGMOID);
}

/** The derivatives of tanh and of the sigmoid are computed from their outputs. */
export function tanhDerivative(output: v128): v128 {
  return sub(splat(1), mul(output, output));
}

export function sigmoidDerivative(output: v128): v128 {
  return sub(output, mul(output, output));
}

/**
 * Accurate to 3 parts in a million. The input is clamped to ±40, which keeps clear of denormals, because they are slow.
 */
export function exp(value: v128): v128 {
  const clamped = f32x4.pmin(f32x4.pmax(value, coefficient(EXP, 0)), coefficient(EXP, 1));
  const power = mul(clamped, coefficient(EXP, 2));
  // Adding 1.5 · 2^23 rounds to a whole number and leaves it in the low bits, from where it moves to the exponent.
  const shifted = add(power, coefficient(EXP, 3));
  const fraction = sub(power, sub(shifted, coefficient(EXP, 3)));
  let result = add(mul(coefficient(EXP, 4), fraction), coefficient(EXP, 5));
  result = add(mul(result, fraction), coefficient(EXP, 6));
  result = add(mul(result, fraction), coefficient(EXP, 7));
  return i32x4.add(add(mul(result, fraction), coefficient(EXP, 8)), i32x4.shl(shifted, 23));
}
