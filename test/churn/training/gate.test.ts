import { expect, test } from 'vitest';
import { FORMAT_VERSIONS } from '../../../lib/base/stored-formats.ts';
import { defaultSettings } from '../../../lib/churn/model/settings.ts';
import { compareMetrics, isChallengeDue, planChallenge } from '../../../lib/churn/training/gate.ts';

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

const settings = defaultSettings();
const trainedThrough = (day: number, more = {}) => ({
  format: FORMAT_VERSIONS.model,
  settings,
  trainedThrough: day,
  ...more,
});

test('with daily retraining, each challenger knows a day more than the champion, and none of the tested outcomes', () => {
  // With a horizon of 10 and data through day 200, the last week of labelled windows ends on days 184 to 190.
  expect(planChallenge(trainedThrough(183), settings, 200)).toEqual({ test: 'unseen-days', trainThrough: 184 });
  expect(planChallenge(trainedThrough(184), settings, 201)).toEqual({ test: 'unseen-days', trainThrough: 185 });
});

test('a champion that has seen the test days is left alone, unless it is weak or out of date', () => {
  expect(planChallenge(trainedThrough(185), settings, 200)).toEqual({ test: 'validation' });
  const champions = [{}, { weak: true }, { format: 0 }, { trainedThrough: 201 }].map((more) =>
    trainedThrough(185, more),
  );
  expect(champions.map((one) => isChallengeDue(one, settings, 200))).toEqual([false, true, true, true]);
});
