/** The training loop of one member of the ensemble. */
import { adam } from '../nn/adam.ts';
import type { Ops } from '../nn/ops.ts';
import { mapWeights, type SavedWeights, save, type Weights } from '../nn/weights.ts';
import { type Random, seeded, shuffle } from '../random.ts';
import { type Batch, select, selectRows } from './batch.ts';
import { dspn, initialWeights, type WeightName } from './dspn.ts';
import type { Lesson } from './lesson.ts';

const WARM_UP = 20;
/** Ids invite memorising, so they are mostly hidden and quickly forgotten. That also teaches it unseen ids. */
const ID_DROPOUT = 0.8;
const DECAY = { ids: 3, other: 0.1 };

/** Adds a random stretch of ready-made noise, which is far quicker than drawing it afresh. */
function blur(values: Float32Array, noise: Float32Array, spread: number, random: Random): void {
  const offset = Math.floor(random() * noise.length);
  for (let index = 0; index < values.length; index++)
    values[index] += spread * noise[(offset + index) & (noise.length - 1)];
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
  const noise = Float32Array.from({ length: 2 ** 16 }, () => Math.sqrt(12) * (random() - 0.5));
  const order = lesson.rows.slice();
  const size = Math.min(lesson.batchSize, order.length);
  for (let done = 0, next = order.length; done < steps; done++, next += size) {
    if (next + size > order.length) {
      shuffle(order, random);
      next = 0;
    }
    const rows = order.subarray(next, next + size);
    const batch = select(all, rows);
    for (let value = 1; value < batch.ids.entries.length; value += 2) {
      if (random() < ID_DROPOUT) batch.ids.entries[value] = 0;
    }
    blur(batch.summary, noise, lesson.noise, random);
    blur(batch.habits, noise, 0.5 * lesson.noise, random);
    // The days are many and easy to memorise, so they are all but hidden when there is little to learn from.
    blur(batch.days, noise, 0.75 * lesson.noise ** 3, random);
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

export function learnMember(lesson: Lesson, onStep?: (done: number) => void): SavedWeights<WeightName> {
  const random = seeded(...lesson.seed);
  const weights = initialWeights(random, lesson.form, lesson.ids);
  learn(weights, (ops, learning, batch) => dspn(ops, learning, batch, lesson.form).risks, lesson, random, onStep);
  return save(weights);
}
