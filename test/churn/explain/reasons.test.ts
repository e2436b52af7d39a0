import { expect, test } from 'vitest';
import { describeReason } from '../../../lib/churn/explain/describe-reason.ts';
import { findReasons } from '../../../lib/churn/explain/reasons.ts';
import { INDICATORS } from '../../../lib/churn/features/indicators.ts';
import { defaultSettings } from '../../../lib/churn/model/settings.ts';

const model = { settings: defaultSettings(), intent: { found: false } };

/** The reasons of a unit that usually spends 100 on 50 clicks a day, and has spent `cost` on `clicks` for ten days. */
function reasonsAfter({ cost = 100, clicks = 50, attributed = [], pausedNow = 0, budgetChanges = [] }) {
  const day = [0, clicks, cost, 0, 0, 0, 0];
  const facts = {
    performance: { costs: Array(10).fill(cost), days: Array(10).fill(day).flat(), usual: [0, 50, 100, 0, 0, 0, 0] },
    actions: { pausedNow, budgetChanges },
    advertiser: { spenders: Array(20).fill(1) },
  };
  const attributions = attributed.map(([indicator, deviation], rank) => ({
    column: INDICATORS.indexOf(indicator),
    deviation,
    contribution: 1 - rank / 10,
  }));
  const window = { cost: 10 * cost, idleDays: 0, stillSpending: true };
  return findReasons(window, { attributions, customAttributions: [], facts, spendAtRisk: cost }, model).map(
    describeReason,
  );
}

test('a steady unit has no warning sign', () => {
  expect(reasonsAfter({})).toEqual(['no warning sign; units like it lose about 10% of their spend to ordinary swings']);
});

test('a pause comes first, then the results, then the budget', () => {
  expect(
    reasonsAfter({ clicks: 25, attributed: [['cpc', 0.7]], pausedNow: 1, budgetChanges: [Math.log(0.4)] }),
  ).toEqual([
    'paused by its advertiser',
    'cost per click up 100% on its usual (4 against 2)',
    'budget cut by 60% in 10 days',
  ]);
});

test('a fall in spend is told only once', () => {
  expect(reasonsAfter({ cost: 40 })).toEqual(['spent 40 on its last day with spend, against a usual 100']);
  expect(reasonsAfter({ cost: 40, attributed: [['cost', -0.9]] })).toEqual([
    'spend down 60% on its usual (40 against 100)',
  ]);
});

test('a price with nothing bought says so', () => {
  expect(reasonsAfter({ clicks: 0, attributed: [['cpc', 2]] })).toEqual([
    'no clicks lately, so its cost per click is up',
  ]);
});

test('a lesser cause is not named when the plain figures contradict the main one', () => {
  const attributed = [
    ['cost', -0.1],
    ['cpc', 0.7],
  ];
  expect(reasonsAfter({ clicks: 25, attributed })).toEqual([expect.stringContaining('no warning sign')]);
});
