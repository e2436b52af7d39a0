import * as tf from '@tensorflow/tfjs';
import { describe, expect, it } from 'vitest';
import { formatDay, parseDay } from '../../../lib/base/day.ts';
import { seededRandom } from '../../../lib/base/random.ts';
import { selectWindows } from '../../../lib/churn/features/batch.ts';
import { encodeWindows } from '../../../lib/churn/features/encode.ts';
import { loadVocabulary } from '../../../lib/churn/features/vocabulary.ts';
import { dspn, initialWeights } from '../../../lib/churn/model/dspn.ts';
import { runEnsemble } from '../../../lib/churn/model/ensemble.ts';
import { defaultSettings, FORMS } from '../../../lib/churn/model/settings.ts';
import { buildDataset } from '../../../lib/churn/training/dataset.ts';
import { drawSamples } from '../../../lib/churn/training/samples.ts';
import { buildWindows } from '../../../lib/churn/windows/windows.ts';
import { download } from '../../../lib/nn/memory.ts';
import { plainOps } from '../../../lib/nn/plain-ops.ts';
import { mapWeights } from '../../../lib/nn/weights.ts';
import { DEFAULT_START, Marketplace } from '../../../lib/simulator/advertisers/marketplace.ts';
import { simulatedMarket, toMarket } from '../../support/market.ts';

tf.env().set('IS_NODE', false); // keeps the CPU back end from printing its advertisement
const plain = plainOps(tf);

const settings = defaultSettings();
const samples = drawSamples([simulatedMarket({ advertisers: 25 }, 40)], settings, DEFAULT_START + 39);
const vocabulary = loadVocabulary(buildDataset(samples, settings).vocabulary);

describe('features', () => {
  it.each(['unit', 'advertiser'])('at the %s level depend on no later day, and on none beyond the history', (level) => {
    const own = defaultSettings(level);
    const records = new Marketplace({ advertisers: 25 }).run(140);
    const [from, asOf] = [formatDay(DEFAULT_START + 20), formatDay(DEFAULT_START + 119)];
    const known = toMarket({
      reports: records.reports.filter(({ date, reported_at }) => date >= from && reported_at.slice(0, 10) <= asOf),
      actions: records.actions.filter(({ time }) => time.slice(0, 10) <= asOf),
    });
    const byId = (market) =>
      new Map(
        buildWindows(market, parseDay(asOf), own).map((window) => [
          window.unitId,
          encodeWindows([window], own, vocabulary),
        ]),
      );
    expect(byId(known).size).toBeGreaterThan(15);
    expect(byId(toMarket(records))).toEqual(byId(known));
  });

  it('replay the bids that stand at the end of each day', () => {
    const date = (day) => formatDay(DEFAULT_START + day);
    const act = (day, hour, action, target_id, new_value) => ({
      time: `${date(day)}T${hour}:00:00Z`,
      unit_id: 'u',
      target: 'tag',
      target_id,
      action,
      new_value,
    });
    const market = toMarket({
      reports: [0, 1, 2, 3].map((day) => ({ date: date(day), unit_id: 'u', cost: 9 })),
      actions: [
        act(0, 10, 'add', 'shoes', 2),
        act(2, 10, 'change', 'shoes', 9),
        act(2, 11, 'change', 'shoes', 6),
        act(2, 12, 'add', 'hats', 4),
        act(3, 10, 'delete', 'shoes'),
      ],
    });
    const short = { ...settings, window: 3 };
    const known = loadVocabulary({
      ids: [],
      tag: { types: ['shoes', 'hats'], typical: 2 },
      position: { types: [], typical: 1 },
    });
    const { bids, tags } = encodeWindows(buildWindows(market, DEFAULT_START + 3, short), short, known);
    expect([...bids.starts]).toEqual([0, 1, 3, 4]);
    expect(bids.entries).toEqual(Float32Array.of(1, Math.log(2), 1, Math.log(4), 2, Math.log(3), 2, Math.log(3)));
    expect([...tags.starts]).toEqual([0, 0, 3, 4]);
  });
});

describe.each(FORMS)('the %s form', (form) => {
  const { dataset } = buildDataset(samples, { ...settings, form });
  const weights = initialWeights(seededRandom(1), dataset);
  const batch = selectWindows(
    dataset.batch,
    Uint32Array.from({ length: 70 }, (_, row) => 13 * row),
  );
  const outputs = runEnsemble([weights], form, batch);

  it('gives the same outputs on the kernels as on plain TensorFlow.js', () => {
    const expected = dspn(
      plain,
      mapWeights(weights, (matrix) => plain.input(download(matrix), matrix.columns)),
      batch,
      form,
    );
    for (const name in expected) {
      const errors = expected[name].dataSync().map((value, index) => Math.abs(value - outputs[name][index]));
      expect(Math.max(...errors)).toBeLessThan(3e-4); // the kernels' tanh is within 6e-5, and an intent spans 6
    }
  });

  it('scores a window alone exactly as it does among others', () => {
    expect(runEnsemble([weights], form, selectWindows(batch, Uint32Array.of(5))).risks).toEqual(
      outputs.risks.slice(10, 12),
    );
  });
});
