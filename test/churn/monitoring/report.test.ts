import { expect, test } from 'vitest';
import { parseDay } from '../../../lib/base/day.ts';
import { buildDriftAlert, findDecay, findDrift, startsEpisode } from '../../../lib/churn/monitoring/report.ts';

const report = { level: 'unit', task: 'churn', source: 's', day: '2026-03-01', model: 'm', alarms: ['2026-03-01'] };

test("a drift alert names the largest drifts, and is timed at the end of the account's day", () => {
  const shift = (signal, size, drifted = true) => ({ signal, shift: size, drifted, before: 1, now: 2.345678 });
  const shifts = [shift('a', 0.1), shift('b', -0.3), shift('c', 0.4, false), shift('d', 0.2), shift('e', 0.15)];
  expect(findDrift([shifts[2]])).toBeUndefined();
  expect(buildDriftAlert(report, findDrift(shifts), parseDay(report.day), 'Asia/Tokyo')).toMatchObject({
    id: 'drift:unit/churn/s:2026-03-01',
    time: '2026-03-01T14:59:59.999Z',
    message: expect.stringContaining('moved: b from 1 to 2.35, d from 1 to 2.35, e from 1 to 2.35.'),
  });
});

test.each([
  ['an AUC surely well below validation', {}, true],
  ['an interval that comes near validation', { high: 0.76 }, false],
  ['too few positives', { positives: 9 }, false],
  ['a weak model', { weak: true }, false],
  ['no validation AUC', { stillSpendingAuc: null }, false],
])('decay, given %s', (_, { high = 0.74, positives = 10, weak = false, stillSpendingAuc = 0.8 }, isFound) => {
  const finding = findDecay({ auc: { value: 0.7, high }, positives }, { weak, validation: { stillSpendingAuc } });
  expect(finding).toEqual(isFound ? { kind: 'decay', auc: 0.7, validationAuc: 0.8 } : undefined);
});

test.each([
  ['2026-03-29', 's', false],
  ['2026-03-30', 's', true],
  ['2026-03-02', 'other', true],
])('after an alarm on 1 March, one on %s in source %s starts an episode: %s', (day, source, expected) => {
  expect(startsEpisode([report], { ...report, source }, parseDay(day))).toBe(expected);
});
