import { expect, test } from 'vitest';
import { retreat } from '../../../lib/auction/training/adjust.ts';

/** Revenue is a tenth of sales, so an offset of 0.025 in units of revenue adds 0.0025 for each unit of sales. */
const scenario = { benchmark: { metrics: { rpm: 1, gpm: 10, cvr: 0.5 } } };

function retreatUntil(findBroken) {
  const assess = (model) => ({ model, broken: findBroken(model) });
  return retreat(assess({ strength: 1 }), scenario, assess).findLast(({ broken }) => broken.length === 0);
}

test('falling sales are boosted, since moving towards GSP cannot lift them above it', () => {
  const { model } = retreatUntil(({ tuning }) => (tuning?.salesBoost > 0.005 ? [] : ['gpm']));
  expect(model).toMatchObject({ strength: 1, tuning: { salesBoost: expect.closeTo(0.0075, 6), conversionBoost: 0 } });
});

test('a mechanism that is far past the tolerance moves no further towards GSP than it must, and one that is hopeless is given up', () => {
  const { model } = retreatUntil(({ strength }) => (strength > 0.5 ? ['tolerance', 'gpm'] : []));
  expect(model.strength).toBeGreaterThan(0.46);
  expect(retreatUntil(() => ['tolerance'])).toBeUndefined();
});
