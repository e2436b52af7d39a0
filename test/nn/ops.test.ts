import * as tf from '@tensorflow/tfjs';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { seededRandom } from '../../lib/base/random.ts';
import { adam } from '../../lib/nn/adam.ts';
import { fusedOps } from '../../lib/nn/fused-ops.ts';
import { download, withScratchMemory } from '../../lib/nn/memory.ts';
import { plainOps } from '../../lib/nn/plain-ops.ts';
import { kernelRuntime } from '../../lib/nn/runtime.ts';
import { denseWeights, loadWeights, mapWeights, randomMatrix, saveWeights } from '../../lib/nn/weights.ts';

tf.env().set('IS_NODE', false); // keeps the CPU back end from printing its advertisement
const plain = plainOps(tf);

const numbers = (length, seed, low = -1) => {
  const random = seededRandom(seed);
  return Float32Array.from({ length }, () => low + (1 - low) * random());
};

function bags(count, ids, maxSize) {
  const random = seededRandom(count, ids);
  const starts = [0];
  const entries = [];
  for (let bag = 0; bag < count; bag++) {
    for (let left = Math.floor(random() * (maxSize + 1)); left > 0; left--)
      entries.push(Math.floor(random() * ids), 2 * random() - 1);
    starts.push(entries.length / 2);
  }
  return { starts: Int32Array.from(starts), entries: Float32Array.from(entries) };
}

/** Each case turns three random sizes into the shapes of the trainable matrices, and the op to apply to them. */
const cases = {
  dense: (r, i, o) => [{ x: [r, i], w: [i + 1, o] }, (ops, { x, w }) => ops.dense(x, w)],
  relu: (r, c) => [{ x: [r, c] }, (ops, { x }) => ops.activate(x, 'relu')],
  tanh: (r, c) => [{ x: [r + 20, c, 9] }, (ops, { x }) => ops.activate(x, 'tanh')],
  sigmoid: (r, c) => [{ x: [r + 20, c, 20] }, (ops, { x }) => ops.activate(x, 'sigmoid')],
  add: (r, c) => [{ x: [r, c], y: [r, c] }, (ops, { x, y }) => ops.add(x, ops.add(y, x), -0.5)],
  multiply: (r, c) => [{ x: [r, c], y: [r, c] }, (ops, { x, y }) => ops.multiply(x, ops.multiply(y, y))],
  'broadcasting one row': (r, c) => [{ x: [r, c], y: [1, c] }, (ops, { x, y }) => ops.multiply(ops.add(x, y, 2), y)],
  'dense, on both data and trainable columns': (r, c, n) => [
    { x: [r, c], w: [2 * n + c + 1, 5] },
    (ops, { x, w }) =>
      ops.dense(ops.concat(ops.concat(ops.input(numbers(r * n, 1), n), x), ops.input(numbers(n, 2), n)), w),
  ],
  concat: (r, c, n) => [{ x: [3 * r, c], y: [r, n] }, (ops, { x, y }) => ops.concat(x, y, x)],
  slice: (r, c, n) => [{ x: [r, c + n + 1] }, (ops, { x }) => ops.slice(x, c, n)],
  reshape: (r, c) => [{ x: [2 * r, c] }, (ops, { x }) => ops.reshape(x, 2 * c)],
  embed: (r, c, n) => [{ table: [n, 2 * c - 1] }, (ops, { table }) => ops.embed(table, bags(r, n, 11))],
  attend: (r, c, n) => [
    { x: [r, c], queries: [c, 32], table: [n, 4, 2] },
    (ops, { x, queries, table }) => ops.attend(x, queries, table, bags(r, n, 8)),
  ],
  'attend and dense, on blocks of data, of repeated rows and of rows that are mostly zeros': (r, c, n) => [
    { x: [3 * r, 2], y: [r, n], queries: [c + n + 2, 32], table: [n, 4, 2], w: [c + n + 7, c] },
    (ops, { x, y, queries, table, w }) => {
      const context = ops.concat(ops.input(numbers(3 * r * c, 1), c), x, y);
      return ops.dense(ops.concat(context, ops.attend(context, queries, table, bags(3 * r, n, 1 + (c % 3)))), w);
    },
  ],
  'attend and dense, on the result of attend': (r, _, n) => [
    { x: [r, 4], queries: [4, 32], table: [n, 4, 2], w: [5, n] },
    (ops, { x, queries, table, w }) => {
      const attend = (context, maxSize) => ops.attend(context, queries, table, bags(r, n, maxSize));
      return ops.dense(attend(attend(x, 2), 5), w);
    },
  ],
  'dense, on repeated rows first': (r, c, n) => [
    { x: [3 * r, c], y: [r, n], w: [c + n + 1, 5] },
    (ops, { x, y, w }) => ops.dense(ops.concat(y, x), w),
  ],
  gru: (r, c, n) => {
    const days = 1 + (n % 4);
    const size = 4 * (1 + (c % 5));
    const gates = 3 * (1 + (r % 2));
    return [{ x: [r * days, gates * size], u: [size, gates * size, 0.5] }, (ops, { x, u }) => ops.gru(x, u, days)];
  },
  'gru, on several bands of windows': (r) => [
    { x: [2 * (r + 64), 24], u: [4, 24, 0.5] },
    (ops, { x, u }) => ops.gru(x, u, 2),
  ],
  finalStates: (r, c, n) => [{ x: [r * n, c * (1 + (r % 2))] }, (ops, { x }) => ops.finalStates(x, n, c)],
  satisfaction: (r, _, n) => [
    { intent: [r, 16] },
    (ops, { intent }) =>
      ops.satisfaction(intent, ops.input(numbers(r * n * 24, 1), 24), ops.input(numbers(r * n, 2, 0), 1)),
  ],
  crossEntropy: (r, c) => [{ x: [r, c, 12] }, (ops, { x }) => ops.crossEntropy(x, ops.input(numbers(r * c, 3, 0), c))],
  mean: (r, c) => [{ x: [r, c] }, (ops, { x }) => ops.mean(x)],
};

