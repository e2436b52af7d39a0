/** The small network that predicts how much of its spend an advertiser will lose, and its training loop. */
import type { Random } from '../../base/random.ts';
import { adam } from '../../nn/adam.ts';
import { view, withScratchMemory } from '../../nn/memory.ts';
import type { Ops } from '../../nn/ops.ts';
import { selectRuntime } from '../../nn/select-runtime.ts';
import { denseWeights, type Weights } from '../../nn/weights.ts';

export type LayerName = 'hidden' | 'output' | 'linear';

const HYPERPARAMETERS = {
  hiddenSize: 32,
  batchSize: 128,
  epochs: 3,
  minSteps: 100,
  maxSteps: 800,
  learningRate: 0.01,
  weightDecay: 0.3,
  /** The standard deviation of the noise that is added to the inputs, whose own is 1. */
  inputNoise: 0.7,
};

/**
 * The network's logits. Only the first two are read: whether the advertiser falls, and the share of its baseline that
 * is lost money. The next four are other sizes of change, which teach it more than one rare label can. The last two
 * are the first two over half the horizon, which lets it learn from the latest days.
 */
export const OUTPUT = { fall: 0, lostShare: 1, earlyFall: 6, earlyLostShare: 7 };
export const OUTPUT_WIDTH = 8;

/** One hidden layer, beside a linear model that carries the plain trends. */
function network<Value>(ops: Ops<Value>, weights: Record<LayerName, Value>, inputs: Value): Value {
  const hidden = ops.activate(ops.dense(inputs, weights.hidden), 'relu');
  return ops.add(ops.dense(hidden, weights.output), ops.dense(inputs, weights.linear));
}

/** Few enough rows for a forward pass to stay within the processor's cache. */
const INFERENCE_ROWS = 256;

/** Returns OUTPUT_WIDTH logits for each row of the inputs. */
export function runNetwork(weights: Weights<LayerName>, inputs: Float32Array, width: number): Float32Array {
  const logits = new Float32Array((inputs.length / width) * OUTPUT_WIDTH);
  for (let row = 0; row * width < inputs.length; row += INFERENCE_ROWS) {
    const batch = inputs.subarray(row * width, (row + INFERENCE_ROWS) * width);
    withScratchMemory(() => {
      const { outputs } = selectRuntime().run(weights, (ops, layers) => ({
        outputs: network(ops, layers, ops.input(batch, width)),
      }));
      logits.set(view(outputs), row * OUTPUT_WIDTH);
    });
  }
  return logits;
}

export interface Dataset {
  width: number;
  inputs: Float32Array;
  /** Both have OUTPUT_WIDTH values for each row. A target that is not known has a weight of 0. */
  targets: Float32Array;
  lossWeights: Float32Array;
}

function gatherRows(from: Float32Array, rows: number[], to: Float32Array): void {
  const width = to.length / rows.length;
  for (let index = 0; index < rows.length; index++) {
    const source = rows[index] * width;
    const target = index * width;
    for (let column = 0; column < width; column++) to[target + column] = from[source + column];
  }
}

/** Trains a network from scratch on these rows, by AdamW on a weighted cross-entropy. */
export function trainNetwork(dataset: Dataset, rows: number[], random: Random): Weights<LayerName> {
  const { hiddenSize, batchSize, epochs, minSteps, maxSteps, learningRate, weightDecay, inputNoise } = HYPERPARAMETERS;
  const { width } = dataset;
  const weights = {
    hidden: denseWeights(random, width, hiddenSize),
    output: denseWeights(random, hiddenSize, OUTPUT_WIDTH, 0.1),
    linear: denseWeights(random, width, OUTPUT_WIDTH, 0),
  };
  const optimize = adam(weights, { hidden: weightDecay, output: weightDecay, linear: weightDecay });
  const inputs = new Float32Array(batchSize * width);
  const targets = new Float32Array(batchSize * OUTPUT_WIDTH);
  const lossWeights = new Float32Array(batchSize * OUTPUT_WIDTH);
  // Each step takes a random slice of this table, which is much faster than fresh draws.
  const noise = new Float32Array(2 * inputs.length).map(() => Math.sqrt(12) * (random() - 0.5));
  const steps = Math.min(maxSteps, Math.max(minSteps, Math.ceil((epochs * rows.length) / batchSize)));
  const batch = new Array<number>(batchSize);
  for (let step = 0; step < steps; step++) {
    for (let index = 0; index < batchSize; index++) batch[index] = rows[Math.floor(random() * rows.length)];
    gatherRows(dataset.inputs, batch, inputs);
    gatherRows(dataset.targets, batch, targets);
    gatherRows(dataset.lossWeights, batch, lossWeights);
    const offset = Math.floor(random() * inputs.length);
    optimize(
      (ops, layers) => {
        const slice = ops.input(noise.subarray(offset, offset + inputs.length), width);
        const logits = network(ops, layers, ops.add(ops.input(inputs, width), slice, inputNoise));
        const losses = ops.crossEntropy(logits, ops.input(targets, OUTPUT_WIDTH));
        return ops.mean(ops.multiply(losses, ops.input(lossWeights, OUTPUT_WIDTH)));
      },
      learningRate * (1 - step / steps),
    );
  }
  return weights;
}
