import { expect, test } from 'vitest';
import { compareMetrics, planGateDays } from '../../../lib/churn/training/gate.ts';

const champion = { auc: 0.8, brier: 0.1 };

test.each([
  ['wins a draw', { auc: 0.797, brier: 0.104 }, 'no-worse'],
  ['loses with a clearly lower AUC', { auc: 0.79, brier: 0.05 }, 'ranks-worse'],
  ['loses with worse probabilities', { auc: 0.9, brier: 0.11 }, 'worse-calibrated'],
  ['loses if its AUC could be chance', { auc: 0.8, brier: 0.1, beatsChance: false }, 'no-better-than-chance'],
  ['needs no Brier score', { auc: 0.8 }, 'no-worse'],
])('a challenger %s', (_, challenger, finding) => {
  expect(compareMetrics(challenger, champion)).toBe(finding);
});

test('the gate tests on the later half of the new days, and on two weeks at most', () => {
  // With a horizon of 10 and data through day 200, the last window with a label ends on day 190.
  expect(planGateDays(192, 200, 10)).toEqual({ testFrom: 187, trainThrough: 192 });
  expect(planGateDays(100, 200, 10)).toEqual({ testFrom: 177, trainThrough: 177 });
});
