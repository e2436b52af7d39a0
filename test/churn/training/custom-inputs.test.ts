/** In this market steady units stop only after their card is declined, or after their target return is raised. */
import { expect, test } from 'vitest';
import { formatDay, parseDay } from '../../../lib/base/day.ts';
import { seededRandom } from '../../../lib/base/random.ts';
import { defaultSettings } from '../../../lib/churn/model/settings.ts';
import { scoreWindows } from '../../../lib/churn/scoring/score-windows.ts';
import { fit } from '../../../lib/churn/training/fit.ts';
import { trainSnapshots } from '../../../lib/churn/training/train-network.ts';
import { buildWindows } from '../../../lib/churn/windows/windows.ts';
import { toMarket } from '../../support/market.ts';

const START = parseDay('2026-01-01');
const LAST = 49;
const settings = defaultSettings();

function simulate(unit_id, cause, lastDay, random) {
  const reports = Array.from({ length: Math.min(lastDay, LAST) + 1 }, (_, day) => ({
    date: formatDay(START + day),
    unit_id,
    cost: 40 + 20 * random(),
    signals: { card_declined: +(cause === 'card' && day === lastDay), noise: random() },
  }));
  const change = (day, new_value) => ({
    time: `${formatDay(START + day)}T10:00:00Z`,
    unit_id,
    target: 'target_roas',
    action: 'change',
    old_value: 4,
    new_value,
  });
  const actions = { raised: [change(lastDay, 8)], lowered: [change(lastDay - 100, 3)] }[cause] ?? [];
  return { reports, actions };
}

const random = seededRandom(1);
const units = Array.from({ length: 600 }, (_, index) => {
  const cause = ['card', 'raised', 'lowered'][index % 3];
  return simulate(`u${index}`, cause, 10 + Math.floor(30 * random()) + (cause === 'lowered' ? 100 : 0), random);
});
units.push(simulate('card', 'card', LAST, random), simulate('raised', 'raised', LAST, random));
units.push(simulate('lowered', 'lowered', LAST + 100, random));
const market = toMarket({
  reports: units.flatMap(({ reports }) => reports),
  actions: units.flatMap(({ actions }) => actions),
});
const model = await fit([market], settings, START + LAST, async (plans) => plans.map((plan) => trainSnapshots(plan)));
const scores = scoreWindows(JSON.parse(JSON.stringify(model)), 'm', buildWindows(market, START + LAST, settings));
const scoreOf = (id) => scores.find(({ unit_id }) => unit_id === id);

test.each([
  ['card', 'card_declined is 1, against a typical 0'],
  ['raised', 'target_roas raised from 4 to 8'],
])('the unit "%s" is at risk, and its first reason is: %s', (id, reason) => {
  expect(scoreOf(id).churn_risk).toBeGreaterThan(0.5);
  expect(scoreOf(id).reasons[0]).toBe(reason);
});

test('a change that has never led to churn is neither a risk nor a reason', () => {
  expect(scoreOf('lowered').churn_risk).toBeLessThan(0.1);
  expect(scoreOf('lowered').reasons.join()).not.toContain('target_roas');
});
