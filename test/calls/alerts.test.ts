import { expect, test } from 'vitest';
import { findActionLoss } from '../../lib/calls/alerts/action-loss.ts';
import { hasRecovered, isAlarming, startsEpisode } from '../../lib/calls/alerts/plan-alerts.ts';
import { buildSeries } from '../../lib/calls/model/series.ts';
import { toFallSettings } from '../../lib/calls/model/settings.ts';
import { buildMarket } from '../../lib/library/histories.ts';
import { DAYS, dayAgo, LAST_DAY, unitReports } from './scenarios.ts';

const market = (medianBaseline: number, cost = Array(28).fill(1)) => ({ medianBaseline, index: { cost } });
const episode = { id: 'a', count: 1, day: 100, status: 'active', usualDailySpend: 1000 };

test('an alert needs a likely fall, a loss that is large for its market, and a cause that will not pass', () => {
  const score = { worth_call: true, fall_risk: 0.9, loss_at_risk: 500, reasons: [] };
  expect(isAlarming(score, market(1000))).toBe(true);
  expect(isAlarming(score, market(100_000))).toBe(false);
  expect(isAlarming({ ...score, fall_risk: 0.5 }, market(1000))).toBe(false);
  expect(isAlarming({ ...score, fall_risk: null }, market(1000))).toBe(false);
  expect(isAlarming({ ...score, reasons: [{ kind: 'budget-used-up' }] }, market(1000))).toBe(false);
});

test('one trouble raises one alert', () => {
  expect(startsEpisode(episode, 110, 'action')).toBe(false);
  expect(startsEpisode(episode, 128, 'score')).toBe(true);
  expect(startsEpisode({ ...episode, status: 'resolved' }, 103, 'score')).toBe(false);
  expect(startsEpisode({ ...episode, status: 'resolved' }, 103, 'action')).toBe(true);
  expect(startsEpisode({ ...episode, status: 'withdrawn' }, 100, 'score')).toBe(true);
});

test('only spend after the alert counts as a recovery', () => {
  expect(hasRecovered(episode, 100, [1000, 1000, 1000])).toBe(false);
  expect(hasRecovered(episode, 101, [1000, 1000, 0])).toBe(false);
  expect(hasRecovered(episode, 110, [0, 0, 1000])).toBe(false);
  expect(hasRecovered(episode, 110, [900, null, 800])).toBe(true);
});

const act = (unit_id: string, action: string, more = {}) => ({
  ...{ time: `${dayAgo(-1)}T09:00:00.000Z`, unit_id, advertiser_id: 'shop', target: 'unit', action },
  ...more,
});
const budget = (unit: string, old_value: number, new_value: number) =>
  act(unit, 'change', { target: 'budget', old_value, new_value });

test.each([
  ['pausing its main unit', [act('main', 'pause')], 800],
  ['pausing two that together are most of it', [act('side', 'pause'), budget('main', 1000, 300)], 700],
  ['pausing a small unit', [act('side', 'pause')], 0],
  ['a pause that is taken back', [act('main', 'pause'), act('main', 'resume')], 0],
  ['cutting a budget that it never reached', [budget('main', 10_000, 1000)], 0],
  ['starting a twin', [act('twin', 'add'), act('main', 'pause')], 0],
  ['moving the budget', [budget('side', 200, 1000), act('main', 'pause')], 0],
])('%s', (_, actions, dailyLoss) => {
  const reports = [
    ...unitReports('shop', 'main', () => 800),
    ...unitReports('shop', 'side', () => 200),
    { date: dayAgo(0), unit_id: 'twin', advertiser_id: 'shop', cost: 0 },
  ];
  const settings = toFallSettings({ fallHorizonDays: 28 });
  const [series] = buildSeries(buildMarket('default', reports, actions), LAST_DAY, 'advertiser', settings);
  const loss = findActionLoss(series, market(10_000), 28)?.score.loss_at_risk ?? 0;
  expect(loss / 28).toBeCloseTo(dailyLoss, -2);
});

test.each([
  ['putting its budget back is no loss', budget('main', 3000, 1000), 0],
  ['a pause loses only its ordinary spend', act('main', 'pause'), 1000],
])('at the end of Black Friday week, %s', (_, action, dailyLoss) => {
  const lifts = Array.from({ length: DAYS }, (_, ago) => (ago < 7 ? 2.5 : 1));
  const reports = unitReports('shop', 'main', (ago) => 1000 * lifts[ago]);
  const history = buildMarket('default', reports, [action]);
  const [series] = buildSeries(history, LAST_DAY, 'advertiser', toFallSettings({ fallHorizonDays: 28 }));
  const loss = findActionLoss(series, market(10_000, lifts), 28)?.score.loss_at_risk ?? 0;
  expect(loss / 28).toBeCloseTo(dailyLoss, -2);
});

test('after a pause in the week of a peak, ordinary spend is a recovery', () => {
  const reports = unitReports('shop', 'main', (ago) => (ago < 7 ? 2000 : 1000));
  const history = buildMarket('default', reports, [act('main', 'pause')]);
  const [series] = buildSeries(history, LAST_DAY, 'advertiser', toFallSettings({ fallHorizonDays: 28 }));
  const { usualDailySpend } = findActionLoss(series, market(10_000), 28);
  expect(hasRecovered({ ...episode, usualDailySpend }, 110, [950, 950, 950])).toBe(true);
});
