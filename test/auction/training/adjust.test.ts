import { expect, test } from 'vitest';
import { retreat } from '../../../lib/auction/training/adjust.ts';

/** Revenue is a tenth of sales, so an offset of 0.025 in units of revenue adds 0.0025 for each unit of sales. */
const scenario = { benchmark: { metrics: { rpm: 1, gpm: 10, cvr: 0.5 } } };

function retreatUntil(findBroken) {
  const assess = (model) => ({ model, broken: findBroken(model) });
  return retreat(assess({ strength: 1 }), scenario, assess).at(-1);
}

test('falling sales are boosted, since moving towards GSP cannot lift them above it', () => {
  const { model } = retreatUntil(({ tuning }) => (tuning?.salesBoost > 0.005 ? [] : ['gpm']));
  expect(model).toMatchObject({ strength: 1, tuning: { salesBoost: expect.closeTo(0.0075, 6), conversionBoost: 0 } });
});

test('a mechanism that is far past the tolerance moves far towards GSP, and one that is hopeless is given up', () => {
  const { model, broken } = retreatUntil(({ strength }) => (strength > 0.3 ? ['tolerance', 'gpm'] : []));
  expect([model, broken]).toEqual([{ strength: expect.closeTo(0.28) }, []]);
  expect(retreatUntil(() => ['tolerance']).broken).toEqual(['tolerance']);
});
