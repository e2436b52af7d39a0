/** The training loop for one network. */
import { indices } from '../../base/numbers.ts';
import { type Random, seededRandom, shuffle } from '../../base/random.ts';
import { adam } from '../../nn/adam.ts';
import { fusedOps } from '../../nn/fused-ops.ts';
import { view, withScratchMemory } from '../../nn/memory.ts';
import type { Ops } from '../../nn/ops.ts';
import { mapWeights, type SavedWeights, saveWeights, type Weights } from '../../nn/weights.ts';
import { type FeatureBatch, selectMinibatch, selectRows } from '../features/batch.ts';
import { type DspnOutputs, dspn, initialWeights, RISK_WIDTH, type WeightName } from '../model/dspn.ts';
import { runEnsemble } from '../model/ensemble.ts';
import { HYPERPARAMETERS } from '../model/hyperparameters.ts';
import type { Dataset, Schedule, TrainingPlan } from './dataset.ts';

const { batchSize, warmupSteps, weightDecay, idDropout, inputNoise } = HYPERPARAMETERS;

/** Rows are shuffled in blocks of this many, because neighbouring rows are much faster to fetch. */
const SHUFFLE_BLOCK = 4;

type AddNoise = (values: Float32Array, standardDeviation: number) => void;

/** Adds uniform noise in place. It takes a random slice of a table of noise, which is much faster than fresh draws. */
function createNoiseAdder(random: Random, maxLength: number): AddNoise {
  const unitNoise = new Float32Array(2 * maxLength).map(() => Math.sqrt(12) * (random() - 0.5));
  return (values, standardDeviation) =>
    withScratchMemory(() => {
      const first = Math.floor(random() * maxLength);
      const noise = fusedOps.input(unitNoise.subarray(first, first + values.length), 1);
      values.set(view(fusedOps.add(fusedOps.input(values, 1), noise, standardDeviation)));
    });
}

/** Hides ids at random, by setting the weight of their entry to 0. */
function dropIds({ ids: { entries } }: FeatureBatch, random: Random): void {
  for (let weight = 1; weight < entries.length; weight += 2) if (random() < idDropout) entries[weight] = 0;
}

/** Yields the rows of one minibatch after another, reshuffling for each epoch. The array is reused. */
function* drawMinibatches(rows: Uint32Array, random: Random): Generator<Uint32Array, never> {
  const minibatch = new Uint32Array(batchSize);
  const blocks = indices(Math.ceil(rows.length / SHUFFLE_BLOCK));
  let drawn = 0;
  while (true) {
    for (const block of shuffle(blocks, random)) {
      const end = Math.min(SHUFFLE_BLOCK * (block + 1), rows.length);
      for (let index = SHUFFLE_BLOCK * block; index < end; index++) {
        minibatch[drawn++ % batchSize] = rows[index];
        if (drawn % batchSize === 0) yield minibatch;
      }
    }
  }
}

/** Trains the weights in place, by Adam on a weighted cross-entropy. `network` returns RISK_WIDTH logits a window. */
export function trainNetwork<Name extends string>(
  weights: Weights<Name>,
  network: <Value>(ops: Ops<Value>, weights: Record<Name, Value>, batch: FeatureBatch) => Value,
  plan: TrainingPlan,
  random: Random,
  onStep?: () => void,
): void {
  const { size, days, summary } = plan.batch;
  const optimize = adam(weights, { ...mapWeights(weights, () => weightDecay.others), ids: weightDecay.ids });
  const addNoise = createNoiseAdder(random, (batchSize * (days.length + summary.length)) / size);
  const minibatches = drawMinibatches(plan.rows, random);
  for (let step = 0; step < plan.steps; step++) {
    const rows = minibatches.next().value;
    const batch = selectMinibatch(plan.batch, rows);
    dropIds(batch, random);
    addNoise(batch.summary, plan.noise);
    addNoise(batch.habits, inputNoise.habits * plan.noise);
    addNoise(batch.days, inputNoise.days * plan.noise ** 3);

    const targets = selectRows(plan.targets, size, rows);
    const lossWeights = selectRows(plan.lossWeights, size, rows);
    const learningRate = plan.learningRate * Math.min(1, (step + 1) / warmupSteps) * (1 - step / plan.steps);
    optimize((ops, parameters) => {
      const losses = ops.crossEntropy(network(ops, parameters, batch), ops.input(targets, RISK_WIDTH));
      return ops.mean(ops.multiply(losses, ops.input(lossWeights, RISK_WIDTH)));
    }, learningRate);
    onStep?.();
  }
}

export interface NetworkPlan extends Dataset {
  seed: [model: number, network: number];
  /** It trains by each of these in turn. */
  schedules: Schedule[];
  /** The windows to run each snapshot on, while the network still has a thread to itself. */
  evalRows: Uint32Array;
}

/** A network as it was at the end of one schedule. */
export interface Snapshot {
  weights: SavedWeights<WeightName>;
  /** Its outputs for the plan's `evalRows`. */
  outputs: DspnOutputs<Float32Array>;
}

/** Trains one DSPN from scratch, and returns a snapshot for each schedule. */
export function trainSnapshots(plan: NetworkPlan, onStep?: () => void): Snapshot[] {
  const { form, seed, schedules, evalRows } = plan;
  const random = seededRandom(...seed);
  const weights = initialWeights(random, plan);
  return schedules.map((schedule) => {
    trainNetwork(
      weights,
      (ops, parameters, batch) => dspn(ops, parameters, batch, form).risks,
      { ...plan, ...schedule },
      random,
      onStep,
    );
    return { weights: saveWeights(weights), outputs: runEnsemble([weights], form, plan.batch, evalRows) };
  });
}
