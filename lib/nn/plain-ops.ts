/**
 * The ops in ordinary TensorFlow.js. They are the specification that the kernels are tested against, and tfjs-node runs
 * them.
 */
import type * as core from '@tensorflow/tfjs-core';
import { ACTION_WIDTH, type Bags, MAX_ACTIONS, type Ops, SATISFACTION_FLOOR } from './ops.ts';

export type TensorFlow = typeof core;
type Matrix = core.Tensor2D;

/** Subtracted from the attention scores of padding, so that softmax gives it no weight. */
const MASK_PENALTY = 1e9;

export function plainOps(tf: TensorFlow): Ops<Matrix> {
  const sliceColumns = (x: Matrix, first: number, columns: number): Matrix => tf.slice(x, [0, first], [-1, columns]);

  /**
   * Pads the bags to one size. `vectors` is `value · table[id]` as [bag, slot, width], and `filled` is a [bag, slot, 1]
   * mask.
   */
  function padBags(
    table: Matrix,
    { starts, entries }: Bags,
    slots: number,
  ): { vectors: core.Tensor3D; filled: core.Tensor3D } {
    const bags = starts.length - 1;
    const ids = new Int32Array(bags * slots);
    const values = new Float32Array(ids.length);
    const filled = new Float32Array(ids.length);
    for (let bag = 0; bag < bags; bag++) {
      for (let entry = starts[bag]; entry < starts[bag + 1]; entry++) {
        const slot = bag * slots + entry - starts[bag];
        ids[slot] = entries[2 * entry];
        values[slot] = entries[2 * entry + 1];
        filled[slot] = 1;
      }
    }
    const rows = tf.reshape(tf.gather(table, tf.tensor1d(ids, 'int32')), [bags, slots, -1]);
    return {
      vectors: tf.mul(rows, tf.tensor3d(values, [bags, slots, 1])),
      filled: tf.tensor3d(filled, [bags, slots, 1]),
    };
  }

  /** Runs one direction of a GRU. It takes and returns one matrix for each day. */
  function runGru(inputs: Matrix[], recurrent: Matrix): Matrix[] {
    const [resetWeights, updateWeights, candidateWeights] = tf.split<Matrix>(recurrent, 3, 1);
    let state: Matrix = tf.zeros([inputs[0].shape[0], recurrent.shape[0]]);
    return inputs.map((input) => {
      const [resetInput, updateInput, candidateInput] = tf.split(input, 3, 1);
      const reset = tf.sigmoid(tf.add(resetInput, tf.matMul(state, resetWeights)));
      const update = tf.sigmoid(tf.add(updateInput, tf.matMul(state, updateWeights)));
      const candidate = tf.tanh(tf.add(candidateInput, tf.matMul(tf.mul(reset, state), candidateWeights)));
      state = tf.add(tf.mul(update, state), tf.mul(tf.sub(1, update), candidate));
      return state;
    });
  }

  function splitByDay(x: Matrix, days: number): Matrix[] {
    const windows: Matrix = tf.reshape(x, [-1, days * x.shape[1]]);
    return Array.from({ length: days }, (_, day) => sliceColumns(windows, day * x.shape[1], x.shape[1]));
  }

  return {
    input: (values, columns) => tf.tensor2d(values, [values.length / columns, columns]),

    dense: (x, weights) => tf.matMul(tf.concat([x, tf.ones([x.shape[0], 1])], 1), weights),

    activate: (x, activation) => ({ relu: tf.relu, tanh: tf.tanh, sigmoid: tf.sigmoid })[activation](x),

    add: (left, right, scale = 1) => tf.add(left, tf.mul(right, scale)),

    multiply: (left, right) => tf.mul(left, right),

    concat(...parts) {
      const rows = Math.max(...parts.map((part) => part.shape[0]));
      const repeated = parts.map((part): Matrix => tf.reshape(tf.tile(part, [1, rows / part.shape[0]]), [rows, -1]));
      return tf.concat(repeated, 1);
    },

    slice: sliceColumns,

    reshape: (x, columns) => tf.reshape(x, [-1, columns]),

    embed(table, bags) {
      const slots = bags.starts.reduce(
        (longest, start, bag) => Math.max(longest, start - (bags.starts[bag - 1] ?? 0)),
        1,
      );
      return tf.sum(padBags(table, bags, slots).vectors, 1);
    },

    attend(context, queries, table, bags) {
      const { vectors, filled } = padBags(table, bags, MAX_ACTIONS);
      const count = tf.maximum(tf.sum(filled, 1, true), 1);
      const queryVectors = tf.reshape(tf.matMul(context, queries), [-1, MAX_ACTIONS, ACTION_WIDTH]);
      const scores = tf.div(tf.matMul(vectors, queryVectors, false, true), tf.sqrt(count));
      const masked = tf.add(scores, tf.mul(tf.sub(tf.transpose(filled, [0, 2, 1]), 1), MASK_PENALTY));
      return tf.sum(tf.mul(tf.matMul(tf.softmax(masked), vectors), tf.div(filled, count)), 1);
    },

    gru(inputs, recurrent, days) {
      const gates = 3 * recurrent.shape[0];
      const directions = Array.from({ length: recurrent.shape[1] / gates }, (_, direction) => {
        const inOrder = (list: Matrix[]): Matrix[] => (direction === 0 ? list : list.toReversed());
        const directionColumns = (x: Matrix): Matrix => sliceColumns(x, direction * gates, gates);
        const states = inOrder(
          runGru(inOrder(splitByDay(directionColumns(inputs), days)), directionColumns(recurrent)),
        );
        return tf.reshape(tf.concat(states, 1), [inputs.shape[0], -1]);
      });
      return tf.concat(directions, 1) as Matrix;
    },

    finalStates(states, days, size) {
      const dailyStates = splitByDay(states, days);
      const forward = sliceColumns(dailyStates[days - 1], 0, size);
      return states.shape[1] === size ? forward : tf.add(forward, sliceColumns(dailyStates[0], size, size));
    },

    satisfaction(intent, days, dayWeights) {
      const [windows, width] = intent.shape;
      const indicators = sliceColumns(days, 0, width);
      const probabilities = tf.sigmoid(
        tf.matMul(tf.reshape(indicators, [windows, -1, width]), tf.expandDims(intent, 2)),
      );
      const weights = tf.reshape(dayWeights, probabilities.shape);
      const logWeightedSum = (x: core.Tensor): core.Tensor =>
        tf.log(tf.add(tf.sum(tf.mul(weights, x), 1), SATISFACTION_FLOOR));
      return tf.sub(logWeightedSum(probabilities), logWeightedSum(tf.sub(1, probabilities)));
    },

    crossEntropy: (logits, targets) => tf.sub(tf.softplus(logits), tf.mul(logits, targets)),

    mean: (x) => tf.reshape(tf.mean(x), [1, 1]),
  };
}
