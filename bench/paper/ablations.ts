/** The DSPN with one part changed (section 5.3). The wiring stays the product's own: only an op or an input differs. */
import type { Batch } from '../../lib/churn/features/batch.ts';
import { DAY_WIDTH } from '../../lib/churn/features/encode.ts';
import { INDICATORS } from '../../lib/churn/features/indicators.ts';
import { dspn } from '../../lib/churn/model/dspn.ts';
import type { Form } from '../../lib/churn/model/settings.ts';
import type { Bags, Ops } from '../../lib/nn/ops.ts';
import type { Kit, Network } from './rivals.ts';

type Change = <Value>(kit: Kit<Value>) => Partial<Ops<Value>>;

export const changed =
  (form: Form, change: Change = () => ({})): Network =>
  (kit) =>
    dspn({ ...kit.ops, ...change(kit) }, kit.weights, kit.batch, form).risks;

/** The DSPN's intent is the sum of two directions' states, so one state alone is given the same range. */
const doubled = <Value>(ops: Ops<Value>, state: Value): Value => ops.add(state, state);

/** Each day passes through the layers alone, and a dense layer joins the days. */
export const withoutGru: Change = ({ ops, shapeOf, layer }) => ({
  gru: (inputs, recurrent) => ops.activate(ops.slice(inputs, 0, 2 * shapeOf(recurrent).rows), 'tanh'),
  finalStates: (states, days, size) =>
    doubled(ops, ops.activate(layer('join', ops.reshape(states, days * 2 * size), size), 'tanh')),
});

/** The forward states stand in for the backward ones too, which keeps the next layer's shape. */
export const oneWayGru: Change = ({ ops, shapeOf }) => ({
  gru(inputs, recurrent, days) {
    const gates = 3 * shapeOf(recurrent).rows;
    const states = ops.gru(ops.slice(inputs, 0, gates), ops.slice(recurrent, 0, gates), days);
    return ops.concat(states, states);
  },
  finalStates: (states, days, size) => doubled(ops, ops.finalStates(ops.slice(states, 0, size), days, size)),
});

export const sumPooling: Change = ({ ops }) => ({
  attend: (_situation, _queries, table, bags) => ops.embed(table, bags),
});

export const meanPooling: Change = ({ ops }) => ({
  attend(_situation, _queries, table, { starts, entries }) {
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

const emptied = ({ starts }: Bags): Bags => ({ starts: new Int32Array(starts.length), entries: new Float32Array() });

/**
 * A batch in the paper's form with only these of its features. The summary is ours, so it always goes. Indicators that
 * go become ones: with zeros, satisfaction would rest on its bias alone, which a GRU's state keeps within ±2.
 */
export function keepOnly(batch: Batch, kept: readonly Feature[]): Batch {
  const { ids, bids, tags, positions, days, summary } = batch;
  return {
    ...batch,
    summary: new Float32Array(summary.length),
    ...(!kept.includes('IDs') && { ids: emptied(ids) }),
    ...(!kept.includes('actions') && { bids: emptied(bids), tags: emptied(tags), positions: emptied(positions) }),
    ...(!kept.includes('reports') && {
      days: days.map((value, index) => (index % DAY_WIDTH < INDICATORS.length ? 1 : value)),
    }),
  };
}
