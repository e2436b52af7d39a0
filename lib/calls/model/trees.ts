/**
 * Gradient-boosted oblivious trees, as in CatBoost: every node at one depth asks the same question, so a tree is a few
 * thresholds and a table. They find the sharp edges that the network smooths over, such as a signal that is rarely set.
 */
import { indices, roundTo } from '../../base/numbers.ts';
import type { Random } from '../../base/random.ts';
import { sigmoid } from '../../churn/model/calibration.ts';
import { RANK_RANGE } from './quantile-scaling.ts';

const HYPERPARAMETERS = {
  rounds: 80,
  depth: 4,
  learningRate: 0.1,
  /** Each tree sees this many rows and this share of the inputs, drawn at random. */
  sampleRows: 1500,
  inputShare: 0.3,
  /** The L2 penalty on the leaves' values. */
  l2: 10,
};

const BINS = 32;

export interface Tree {
  /** A row goes right at each depth if the bin of this input is above this one. */
  splits: Array<{ input: number; bin: number }>;
  leaves: number[];
}

/** Rows of scaled inputs, each cut into bins of equal width. */
export interface BinnedRows {
  width: number;
  bins: Uint8Array;
}

export function binRows(scaled: Float32Array, width: number): BinnedRows {
  const bins = new Uint8Array(scaled.length);
  for (let cell = 0; cell < scaled.length; cell++) {
    bins[cell] = Math.round(((scaled[cell] / RANK_RANGE + 1) * (BINS - 1)) / 2);
  }
  return { width, bins };
}

function findLeaf(splits: Tree['splits'], { width, bins }: BinnedRows, row: number): number {
  let leaf = 0;
  for (const { input, bin } of splits) leaf = 2 * leaf + (bins[row * width + input] > bin ? 1 : 0);
  return leaf;
}

/** Returns the logit of one row. */
export function runTrees(trees: Tree[], binned: BinnedRows, row: number): number {
  let logit = 0;
  for (const { splits, leaves } of trees) logit += leaves[findLeaf(splits, binned, row)];
  return logit;
}

/** The rows that one tree is grown on, with the loss's derivatives at each, and the leaf that each has reached. */
interface Sample {
  rows: Int32Array;
  gradients: Float64Array;
  hessians: Float64Array;
  leaves: Uint8Array;
}

/** A histogram for each leaf. These are reused, since allocating them would take longer than filling them. */
const gradientSums = new Float64Array(2 ** HYPERPARAMETERS.depth * BINS);
const hessianSums = new Float64Array(gradientSums.length);
const gains = new Float64Array(BINS - 1);

/** The second-order gain of splitting every leaf at each bin of one input. */
function measureGains({ width, bins }: BinnedRows, sample: Sample, leafCount: number, input: number): Float64Array {
  const { l2 } = HYPERPARAMETERS;
  const { rows, leaves } = sample;
  gradientSums.fill(0, 0, leafCount * BINS);
  hessianSums.fill(0, 0, leafCount * BINS);
  for (let index = 0; index < rows.length; index++) {
    const cell = leaves[index] * BINS + bins[rows[index] * width + input];
    gradientSums[cell] += sample.gradients[index];
    hessianSums[cell] += sample.hessians[index];
  }
  gains.fill(0);
  for (let first = 0; first < leafCount * BINS; first += BINS) {
    const last = first + BINS - 1;
    for (let cell = first; cell < last; cell++) {
      gradientSums[cell + 1] += gradientSums[cell];
      hessianSums[cell + 1] += hessianSums[cell];
    }
    for (let cell = first; cell < last; cell++) {
      const left = gradientSums[cell] ** 2 / (hessianSums[cell] + l2);
      const right = (gradientSums[last] - gradientSums[cell]) ** 2 / (hessianSums[last] - hessianSums[cell] + l2);
      gains[cell - first] += left + right;
    }
  }
  return gains;
}

function growTree(binned: BinnedRows, sample: Sample, random: Random): Tree {
  const { depth, inputShare, learningRate, l2 } = HYPERPARAMETERS;
  const splits: Tree['splits'] = [];
  while (splits.length < depth) {
    let best = { input: 0, bin: BINS, gain: 0 };
    for (let input = 0; input < binned.width; input++) {
      if (random() > inputShare) continue;
      const ofInput = measureGains(binned, sample, 2 ** splits.length, input);
      for (let bin = 0; bin < ofInput.length; bin++) {
        if (ofInput[bin] > best.gain) best = { input, bin, gain: ofInput[bin] };
      }
    }
    splits.push({ input: best.input, bin: best.bin });
    sample.rows.forEach((row, index) => {
      sample.leaves[index] = findLeaf(splits, binned, row);
    });
  }
  const sums = indices(2 ** depth).map(() => ({ gradient: 0, hessian: l2 }));
  sample.leaves.forEach((leaf, index) => {
    sums[leaf].gradient += sample.gradients[index];
    sums[leaf].hessian += sample.hessians[index];
  });
  return { splits, leaves: sums.map(({ gradient, hessian }) => roundTo((-learningRate * gradient) / hessian, 4)) };
}

/** Boosts trees on these rows, by a weighted cross-entropy. A target may lie anywhere from 0 to 1. */
export function trainTrees(
  binned: BinnedRows,
  { targets, weights }: Record<'targets' | 'weights', number[]>,
  rows: number[],
  random: Random,
): Tree[] {
  const size = Math.min(rows.length, HYPERPARAMETERS.sampleRows);
  const logits = new Float64Array(targets.length);
  return indices(HYPERPARAMETERS.rounds).map(() => {
    const sample: Sample = {
      rows: new Int32Array(size),
      gradients: new Float64Array(size),
      hessians: new Float64Array(size),
      leaves: new Uint8Array(size),
    };
    for (let index = 0; index < size; index++) {
      const row = rows[Math.floor(random() * rows.length)];
      const probability = sigmoid(logits[row]);
      sample.rows[index] = row;
      sample.gradients[index] = weights[row] * (probability - targets[row]);
      sample.hessians[index] = weights[row] * probability * (1 - probability);
    }
    const tree = growTree(binned, sample, random);
    for (const row of rows) logits[row] += tree.leaves[findLeaf(tree.splits, binned, row)];
    return tree;
  });
}
