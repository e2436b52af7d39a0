/** The training loop of one member of the ensemble. */

import { indices } from '../../base/numbers.ts';
import { type Random, seeded, shuffle } from '../../base/random.ts';
import { adam } from '../../nn/adam.ts';
import { fused } from '../../nn/fused.ts';
import { scratch, view } from '../../nn/memory.ts';
import type { Ops } from '../../nn/ops.ts';
import { mapWeights, type SavedWeights, save, type Weights } from '../../nn/weights.ts';
import { type Batch, select, selectRows } from '../features/batch.ts';
import { dspn, initialWeights, type Outputs, type WeightName } from '../model/dspn.ts';
import { runEnsemble } from '../model/ensemble.ts';
import { BATCH_SIZE, type Lesson } from './dataset.ts';

const WARM_UP = 20;
const RUN = 4;
/** Ids invite memorising, so they are mostly hidden and quickly forgotten. That also teaches it unseen ids. */
const ID_DROPOUT = 0.8;
const DECAY = { ids: 3, other: 0.1 };

/** A function that adds noise in place. A random stretch of ready-made noise is far quicker than drawing it afresh. */
function blurrer(random: Random, longest: number): (values: Float32Array, spread: number) => void {
  const noise = new Float32Array(2 * longest).map(() => Math.sqrt(12) * (random() - 0.5));
  return (values, spread) =>
    scratch(() => {
      const first = Math.floor(random() * longest);
      const stretch = fused.input(noise.subarray(first, first + values.length), 1);
      values.set(view(fused.add(fused.input(values, 1), stretch, spread)));
    });
}

/** Random batches without end, in whole passes. Rows are drawn with their neighbours, which are far quicker to fetch. */
function* batchesOf(rows: Uint32Array, random: Random): Generator<Uint32Array, never> {
  const batch = new Uint32Array(BATCH_SIZE);
  const runs = indices(Math.ceil(rows.length / RUN));
  for (let filled = 0; ; ) {
    for (const run of shuffle(runs, random)) {
      for (let at = RUN * run; at < Math.min(RUN * (run + 1), rows.length); at++) {
        batch[filled++ % BATCH_SIZE] = rows[at];
        if (filled % BATCH_SIZE === 0) yield batch;
      }
    }
  }
}

/** Fits any network that gives two logits for a batch, in place. */
export function learn<Name extends string>(
  weights: Weights<Name>,
  network: <Value>(ops: Ops<Value>, weights: Record<Name, Value>, batch: Batch) => Value,
  lesson: Lesson,
  random: Random,
  onStep: (done: number) => void = () => {},
): void {
  const { batch: all, steps } = lesson;
  const step = adam(weights, { ...mapWeights(weights, () => DECAY.other), ids: DECAY.ids });
  const blur = blurrer(random, (BATCH_SIZE * (all.days.length + all.summary.length)) / all.size);
  const batches = batchesOf(lesson.rows, random);
  for (let done = 0; done < steps; done++) {
    const rows = batches.next().value;
    const batch = select(all, rows);
    for (let value = 1; value < batch.ids.entries.length; value += 2) {
      if (random() < ID_DROPOUT) batch.ids.entries[value] = 0;
    }
    blur(batch.summary, lesson.noise);
    blur(batch.habits, 0.5 * lesson.noise);
    // The days are many and easy to memorise, so they are all but hidden when there is little to learn from.
    blur(batch.days, 0.75 * lesson.noise ** 3);
    const [targets, importance] = [
      selectRows(lesson.targets, all.size, rows),
      selectRows(lesson.importance, all.size, rows),
    ];
    step(
      (ops, learning) =>
        ops.mean(
          ops.multiply(
            ops.crossEntropy(network(ops, learning, batch), ops.input(targets, 2)),
            ops.input(importance, 2),
          ),
        ),
      lesson.rate * Math.min(1, (done + 1) / WARM_UP) * (1 - done / steps),
    );
    onStep(done + 1);
  }
}

/** A lesson, and the windows to run the trained network on while it is still on its own core. */
export interface Assignment extends Lesson {
  seed: [model: number, member: number];
  exam: Uint32Array;
}

export interface Member {
  weights: SavedWeights<WeightName>;
  answers: Outputs<Float32Array>;
}

export function learnMember(assignment: Assignment, onStep?: (done: number) => void): Member {
  const { form, ids, seed, exam } = assignment;
  const random = seeded(...seed);
  const weights = initialWeights(random, form, ids);
  learn(weights, (ops, learning, batch) => dspn(ops, learning, batch, form).risks, assignment, random, onStep);
  return { weights: save(weights), answers: runEnsemble([weights], form, assignment.batch, exam) };
}
