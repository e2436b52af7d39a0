/** The Deep Satisfaction Prediction Network (DSPN, section 4), in the paper's form and in a wider one. */
import type { Random } from '../../base/random.ts';
import type { Matrix } from '../../nn/memory.ts';
import { ACTION_WIDTH, MAX_ACTIONS, type Ops } from '../../nn/ops.ts';
import { denseWeights, randomMatrix } from '../../nn/weights.ts';
import { MOVE_COUNT } from '../features/actions.ts';
import { HABITS_WIDTH } from '../features/advertiser.ts';
import { type FeatureBatch, getSummaryWidth } from '../features/batch.ts';
import { DAY_WIDTH } from '../features/days.ts';
import { INDICATORS, INTENT_WIDTH, isPrice } from '../features/indicators.ts';
import { IDS_PER_WINDOW, TARGET_TYPES } from '../features/vocabulary.ts';
import { HYPERPARAMETERS } from './hyperparameters.ts';
import type { Form } from './settings.ts';

const { widths, initialScale, maxIntentWeight, intentShift } = HYPERPARAMETERS;
const DAY_CONTEXT_WIDTH = DAY_WIDTH + widths.bid + widths.profile;
/** A Bi-GRU has three gates in each of its two directions. */
const GATES = 6;

/** The columns of the network's `risks`: the bad outcome, and the share of spend that is lost. */
export const RISK = { outcome: 0, lostShare: 1 } as const;
export const RISK_WIDTH = 2;

/** The names of the weights in a saved model. `taste` is the layer that makes the advertiser's embedding. */
// biome-ignore format: in the order of the network
export type WeightName =
  | 'ids' | 'taste' | 'profile' | 'bids' | 'tags' | 'tagQueries' | 'positions' | 'positionQueries'
  | 'firstInputs' | 'firstRecurrent' | 'secondInputs' | 'secondRecurrent'
  | 'intent' | 'hidden' | 'head';

export function initialWeights(
  random: Random,
  { form, idCount, batch }: { form: Form; idCount: number; batch: FeatureBatch },
): Record<WeightName, Matrix> {
  const [firstState, secondState] = widths.gru[form];
  const headInputs = getSummaryWidth(batch) + secondState + 1;
  const embedding = (rows: number, width: number): Matrix => randomMatrix(random, rows, width, initialScale.embedding);
  const queries = (): Matrix => randomMatrix(random, DAY_CONTEXT_WIDTH, MAX_ACTIONS * ACTION_WIDTH);
  const recurrent = (size: number): Matrix => randomMatrix(random, size, GATES * size, 1 / Math.sqrt(size));
  return {
    ids: embedding(Math.max(1, idCount), widths.id),
    taste: denseWeights(random, IDS_PER_WINDOW * widths.id + HABITS_WIDTH, widths.advertiser),
    profile: denseWeights(random, widths.advertiser, widths.profile),
    bids: embedding(2 * TARGET_TYPES, widths.bid),
    tags: embedding(MOVE_COUNT * TARGET_TYPES, ACTION_WIDTH),
    tagQueries: queries(),
    positions: embedding(MOVE_COUNT * TARGET_TYPES, ACTION_WIDTH),
    positionQueries: queries(),
    firstInputs: denseWeights(random, DAY_CONTEXT_WIDTH + 2 * ACTION_WIDTH, GATES * firstState),
    firstRecurrent: recurrent(firstState),
    secondInputs: denseWeights(random, 2 * firstState, GATES * secondState, initialScale.secondGruInputs),
    secondRecurrent: recurrent(secondState),
    intent: denseWeights(random, widths.advertiser, INTENT_WIDTH, initialScale.intent),
    hidden: denseWeights(random, headInputs, widths.hidden),
    head: denseWeights(random, headInputs + widths.hidden, RISK_WIDTH, initialScale.head),
  };
}

export interface DspnOutputs<Value> {
  /** [window, INTENT_WIDTH]: a weight for each indicator, and a bias. */
  intent: Value;
  /** [window, 1], as a logit. */
  satisfaction: Value;
  /** [window, RISK_WIDTH], as logits. */
  risks: Value;
}

