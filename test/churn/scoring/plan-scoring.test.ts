import { range } from 'es-toolkit';
import { expect, test } from 'vitest';
import { isUpToDate, planScoring } from '../../../lib/churn/scoring/plan-scoring.ts';

const settings = { task: 'churn', horizon: 3 };
const model = { id: 'm', settings, model: { trainedThrough: 197 } };
const rule = { id: 'rule', settings };
const at = (day, more = {}) => ({ day, model: 'm', revision: 'v1', holes: [], ...more });

/** Every day up to 200 is closed, unless it is listed as open. */
function plan({ checkpoint = undefined, scorer = model, revision = 'v1', open = [] }) {
  const closedDays = new Set(range(201).filter((day) => !open.includes(day)));
  return planScoring({ series: { source: 's', lastClosed: 200, scorer }, checkpoint, revision }, closedDays);
}
const summarize = ({ day, alertModes }) =>
  alertModes ? `${day} ${alertModes.newlyAtRisk}/${alertModes.alwaysAtRisk}` : `${day} silent`;

test.each([
  ['a new day notifies', { checkpoint: at(199) }, ['200 notify/notify'], true],
  [
    'a first model starts where its training data ends, and only records that day',
    { checkpoint: at(200, { model: 'rule' }), open: [198] },
    ['197 record/record', '199 notify/notify', '200 notify/notify'],
    true,
  ],
  [
    'a day whose horizon has passed is only recorded',
    { checkpoint: at(195), open: [198, 199] },
    ['196 record/record', '197 notify/notify', '200 notify/notify'],
    true,
  ],
  ['a new champion refreshes the last day', { checkpoint: at(200, { model: 'old' }) }, ['200 silent'], false],
  ['a new file notifies only of new risk', { checkpoint: at(200), revision: 'v2' }, ['200 notify/record'], true],
  ['a backfilled day raises nothing', { checkpoint: at(200, { holes: [190] }) }, ['190 silent', '200 silent'], false],
  ['the rule scores only the last day', { scorer: rule }, ['200 record/record'], false],
  [
    'another task does not rescore actions',
    { checkpoint: at(199), scorer: { ...model, settings: { ...settings, task: 'spend-up' } } },
    ['200 notify/notify'],
    false,
  ],
])('%s', (_, state, steps, rescoreActions) => {
  expect(plan(state).steps.map(summarize)).toEqual(steps);
  expect(plan(state).rescoreActions).toBe(rescoreActions);
});

test('nothing is planned while a hole stays open, but it is still looked for', () => {
  const series = { lastClosed: 200, scorer: model };
  expect(plan({ checkpoint: at(200, { holes: [190] }), open: [190] })).toBeUndefined();
  expect(isUpToDate({ series, revision: 'v1', checkpoint: at(200, { holes: [190] }) })).toBe(false);
  expect(isUpToDate({ series, revision: 'v1', checkpoint: at(200) })).toBe(true);
});

test('checkpoints hold the recent holes behind them, and the last day is saved only after everything else', () => {
  const { steps, checkpoint } = plan({ checkpoint: at(197, { holes: [5, 190] }), open: [5, 190, 199] });
  expect(steps.map((step) => step.checkpoint)).toEqual([at(198, { holes: [190] }), undefined]);
  expect(checkpoint).toEqual(at(200, { holes: [190, 199] }));
});
