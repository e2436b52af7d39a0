/** The DSPN with one part changed (section 5.3). The wiring stays the product's own: only an op or an input differs. */
import { emptyBags, type FeatureBatch } from '../../lib/churn/features/batch.ts';
import { DAY_WIDTH } from '../../lib/churn/features/days.ts';
import { INDICATORS } from '../../lib/churn/features/indicators.ts';
import { dspn } from '../../lib/churn/model/dspn.ts';
import type { Form } from '../../lib/churn/model/settings.ts';
import type { Ops } from '../../lib/nn/ops.ts';
import type { Network, NetworkContext } from './rivals.ts';

type Modification = <Value>(context: NetworkContext<Value>) => Partial<Ops<Value>>;

export const modifiedDspn =
  (form: Form, change: Modification = () => ({})): Network =>
  (context) =>
    dspn({ ...context.ops, ...change(context) }, context.weights, context.batch, form).risks;

/** The DSPN's intent is the sum of two directions' states, so one state alone is given the same range. */
const doubled = <Value>(ops: Ops<Value>, state: Value): Value => ops.add(state, state);

/** Each day passes through the layers alone, and a dense layer joins the days. */
export const withoutGru: Modification = ({ ops, getShape, layer }) => ({
  gru: (inputs, recurrent) => ops.activate(ops.slice(inputs, 0, 2 * getShape(recurrent).rows), 'tanh'),
  finalStates: (states, days, size) =>
    doubled(ops, ops.activate(layer('join', ops.reshape(states, days * 2 * size), size), 'tanh')),
});

/** The forward states stand in for the backward ones too, which keeps the next layer's shape. */
export const oneWayGru: Modification = ({ ops, getShape }) => ({
  gru(inputs, recurrent, days) {
    const gates = 3 * getShape(recurrent).rows;
    const states = ops.gru(ops.slice(inputs, 0, gates), ops.slice(recurrent, 0, gates), days);
    return ops.concat(states, states);
  },
  finalStates: (states, days, size) => doubled(ops, ops.finalStates(ops.slice(states, 0, size), days, size)),
});

export const sumPooling: Modification = ({ ops }) => ({
  attend: (_dayContext, _queries, table, bags) => ops.embed(table, bags),
});

export const meanPooling: Modification = ({ ops }) => ({
  attend(_dayContext, _queries, table, { starts, entries }) {
    const shares = entries.slice();
    for (let bag = 0; bag + 1 < starts.length; bag++) {
      for (let entry = starts[bag]; entry < starts[bag + 1]; entry++)
        shares[2 * entry + 1] /= starts[bag + 1] - starts[bag];
    }
    return ops.embed(table, { starts, entries: shares });
  },
});

export const FEATURES = ['IDs', 'actions', 'reports'] as const;
export type Feature = (typeof FEATURES)[number];

/**
 * Keeps only these features of a batch in the paper's form. The summary is not in the paper, so it is always removed.
 * Removed indicators become ones: with zeros, satisfaction would rest on its bias alone, which a GRU's state keeps within ±2.
 */
export function keepOnly(batch: FeatureBatch, kept: readonly Feature[]): FeatureBatch {
  const { ids, bids, tags, positions, days, summary } = batch;
  return {
    ...batch,
    summary: new Float32Array(summary.length),
    ...(!kept.includes('IDs') && { ids: emptyBags(ids) }),
    ...(!kept.includes('actions') && { bids: emptyBags(bids), tags: emptyBags(tags), positions: emptyBags(positions) }),
    ...(!kept.includes('reports') && {
      days: days.map((value, index) => (index % DAY_WIDTH < INDICATORS.length ? 1 : value)),
    }),
  };
}
