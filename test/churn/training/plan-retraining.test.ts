import { expect, test } from 'vitest';
import {
  isTrainedThrough,
  listRetrainingSettings,
  mergeSettings,
} from '../../../lib/churn/training/plan-retraining.ts';

const unitChurn = { level: 'unit', task: 'churn' };
const advertiserChurn = { level: 'advertiser', task: 'churn', horizon: 20 };

test.each([
  [{ level: 'advertiser' }, { level: 'advertiser', horizon: 20, window: 10 }],
  [
    { level: 'advertiser', horizon: 5 },
    { level: 'advertiser', horizon: 5 },
  ],
  [{}, { level: 'unit', task: 'churn', horizon: 10 }],
])('the request %o is completed from the saved settings, then the defaults', (requested, expected) => {
  expect(mergeSettings(requested, [advertiserChurn])).toMatchObject(expected);
});

test('unit churn is always retrained, once, with its saved settings if it has any', () => {
  expect(listRetrainingSettings([advertiserChurn])).toMatchObject([unitChurn, advertiserChurn]);
  expect(listRetrainingSettings([{ ...unitChurn, horizon: 30 }])).toEqual([{ ...unitChurn, horizon: 30 }]);
});

test.each([
  [{ state: 'champion' }, true],
  [{ state: 'refused' }, true],
  [{ state: 'waiting' }, false],
  [{ state: 'champion', last_day: '2026-02-28' }, false],
  [{ state: 'champion', level: 'advertiser' }, false],
])('a model with %o makes retraining needless: %s', (model, expected) => {
  expect(isTrainedThrough([{ ...unitChurn, last_day: '2026-03-01', ...model }], unitChurn, '2026-03-01')).toBe(
    expected,
  );
});
