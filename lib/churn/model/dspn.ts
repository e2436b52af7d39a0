/** The Deep Satisfaction Prediction Network (DSPN, section 4), in the paper's form and in a wider one. */

import type { Random } from '../../base/random.ts';
import type { Matrix } from '../../nn/memory.ts';
import { ACTION_WIDTH, MOST_ACTIONS, type Ops } from '../../nn/ops.ts';
import { denseWeights, randomMatrix } from '../../nn/weights.ts';
import { MOVES } from '../features/actions.ts';
import { HABITS_WIDTH } from '../features/advertiser.ts';
import type { Batch } from '../features/batch.ts';
import { DAY_WIDTH } from '../features/encode.ts';
import { INDICATORS, INTENT_WIDTH, isPrice } from '../features/indicators.ts';
import { SUMMARY_WIDTH } from '../features/summary.ts';
import { TARGET_TYPES } from '../features/vocabulary.ts';
import type { Form } from './settings.ts';

const ID_WIDTH = 4;
const BID_WIDTH = 4;
const PROFILE_WIDTH = 4;
const SITUATION_WIDTH = DAY_WIDTH + BID_WIDTH + PROFILE_WIDTH;
const TASTE_WIDTH = 16;
const HEAD_WIDTH = 32;
/** The two Bi-GRU layers' states. The paper's 18 is rounded up to whole vectors. */
const STATE_WIDTHS: Record<Form, [number, number]> = { paper: [20, INTENT_WIDTH], wide: [4, 4] };

// biome-ignore format: in the order of the network
export type WeightName =
  | 'ids' | 'taste' | 'profile' | 'bids' | 'tags' | 'tagQueries' | 'positions' | 'positionQueries'
  | 'firstInputs' | 'firstRecurrent' | 'secondInputs' | 'secondRecurrent'
  | 'intent' | 'hidden' | 'head';

export function initialWeights(random: Random, form: Form, ids: number): Record<WeightName, Matrix> {
  const [first, second] = STATE_WIDTHS[form];
  const table = (rows: number, width: number): Matrix => randomMatrix(random, rows, width, 0.1);
  const queries = (): Matrix => randomMatrix(random, SITUATION_WIDTH, MOST_ACTIONS * ACTION_WIDTH);
  const recurrent = (size: number): Matrix => randomMatrix(random, size, 6 * size, 1 / Math.sqrt(size));
  return {
    ids: table(Math.max(1, ids), ID_WIDTH),
    taste: denseWeights(random, 3 * ID_WIDTH + HABITS_WIDTH, TASTE_WIDTH),
    profile: denseWeights(random, TASTE_WIDTH, PROFILE_WIDTH),
    bids: table(2 * TARGET_TYPES, BID_WIDTH),
    tags: table(MOVES * TARGET_TYPES, ACTION_WIDTH),
    tagQueries: queries(),
    positions: table(MOVES * TARGET_TYPES, ACTION_WIDTH),
    positionQueries: queries(),
    firstInputs: denseWeights(random, SITUATION_WIDTH + 2 * ACTION_WIDTH, 6 * first),
    firstRecurrent: recurrent(first),
    secondInputs: denseWeights(random, 2 * first, 6 * second, 0.5),
    secondRecurrent: recurrent(second),
    intent: denseWeights(random, TASTE_WIDTH, INTENT_WIDTH, 0.1),
    hidden: denseWeights(random, SUMMARY_WIDTH + second + 1, HEAD_WIDTH),
    head: denseWeights(random, SUMMARY_WIDTH + second + 1 + HEAD_WIDTH, 2, 0.02),
  };
}

export interface Outputs<Value> {
  /** [window, 16]: a weight for each indicator, and a bias. */
  intent: Value;
  /** [window, 1], as a logit. */
  satisfaction: Value;
  /** [window, 2], as logits: the bad outcome, and the share of spend that is lost. */
  risks: Value;
}

/** An intent's entry is `low + span · σ(z + shift)`. The shift starts a weight near 0. */
const FREE = { low: -3, span: 6, shift: 0 };
const RANGES = [
  ...INDICATORS.map((name) => (name === 'cost' ? FREE : { low: 0, span: isPrice(name) ? -3 : 3, shift: -3 })),
  FREE,
];
const [LOWS, SPANS, SHIFTS] = (['low', 'span', 'shift'] as const).map((key) =>
  Float32Array.from(RANGES, (range) => range[key]),
);

/**
 * Nobody wants dearer clicks or fewer sales. The indicators overlap (cost per thousand is cost per click times click
 * rate), so free weights would often say so, one standing in for another. Only spend and the bias take either sign.
 */
function signed<Value>(ops: Ops<Value>, free: Value): Value {
  const row = (values: Float32Array): Value => ops.input(values, INTENT_WIDTH);
  return ops.add(ops.multiply(ops.activate(ops.add(free, row(SHIFTS)), 'sigmoid'), row(SPANS)), row(LOWS));
}

export function dspn<Value>(
  ops: Ops<Value>,
  weights: Record<WeightName, Value>,
  batch: Batch,
  form: Form,
): Outputs<Value> {
  const count = batch.dayWeights.length / batch.size;
  const days = ops.input(batch.days, DAY_WIDTH); // [window · day, 24]

  // Embeddings (section 4.2).
  const ids = ops.reshape(ops.embed(weights.ids, batch.ids), 3 * ID_WIDTH);
  const who = ops.concat(ops.input(batch.habits, HABITS_WIDTH), ids);
  const taste = ops.activate(ops.dense(who, weights.taste), 'tanh'); // [window, 16]
  const profile = ops.dense(taste, weights.profile);
  const situation = ops.concat(days, ops.embed(weights.bids, batch.bids), profile); // [window · day, 32]

  // Action fusion (equation 3) and two Bi-GRU layers (equations 4 to 7).
  const tags = ops.attend(situation, weights.tagQueries, weights.tags, batch.tags);
  const positions = ops.attend(situation, weights.positionQueries, weights.positions, batch.positions);
  const first = ops.gru(
    ops.dense(ops.concat(situation, tags, positions), weights.firstInputs),
    weights.firstRecurrent,
    count,
  );
  const second = ops.gru(ops.dense(first, weights.secondInputs), weights.secondRecurrent, count);
  const state = ops.finalStates(second, count, STATE_WIDTHS[form][1]);

  // Intent and satisfaction (equation 8). In the paper the state is the intent, which lets anything that predicts
  // pass for a preference. In the wide form only what lasts can: who the advertiser is, and how it habitually acts.
  const intent = form === 'paper' ? state : signed(ops, ops.dense(taste, weights.intent));
  const satisfaction = ops.satisfaction(intent, days, ops.input(batch.dayWeights, 1));

  // The head takes the risk that is not about performance. The paper's form uses it for lost spend alone.
  const signs = ops.concat(ops.input(batch.summary, SUMMARY_WIDTH), state, satisfaction);
  const head = ops.dense(ops.concat(signs, ops.activate(ops.dense(signs, weights.hidden), 'relu')), weights.head);
  const risks =
    form === 'paper'
      ? ops.concat(ops.add(satisfaction, satisfaction, -2), ops.slice(head, 1, 1))
      : ops.add(head, ops.concat(satisfaction, satisfaction), -1);
  return { intent, satisfaction, risks };
}
