/** The Deep Satisfaction Prediction Network (DSPN, section 4), in the paper's form and in a wider one. */
import type { Matrix } from '../nn/memory.ts';
import { ACTION_WIDTH, MOST_ACTIONS, type Ops } from '../nn/ops.ts';
import { denseWeights, randomMatrix } from '../nn/weights.ts';
import type { Random } from '../random.ts';
import { MOVES } from './actions.ts';
import type { Batch } from './batch.ts';
import { DAY_WIDTH } from './features.ts';
import { INTENT_WIDTH } from './indicators.ts';
import { TARGET_TYPES } from './replay.ts';
import type { Form } from './settings.ts';
import { HABITS_WIDTH, SUMMARY_WIDTH } from './summary.ts';

const ID_WIDTH = 4;
const BID_WIDTH = 4;
const PROFILE_WIDTH = 4;
const SITUATION_WIDTH = DAY_WIDTH + BID_WIDTH + PROFILE_WIDTH;
const TASTE_WIDTH = 16;
const HEAD_WIDTH = 32;
/** The first Bi-GRU's state. The paper's 18 is rounded up to whole vectors. */
const FIRST_WIDTH: Record<Form, number> = { paper: 20, wide: 8 };

// biome-ignore format: in the order of the network
export type WeightName =
  | 'ids' | 'profile' | 'bids' | 'tags' | 'tagQueries' | 'positions' | 'positionQueries'
  | 'firstInputs' | 'firstRecurrent' | 'secondInputs' | 'secondRecurrent'
  | 'taste' | 'intent' | 'hidden' | 'head' | 'linear';

export function initialWeights(random: Random, form: Form, ids: number): Record<WeightName, Matrix> {
  const first = FIRST_WIDTH[form];
  const table = (rows: number, width: number): Matrix => randomMatrix(random, rows, width, 0.1);
  const queries = (): Matrix => randomMatrix(random, SITUATION_WIDTH, MOST_ACTIONS * ACTION_WIDTH);
  const recurrent = (size: number): Matrix => randomMatrix(random, size, 6 * size, 1 / Math.sqrt(size));
  return {
    ids: table(Math.max(1, ids), ID_WIDTH),
    profile: denseWeights(random, 3 * ID_WIDTH + HABITS_WIDTH, PROFILE_WIDTH),
    bids: table(2 * TARGET_TYPES, BID_WIDTH),
    tags: table(MOVES * TARGET_TYPES, ACTION_WIDTH),
    tagQueries: queries(),
    positions: table(MOVES * TARGET_TYPES, ACTION_WIDTH),
    positionQueries: queries(),
    firstInputs: denseWeights(random, SITUATION_WIDTH + 2 * ACTION_WIDTH, 6 * first),
    firstRecurrent: recurrent(first),
    secondInputs: denseWeights(random, 2 * first, 6 * INTENT_WIDTH, 0.5),
    secondRecurrent: recurrent(INTENT_WIDTH),
    taste: denseWeights(random, HABITS_WIDTH, TASTE_WIDTH),
    intent: denseWeights(random, TASTE_WIDTH, INTENT_WIDTH, 0.1),
    hidden: denseWeights(random, SUMMARY_WIDTH, HEAD_WIDTH),
    head: denseWeights(random, INTENT_WIDTH + HEAD_WIDTH, 2, 0.1),
    linear: denseWeights(random, SUMMARY_WIDTH, 2, 0),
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

export function dspn<Value>(
  ops: Ops<Value>,
  weights: Record<WeightName, Value>,
  batch: Batch,
  form: Form,
): Outputs<Value> {
  const count = batch.dayWeights.length / batch.size;
  const days = ops.input(batch.days, DAY_WIDTH); // [window · day, 24]
  const habits = ops.input(batch.habits, HABITS_WIDTH);

  // Embeddings (section 4.2).
  const ids = ops.reshape(ops.embed(weights.ids, batch.ids), 3 * ID_WIDTH);
  const profile = ops.activate(ops.dense(ops.concat(ids, habits), weights.profile), 'tanh'); // [window, 4]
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
  const state = ops.finalStates(second, count, INTENT_WIDTH); // [window, 16]

  // Satisfaction (equation 8). In the paper it is the whole prediction, and the state is the intent.
  const satisfied = (intent: Value): Value =>
    ops.satisfaction(intent, ops.slice(days, 0, INTENT_WIDTH), ops.input(batch.dayWeights, 1));
  const summary = ops.input(batch.summary, SUMMARY_WIDTH);
  const hidden = ops.activate(ops.dense(summary, weights.hidden), 'relu');
  const other = ops.add(ops.dense(ops.concat(state, hidden), weights.head), ops.dense(summary, weights.linear));
  if (form === 'paper') {
    const satisfaction = satisfied(state);
    return {
      intent: state,
      satisfaction,
      risks: ops.concat(ops.add(satisfaction, satisfaction, -2), ops.slice(other, 1, 1)),
    };
  }

  // The wide form gives the risk that is not about performance to a head of its own, which leaves the intent free.
  const intent = ops.dense(ops.activate(ops.dense(habits, weights.taste), 'tanh'), weights.intent);
  const satisfaction = satisfied(intent);
  return { intent, satisfaction, risks: ops.add(other, ops.concat(satisfaction, satisfaction), -1) };
}
