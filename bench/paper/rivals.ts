/** The click-prediction networks that the DSPN paper compares itself with (section 5.2), on the DSPN's own batches. */

import { HABITS_WIDTH } from '../../lib/churn/features/advertiser.ts';
import type { FeatureBatch } from '../../lib/churn/features/batch.ts';
import { getSummaryWidth } from '../../lib/churn/features/batch.ts';
import { DAY_WIDTH } from '../../lib/churn/features/days.ts';
import type { WeightName } from '../../lib/churn/model/dspn.ts';
import type { Ops } from '../../lib/nn/ops.ts';

/** What a network is written with. A layer's weights are made when it is first used, so nothing declares them. */
export interface NetworkContext<Value> {
  ops: Ops<Value>;
  batch: FeatureBatch;
  days: number;
  /** The DSPN's starting weights, whose embedding tables the rivals use too. */
  weights: Record<WeightName, Value>;
  getShape(weight: Value): { rows: number; columns: number };
  layer(name: string, x: Value, outputs: number): Value;
}

/** A network returns two logits for each window. */
export type Network = <Value>(context: NetworkContext<Value>) => Value;

const FIELD_WIDTH = 8;

/** Adds up the `count` blocks, each `width` wide, that lie side by side in every row. */
function sumBlocks<Value>(ops: Ops<Value>, x: Value, count: number, width: number): Value {
  const adder = new Float32Array((count * width + 1) * width);
  for (let row = 0; row < count * width; row++) adder[row * width + (row % width)] = 1;
  return ops.dense(x, ops.input(adder, width));
}

/** Embeds the batch as a row for each day, with its actions summed, and a row for each window. */
function embedInputs<Value>({ ops, batch, weights, getShape, days }: NetworkContext<Value>) {
  const names = ['bids', 'tags', 'positions'] as const;
  const daily = ops.concat(
    ops.input(batch.days, DAY_WIDTH),
    ...names.map((name) => ops.embed(weights[name], batch[name])),
  );
  const dayWidth = names.reduce((width, name) => width + getShape(weights[name]).columns, DAY_WIDTH);
  const ids = ops.reshape(ops.embed(weights.ids, batch.ids), 3 * getShape(weights.ids).columns);
  const profile = ops.concat(
    ids,
    ops.input(batch.habits, HABITS_WIDTH),
    ops.input(batch.summary, getSummaryWidth(batch)),
  );
  return { daily, profile, all: ops.concat(ops.reshape(daily, days * dayWidth), profile) };
}

function perceptron<Value>({ ops, layer }: NetworkContext<Value>, x: Value): Value {
  const first = ops.activate(layer('layer 1', x, 64), 'relu');
  return layer('out', ops.activate(layer('layer 2', first, 32), 'relu'), 2);
}

/** The days and the profile as vectors of one width, side by side, for the models that multiply fields. */
function buildFields<Value>(context: NetworkContext<Value>): { all: Value; fields: Value; count: number } {
  const { ops, layer, days } = context;
  const { daily, profile, all } = embedInputs(context);
  const dayFields = ops.reshape(layer('day field', daily, FIELD_WIDTH), days * FIELD_WIDTH);
  return { all, fields: ops.concat(dayFields, layer('profile field', profile, FIELD_WIDTH)), count: days + 1 };
}

const mlp: Network = (context) => perceptron(context, embedInputs(context).all);

const wideAndDeep: Network = (context) => {
  const { all } = embedInputs(context);
  return context.ops.add(context.layer('wide', all, 2), perceptron(context, all));
};

/** The product-based neural network. Rotating the row of fields by one field at a time brings every pair together. */
const pnn: Network = (context) => {
  const { ops } = context;
  const { all, fields, count } = buildFields(context);
  const twice = ops.concat(fields, fields);
  const rotations = Math.floor(count / 2);
  const pairs = Array.from({ length: rotations }, (_, rotation) =>
    ops.multiply(fields, ops.slice(twice, (rotation + 1) * FIELD_WIDTH, count * FIELD_WIDTH)),
  );
  const innerProducts = sumBlocks(ops, ops.reshape(ops.concat(...pairs), FIELD_WIDTH), FIELD_WIDTH, 1);
  return perceptron(context, ops.concat(all, ops.reshape(innerProducts, rotations * count)));
};

/** DeepFM. The factorisation machine's sum over all pairs of fields is the square of the sum, less the sum of the squares. */
const deepFm: Network = (context) => {
  const { ops, layer } = context;
  const { all, fields, count } = buildFields(context);
  const sum = sumBlocks(ops, fields, count, FIELD_WIDTH);
  const pairs = ops.add(ops.multiply(sum, sum), sumBlocks(ops, ops.multiply(fields, fields), count, FIELD_WIDTH), -1);
  return ops.add(ops.add(layer('wide', all, 2), layer('pairs', pairs, 2), 1 / count ** 2), perceptron(context, all));
};

/** The deep interest network. The profile attends to the days, which get a one-hot position that pooling would lose. */
const din: Network = (context) => {
  const { ops, layer, batch, days } = context;
  const { daily, profile } = embedInputs(context);
  const width = 4 * FIELD_WIDTH;
  const positions = new Float32Array(batch.size * days * days).map((_, index) =>
    Number(index % days === Math.floor(index / days) % days),
  );
  const day = ops.activate(layer('day', ops.concat(daily, ops.input(positions, days)), width), 'relu');
  const both = ops.concat(day, layer('query', profile, width));
  const match = ops.concat(both, ops.multiply(day, ops.slice(both, width, width)));
  const attention = ops.activate(layer('attention', ops.activate(layer('match', match, 16), 'relu'), 1), 'sigmoid');
  const weighted = ops.multiply(
    day,
    ops.dense(attention, ops.input(new Float32Array(2 * width).fill(1, 0, width), width)),
  );
  return perceptron(context, ops.concat(sumBlocks(ops, ops.reshape(weighted, days * width), days, width), profile));
};

export const RIVALS = { 'Embedding & MLP': mlp, 'Wide & Deep': wideAndDeep, PNN: pnn, DeepFM: deepFm, DIN: din };
