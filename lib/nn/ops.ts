/**
 * The operations that our networks are made of. Every value is a matrix. A network is written once, as a function of
 * `Ops`, and runs on either implementation: plain-ops.ts, which specifies each op in TensorFlow.js, or fused-ops.ts,
 * which calls our WebAssembly kernels and gets its gradients from autograd.ts.
 */
export interface Ops<Matrix> {
  /** Brings in data, which needs no gradient. */
  input(values: Float32Array, columns: number): Matrix;
  /** `x · W + b`. The weights are [inputs + 1, outputs], with the bias as their last row. */
  dense(x: Matrix, weights: Matrix): Matrix;
  activate(x: Matrix, activation: Activation): Matrix;
  /** `left + scale · right`. Here and in `multiply`, a right side of one row is broadcast to every row. */
  add(left: Matrix, right: Matrix, scale?: number): Matrix;
  multiply(left: Matrix, right: Matrix): Matrix;
  /**
   * Joins columns. A part with fewer rows has each row repeated, so that a window's row can accompany each of its days.
   */
  concat(...parts: Matrix[]): Matrix;
  slice(x: Matrix, firstColumn: number, columns: number): Matrix;
  reshape(x: Matrix, columns: number): Matrix;
  /** An embedding bag: for each bag, the sum of `value · table[id]` over its entries. */
  embed(table: Matrix, bags: Bags): Matrix;
  /**
   * Action fusion (DSPN, equation 3): for each bag, the mean row of softmax(V Qᵀ / √n) V. V is its n entries'
   * `value · table[id]`, and Q the first n vectors of `context · queries`. A bag has up to MAX_ACTIONS entries.
   */
  attend(context: Matrix, queries: Matrix, table: Matrix, bags: Bags): Matrix;
  /**
   * A GRU's states (DSPN, equations 4 to 7), [window · day, directions · size]. `inputs` holds each day's `W e + b`.
   * The recurrent weights are [size, directions · 3 · size], and a second direction runs backwards.
   */
  gru(inputs: Matrix, recurrent: Matrix, days: number): Matrix;
  /** The sum of the states in which the directions end, [window, size]. */
  finalStates(states: Matrix, days: number, size: number): Matrix;
  /**
   * The logit of the weighted mean over days of σ(intent · indicators) (DSPN, equation 8). The indicators are the
   * days' first columns. Only the intent gets a gradient.
   */
  satisfaction(intent: Matrix, days: Matrix, dayWeights: Matrix): Matrix;
  /** The binary cross-entropy of each logit. A target may lie between 0 and 1. Only the logits get a gradient. */
  crossEntropy(logits: Matrix, targets: Matrix): Matrix;
  /** The mean of all elements, as a [1, 1] matrix. */
  mean(x: Matrix): Matrix;
}

export const ACTIVATIONS = ['relu', 'tanh', 'sigmoid'] as const;
export type Activation = (typeof ACTIVATIONS)[number];

/** Ragged rows. Bag i holds the entries from starts[i] up to starts[i + 1], and an entry is an id, then a value. */
export interface Bags {
  starts: Int32Array;
  entries: Float32Array;
}

/** The most actions that `attend` takes in one bag. */
export const MAX_ACTIONS = 8;
/** The width of an action's embedding, which is one SIMD vector. */
export const ACTION_WIDTH = 4;

/** Added to both sides of satisfaction's odds, so that a window with no weighted day has a logit of 0. */
export const SATISFACTION_FLOOR = 1e-4;
