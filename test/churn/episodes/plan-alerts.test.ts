import { expect, test } from 'vitest';
import { planChurnAlerts } from '../../../lib/churn/episodes/plan-alerts.ts';

const score = { level: 'unit', source: 's', unit_id: 'a:1', still_spending: true, churn_risk: 0.8, reasons: ['why'] };
const byUnit = (value) => new Map(value === undefined ? [] : [['a:1', value]]);

function plan({ stored = undefined, unstored = undefined, earliestEnd = undefined, alwaysAtRisk = 'record' }) {
  const history = {
    lastBelowThreshold: byUnit(stored),
    earliestEnds: byUnit(earliestEnd),
    units: byUnit({ unit_name: 'Shoes' }),
  };
  const warning = { score, time: 'now', earliestEnd: 20, lastBelowThreshold: unstored };
  return planChurnAlerts([warning], history, { newlyAtRisk: 'notify', alwaysAtRisk });
}

test.each([
  ['a unit that crosses the threshold starts an episode', { stored: 9 }, ['notify churn:unit:s:a%3A1:1970-01-10']],
  ['a unit that was always at risk has its own mode', {}, ['record churn:unit:s:a%3A1:start']],
  ['that mode may raise nothing', { alwaysAtRisk: 'skip' }, []],
  ['an open episode raises no second alert', { stored: 9, earliestEnd: 10 }, []],
  ['nor does one whose start is no longer known', { earliestEnd: 10 }, []],
  ['a recovery ends the episode', { stored: 10, earliestEnd: 10 }, ['notify churn:unit:s:a%3A1:1970-01-11']],
  [
    'a recovery counts before it is stored',
    { stored: 9, unstored: 12, earliestEnd: 10 },
    ['notify churn:unit:s:a%3A1:1970-01-13'],
  ],
])('%s', (_, state, expected) => {
  const raised = Object.entries(plan(state)).flatMap(([mode, alerts]) => alerts.map(({ id }) => `${mode} ${id}`));
  expect(raised).toEqual(expected);
});

test('an alert names the unit, its risk and the first reason', () => {
  expect(plan({ stored: 9 }).notify[0].message).toBe('Shoes is still spending, and at risk (80% to churn): why');
});