/** Each weight of an intent is `start + span · sigmoid(z + shift)`, which keeps it within one of these ranges. */
const EITHER_SIGN = { start: -maxIntentWeight, span: 2 * maxIntentWeight, shift: 0 };
const POSITIVE = { start: 0, span: maxIntentWeight, shift: intentShift };
const NEGATIVE = { start: 0, span: -maxIntentWeight, shift: intentShift };
const RANGES = [
  ...INDICATORS.map((indicator) => {
    if (indicator === 'cost') return EITHER_SIGN;
    return isPrice(indicator) ? NEGATIVE : POSITIVE;
  }),
  EITHER_SIGN,
];
const STARTS = Float32Array.from(RANGES, ({ start }) => start);
const SPANS = Float32Array.from(RANGES, ({ span }) => span);
const SHIFTS = Float32Array.from(RANGES, ({ shift }) => shift);

/**
 * Fixes the sign of every weight but those of spend and the bias. The indicators are collinear (cost per thousand is
 * cost per click times click rate), so free weights would often claim that someone wants dearer clicks or fewer sales.
 */
function constrainSigns<Value>(ops: Ops<Value>, free: Value): Value {
  const row = (values: Float32Array): Value => ops.input(values, INTENT_WIDTH);
  return ops.add(ops.multiply(ops.activate(ops.add(free, row(SHIFTS)), 'sigmoid'), row(SPANS)), row(STARTS));
}

export function dspn<Value>(
  ops: Ops<Value>,
  weights: Record<WeightName, Value>,
  batch: FeatureBatch,
  form: Form,
): DspnOutputs<Value> {
  const windowDays = batch.dayWeights.length / batch.size;
  const days = ops.input(batch.days, DAY_WIDTH); // [window · day, 24]

  // Embeddings (section 4.2).
  const ids = ops.reshape(ops.embed(weights.ids, batch.ids), IDS_PER_WINDOW * widths.id);
  const advertiser = ops.concat(ops.input(batch.habits, HABITS_WIDTH), ids);
  const advertiserEmbedding = ops.activate(ops.dense(advertiser, weights.taste), 'tanh'); // [window, 16]
  const profile = ops.dense(advertiserEmbedding, weights.profile);
  const dayContext = ops.concat(days, ops.embed(weights.bids, batch.bids), profile); // [window · day, 32]

  // Action fusion (equation 3) and two Bi-GRU layers (equations 4 to 7).
  const tags = ops.attend(dayContext, weights.tagQueries, weights.tags, batch.tags);
  const positions = ops.attend(dayContext, weights.positionQueries, weights.positions, batch.positions);
  const fusedDays = ops.concat(dayContext, tags, positions);
  const first = ops.gru(ops.dense(fusedDays, weights.firstInputs), weights.firstRecurrent, windowDays);
  const second = ops.gru(ops.dense(first, weights.secondInputs), weights.secondRecurrent, windowDays);
  const state = ops.finalStates(second, windowDays, widths.gru[form][1]);

  // Intent and satisfaction (equation 8). In the paper the final state is the intent, so anything that predicts churn
  // can pass for a preference. The wide form derives intent only from who the advertiser is and how it usually acts.
  const intent = form === 'paper' ? state : constrainSigns(ops, ops.dense(advertiserEmbedding, weights.intent));
  const satisfaction = ops.satisfaction(intent, days, ops.input(batch.dayWeights, 1));

  // The head adds the risk that is not about performance, and satisfaction is subtracted from both of its logits.
  // In the paper's form the outcome's logit is minus satisfaction (s − 2s), and the head predicts only lost spend.
  const features = ops.concat(ops.input(batch.summary, getSummaryWidth(batch)), state, satisfaction);
  const hidden = ops.activate(ops.dense(features, weights.hidden), 'relu');
  const head = ops.dense(ops.concat(features, hidden), weights.head);
  const risks =
    form === 'paper'
      ? ops.concat(ops.add(satisfaction, satisfaction, -2), ops.slice(head, RISK.lostShare, 1))
      : ops.add(head, ops.concat(satisfaction, satisfaction), -1);
  return { intent, satisfaction, risks };
}