function expectClose(actual, expected) {
  expect(actual.length).toBe(expected.length);
  const scale = expected.reduce((max, value) => Math.max(max, Math.abs(value)), 1e-3);
  const error = expected.reduce((max, value, index) => Math.max(max, Math.abs(value - actual[index])), 0);
  expect(error / scale).toBeLessThan(2e-4);
}

describe('a fused op has the values and gradients of its plain definition', () => {
  const size = fc.integer({ min: 1, max: 37 });
  it.each(Object.entries(cases))('%s', (_, build) => {
    const property = fc.property(size, size, size, (...sizes) => {
      const [shapes, run] = build(...sizes);
      const random = seededRandom(...sizes);
      const weights = mapWeights(shapes, ([rows, columns, limit = 1]) => randomMatrix(random, rows, columns, limit));
      withScratchMemory(() => {
        const output = run(fusedOps, weights);
        const loss = (ops, given) =>
          ops.mean(ops.multiply(run(ops, given), ops.input(numbers(output.rows * output.columns, 9), output.columns)));
        const { grads: fusedGrads } = kernelRuntime.valueAndGrads(weights, loss);

        tf.setBackend('cpu');
        tf.tidy(() => {
          const tensors = mapWeights(weights, (matrix) => tf.variable(plain.input(download(matrix), matrix.columns)));
          expectClose(download(output), run(plain, tensors).dataSync());
          const { grads } = tf.variableGrads(() => tf.sum(loss(plain, tensors)), Object.values(tensors));
          for (const name in weights) expectClose(download(fusedGrads[name]), grads[tensors[name].name].dataSync());
        });
      });
    });
    fc.assert(property, { seed: 1, numRuns: 12 });
  });
});

describe('adam', () => {
  const squaredOutput = (ops, { layer }) => {
    const output = ops.dense(ops.input(numbers(40, 1), 5), layer);
    return ops.mean(ops.multiply(output, output));
  };

  it("takes the steps that TensorFlow.js's own optimiser takes", () => {
    const weights = { layer: denseWeights(seededRandom(1), 5, 3) };
    const start = download(weights.layer);
    const step = adam(weights);
    for (let count = 0; count < 20; count++) step(squaredOutput, 0.01);

    tf.setBackend('cpu');
    const layer = tf.variable(plain.input(start, 3));
    const optimiser = tf.train.adam(0.01, 0.9, 0.999, 1e-8);
    for (let count = 0; count < 20; count++)
      optimiser.minimize(() => tf.sum(squaredOutput(plain, { layer })), false, [layer]);
    expectClose(download(weights.layer), layer.dataSync());
  });

  it('learns through frozen weights and leaves them alone', () => {
    const actor = { layer: denseWeights(seededRandom(1), 5, 3) };
    const critic = { layer: denseWeights(seededRandom(2), 3, 1) };
    const before = saveWeights(critic);
    const step = adam(actor);
    const loss = (ops, { layer }, frozen) =>
      ops.mean(ops.dense(ops.dense(ops.input(numbers(40, 1), 5), layer), frozen(critic).layer));
    expect(step(loss, 0.01)).toBeGreaterThan(step(loss, 0.01));
    expect(saveWeights(critic)).toEqual(before);
  });
});

it('saved weights come back bit for bit through JSON', () => {
  const layer = denseWeights(seededRandom(1), 5, 3);
  expect(download(loadWeights(JSON.parse(JSON.stringify(saveWeights({ layer })))).layer)).toEqual(download(layer));
});
