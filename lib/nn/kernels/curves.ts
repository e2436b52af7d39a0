/**
 * Smooth functions of four floats at once, from minimax fits. The coefficients are read from memory: V8 would build a
 * constant vector anew in each turn of a loop, which takes three instructions.
 */
import { add, all, subtract, times } from './vector';

/** Low, high, and a to e: tanh is `x · (c + (a · x² + b) / ((x² + d) · x² + e))` within 6e-5. */
const TANH = memory.data<f32>([-5.2, 5.2, 6.3412971, 76.261131, 0.051093475, 34.865104, 80.387231]);
/** The same for `tanh(x / 2) / 2`, and then the half that makes it a sigmoid. */
const SIGMOID = memory.data<f32>([-10.4, 10.4, 6.3412971, 305.04452, 0.012773369, 139.46042, 1286.1957, 0.5]);
/** Low and high, log₂ e, 1.5 · 2^23, and a polynomial for 2^x between ±½. */
const EXP = memory.data<f32>([-40, 40, <f32>Math.LOG2E, 12582912, 0.00958287, 0.0559065, 0.24024099, 0.69312418, 1]);

function term(table: usize, index: i32): v128 {
  return v128.load32_splat(table + 4 * index);
}

function within(value: v128, table: usize): v128 {
  return f32x4.pmin(f32x4.pmax(value, term(table, 0)), term(table, 1));
}

function rational(value: v128, table: usize): v128 {
  const x = within(value, table);
  const square = times(x, x);
  const above = add(times(term(table, 2), square), term(table, 3));
  const below = add(times(add(square, term(table, 5)), square), term(table, 6));
  return times(x, add(term(table, 4), f32x4.div(above, below)));
}

export function tanh(value: v128): v128 {
  return rational(value, TANH);
}

export function sigmoid(value: v128): v128 {
  return add(rational(value, SIGMOID), term(SIGMOID, 7));
}

/** The slopes of tanh and of the sigmoid, from their outputs. */
export function tanhSlope(output: v128): v128 {
  return subtract(all(1), times(output, output));
}

export function sigmoidSlope(output: v128): v128 {
  return subtract(output, times(output, output));
}

/** Within 3 parts in a million. It stops at e^±40, well short of denormals, which are slow. */
export function exp(value: v128): v128 {
  const power = times(within(value, EXP), term(EXP, 2));
  // Adding 1.5 · 2^23 rounds to a whole number and leaves it in the low bits, from where it moves to the exponent.
  const shifted = add(power, term(EXP, 3));
  const fraction = subtract(power, subtract(shifted, term(EXP, 3)));
  let result = add(times(term(EXP, 4), fraction), term(EXP, 5));
  result = add(times(result, fraction), term(EXP, 6));
  result = add(times(result, fraction), term(EXP, 7));
  return i32x4.add(add(times(result, fraction), term(EXP, 8)), i32x4.shl(shifted, 23));
}
