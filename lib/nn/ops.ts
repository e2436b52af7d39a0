/**
 * The operations that our networks are made of. A network is a function of `Ops`, so it is written once and runs on
 * either: `plain` (ordinary TensorFlow.js ops, the specification) or `fused` (WebAssembly kernels). Every value is a matrix.
 */
export interface Ops<Matrix> {
  /** Data. No gradient flows into it. */
  input(values: Float32Array, columns: number): Matrix;
  /** `x · W + b`. The weights are [inputs + 1, outputs], with the bias as their last row. */
  dense(x: Matrix, weights: Matrix): Matrix;
  activate(x: Matrix, activation: Activation): Matrix;
  /** `left + scale · right`. Here and in `multiply`, a right side of one row stands for every row. */
  add(left: Matrix, right: Matrix, scale?: number): Matrix;
  multiply(left: Matrix, right: Matrix): Matrix;
  /** Side by side. A part with fewer rows has each of them repeated, as a window's row is for each of its days. */
  concat(...parts: Matrix[]): Matrix;
  slice(x: Matrix, firstColumn: number, columns: number): Matrix;
  reshape(x: Matrix, columns: number): Matrix;
  /** For each bag, the sum of `value · table[id]` over its entries. */
  embed(table: Matrix, bags: Bags): Matrix;
  /**
   * Action fusion (DSPN, equation 3): for each bag, the mean row of softmax(V Qᵀ / √n) V. V is its n entries'
   * `value · table[id]`, and Q the first n vectors of `situation · queries`. A bag has up to MOST_ACTIONS entries.
   */
  attend(situation: Matrix, queries: Matrix, table: Matrix, bags: Bags): Matrix;
  /**
   * A GRU's states (DSPN, equations 4 to 7), [window · day, directions · size]. `inputs` holds each day's `W e + b`.
   * The recurrent weights are [size, directions · 3 · size], and a second direction runs backwards.
   */
  gru(inputs: Matrix, recurrent: Matrix, days: number): Matrix;
  /** The sum of the states in which the directions end, [window, size]. */
  finalStates(states: Matrix, days: number, size: number): Matrix;
  /**
   * The logit of the weighted mean over days of σ(intent · indicators) (DSPN, equation 8). The indicators are the
   * days' first columns. Only the intent learns.
   */
  satisfaction(intent: Matrix, days: Matrix, dayWeights: Matrix): Matrix;
  /** Element by element. A target may lie between 0 and 1. Only the logits learn. */
  crossEntropy(logits: Matrix, targets: Matrix): Matrix;
  /** Of all elements, as [1, 1]. */
  mean(x: Matrix): Matrix;
}

export const ACTIVATIONS = ['relu', 'tanh', 'sigmoid'] as const;
export type Activation = (typeof ACTIVATIONS)[number];

/** Ragged rows. Bag i holds the entries from starts[i] up to starts[i + 1], and an entry is an id, then a value. */
export interface Bags {
  starts: Int32Array;
  entries: Float32Array;
}

export const MOST_ACTIONS = 8;
export const ACTION_WIDTH = 4;

/** Added to both sides of satisfaction's odds, so that a window with no weighted day has a logit of 0. */
export const SATISFACTION_FLOOR = 1e-4;
