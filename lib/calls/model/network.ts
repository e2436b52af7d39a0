/**
 * The small network that predicts how much of its baseline an advertiser will lose, and its training loop.
 *
 * It starts from the rule that spend stays where it now is, and learns two corrections for each advertiser: how far to
 * trust each recent level of spend, and how much to add to the risk. Every size of shortfall is predicted from those
 * same few numbers, so every example teaches it, fall or not.
 */
import { indices, sum } from '../../base/numbers.ts';
import type { Random } from '../../base/random.ts';
import { adam } from '../../nn/adam.ts';
import { type Matrix, persistent, view, withScratchMemory } from '../../nn/memory.ts';
import type { Ops } from '../../nn/ops.ts';
import { selectRuntime } from '../../nn/select-runtime.ts';
import { denseWeights, type Weights } from '../../nn/weights.ts';
import { LEVEL_COUNT } from './features.ts';

export type LayerName = 'hidden' | 'corrections' | 'rule';

const HYPERPARAMETERS = {
  hiddenSize: 64,
  batchSize: 128,
  epochs: 3,
  minSteps: 100,
  maxSteps: 300,
  learningRate: 0.008,
  weightDecay: 0.3,
  /** The standard deviation of the noise that is added to the inputs, whose own is 1. */
  inputNoise: 0.5,
  /** With full trust, a level that lies a whole baseline lower adds this much to a logit. */
  ruleSlope: 2,
};

/** What the network reads, with a row for each advertiser. */
export interface NetworkInputs {
  /** The features, on the scale of their quantiles. */
  scaled: Float32Array;
  /** Its recent levels of spend, as shares of its baseline. */
  levels: Float32Array;
}

/** Returns a logit for each size of shortfall. */
function network<Value>(ops: Ops<Value>, weights: Record<LayerName, Value>, scaled: Value, levels: Value): Value {
  const corrections = ops.dense(ops.activate(ops.dense(scaled, weights.hidden), 'relu'), weights.corrections);
  const trust = ops.activate(ops.slice(corrections, 0, LEVEL_COUNT), 'sigmoid');
  const addedRisk = ops.slice(corrections, LEVEL_COUNT, 1);
  return ops.dense(ops.concat(trust, ops.multiply(trust, levels), addedRisk), weights.rule);
}

/** The last layer starts out as `slope · Σ trust · (1 − shortfall − level) + addedRisk`, with no bias. */
function createRuleWeights(shortfalls: number[]): Matrix {
  const { ruleSlope } = HYPERPARAMETERS;
  const ofTrust = indices(LEVEL_COUNT).flatMap(() => shortfalls.map((shortfall) => ruleSlope * (1 - shortfall)));
  const ofLevels = ofTrust.map(() => -ruleSlope);
  const values = [...ofTrust, ...ofLevels, ...shortfalls.map(() => 1), ...shortfalls.map(() => 0)];
  return persistent(Float32Array.from(values), shortfalls.length);
}

/** The logit that an untrained network gives, which trusts every level by half. */
export const applyRule = (levels: Float32Array, shortfall: number): number =>
  (HYPERPARAMETERS.ruleSlope / 2) * (LEVEL_COUNT * (1 - shortfall) - sum(levels));

/** Few enough rows for a forward pass to stay within the processor's cache. */
const INFERENCE_ROWS = 256;

export function runNetwork(weights: Weights<LayerName>, { scaled, levels }: NetworkInputs): Float32Array {
  const count = levels.length / LEVEL_COUNT;
  const logits = new Float32Array(count * weights.rule.columns);
  for (let row = 0; row < count; row += INFERENCE_ROWS) {
    withScratchMemory(() => {
      const { outputs } = selectRuntime().run(weights, (ops, layers) => {
        const input = (values: Float32Array, width: number) =>
          ops.input(values.subarray(row * width, (row + INFERENCE_ROWS) * width), width);
        return { outputs: network(ops, layers, input(scaled, scaled.length / count), input(levels, LEVEL_COUNT)) };
      });
      logits.set(view(outputs), row * weights.rule.columns);
    });
  }
  return logits;
}

export interface Dataset extends NetworkInputs {
  /** The size of shortfall that each output is about. */
  shortfalls: number[];
  /** Both have a value for each row and output. A target that is not known has a weight of 0. */
  targets: Float32Array;
  lossWeights: Float32Array;
}

/**
 * Trains a network from scratch on these rows, by AdamW on a weighted cross-entropy. Each row stands for `thinning`
 * advertiser-days, and is drawn as often as all of them would have been.
 */
export function trainNetwork(dataset: Dataset, rows: number[], thinning: number, random: Random): Weights<LayerName> {
  const { hiddenSize, batchSize, epochs, minSteps, maxSteps, learningRate, weightDecay, inputNoise } = HYPERPARAMETERS;
  const count = dataset.levels.length / LEVEL_COUNT;
  const width = dataset.scaled.length / count;
  const weights = {
    hidden: denseWeights(random, width, hiddenSize),
    corrections: denseWeights(random, hiddenSize, LEVEL_COUNT + 1, 0.1),
    rule: createRuleWeights(dataset.shortfalls),
  };
  const optimize = adam(weights, { hidden: weightDecay, corrections: weightDecay });
  // Each step takes a random slice of this table, which is much faster than fresh draws.
  const noise = new Float32Array(2 * batchSize * width).map(() => Math.sqrt(12) * (random() - 0.5));
  const steps = Math.min(maxSteps, Math.max(minSteps, Math.ceil((epochs * thinning * rows.length) / batchSize)));
  for (let step = 0; step < steps; step++) {
    const batch = indices(batchSize).map(() => rows[Math.floor(random() * rows.length)]);
    const offset = Math.floor(random() * batchSize * width);
    optimize(
      (ops, layers) => {
        function gather(values: Float32Array) {
          const columns = values.length / count;
          const gathered = new Float32Array(batchSize * columns);
          let cell = 0;
          for (const row of batch) {
            for (let column = 0; column < columns; column++) gathered[cell++] = values[row * columns + column];
          }
          return ops.input(gathered, columns);
        }
        const slice = ops.input(noise.subarray(offset, offset + batchSize * width), width);
        const logits = network(ops, layers, ops.add(gather(dataset.scaled), slice, inputNoise), gather(dataset.levels));
        return ops.mean(ops.multiply(ops.crossEntropy(logits, gather(dataset.targets)), gather(dataset.lossWeights)));
      },
      learningRate * (1 - step / steps),
    );
  }
  return weights;
}
