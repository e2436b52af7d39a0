import { range } from 'es-toolkit';
import { describe, expect, test } from 'vitest';
import { formatDay, NEVER, parseDay } from '../../../lib/base/day.ts';
import { seededRandom } from '../../../lib/base/random.ts';
import { backtestCalls } from '../../../lib/calls/backtest/backtest.ts';
import { labelSeries } from '../../../lib/calls/model/label.ts';
import { summarizeMarket } from '../../../lib/calls/model/market.ts';
import { createScorer, scoreCalls } from '../../../lib/calls/model/score.ts';
import { buildSeries } from '../../../lib/calls/model/series.ts';
import { toFallSettings } from '../../../lib/calls/model/settings.ts';
import { listTrainableSettings } from '../../../lib/calls/model/tiers.ts';
import { judgeChallenger, trainCallModel } from '../../../lib/calls/model/train.ts';
import { findDropPattern } from '../../../lib/calls/reasons/drop-patterns.ts';
import { toMarket } from '../../support/market.ts';

const SETTINGS = toFallSettings({ fallHorizonDays: 28 });
const TODAY = parseDay('2026-06-15');

/** A unit's reports from 119 days before today to 28 after. `spend` is given the day, counted from today. */
function unit(id: string, spend: (day: number) => number, fields = (_day: number) => ({})) {
  return range(-119, 29)
    .map((day) => ({
      date: formatDay(TODAY + day),
      unit_id: id,
      advertiser_id: id.split('/')[0],
      cost: spend(day),
      ...fields(day),
    }))
    .filter(({ cost }) => cost > 0);
}
const crowd = (count: number, spend = (_day: number) => 500) =>
  range(count).flatMap((index) => unit(`c${index}`, spend));
const steps = (before: number, after: number) => (day: number) => (day <= 0 ? before : after);
const endsOn = (end: number) => () => ({ end_date: formatDay(TODAY + end) });

function label(reports, change = (_market) => {}, settings = SETTINGS) {
  const market = toMarket({ reports });
  change(market);
  const everyone = buildSeries(market, TODAY, 'advertiser', settings);
  const outcomes = labelSeries(everyone, market.calendar, settings, TODAY + 28);
  return Object.fromEntries(everyone.map(({ id }, row) => [id, outcomes[row]]));
}

describe('the label', () => {
  test('a fall is less than two thirds of the last 28 days, and loses the whole shortfall', () => {
    const reports = [...crowd(20), ...unit('a', steps(100, 60)), ...unit('b', steps(100, 70))];
    const { a, b } = label(reports);
    expect(a).toMatchObject({ fell: true, lostMoney: expect.closeTo(28 * 40) });
    expect(b).toMatchObject({ fell: false, lostMoney: 0 });
    expect(label(reports, undefined, { ...SETTINGS, fallShare: 0.25 }).b.fell).toBe(true);
  });

  test("it allows for the market's move, down to a quarter, unless there are under ten spenders", () => {
    const halved = unit('a', steps(100, 50));
    expect(label([...crowd(20, steps(500, 250)), ...halved]).a.fell).toBe(false);
    expect(label([...crowd(8, steps(500, 250)), ...halved]).a.fell).toBe(true);
    expect(label([...crowd(20, steps(500, 5)), ...unit('a', steps(100, 5))]).a.lostMoney).toBeCloseTo(28 * 20);
  });

  test('a unit leaves the baseline at its planned end, but not before', () => {
    const planned = unit('a', (day) => (day <= 10 ? 100 : 0), endsOn(10));
    const { a, b } = label([...crowd(20), ...planned, ...unit('b', steps(100, 0), endsOn(10))]);
    expect(a.fell).toBe(false);
    expect(b.lostMoney).toBeCloseTo(1000);
  });

  test('held days and coupons give no label, and an outage is not a loss', () => {
    const gap = (day: number) => (day > 0 && day <= 5 ? 0 : 100);
    const reports = [...crowd(20, gap), ...['held', 'paid', 'control'].flatMap((id) => unit(id, gap))];
    const { held, paid, control } = label(reports, ({ calendar, advertisers }) => {
      calendar.closed.fill(0, 120, 125);
      advertisers.at(-3).holds = [{ first: TODAY + 20, last: TODAY + 22, stoppedOn: NEVER }];
      advertisers.at(-2).coupons = [{ day: TODAY, treated: true }];
      advertisers.at(-1).coupons = [{ day: TODAY, treated: false }];
    });
    expect([held, paid]).toEqual([undefined, undefined]);
    expect(control).toMatchObject({ shortfall: expect.closeTo(0), weight: 10 });
  });
});

test('the horizon is the longest that the history allows', () => {
  const horizons = [39, 40, 67, 68].map((days) => listTrainableSettings(SETTINGS, days)[0]?.horizon);
  expect(horizons).toEqual([undefined, 14, 14, 28]);
});

test('the gate refuses a model that is worse than the rule or the champion', () => {
  const challenger = { auc: 0.75, brier: 0.15 };
  expect(judgeChallenger(challenger, 0.7).passed).toBe(true);
  expect(judgeChallenger(challenger, 0.8).reason).toContain('worse than the biggest drop');
  expect(judgeChallenger(challenger, 0.7, { auc: 0.8, brier: 0.15 }).reason).toContain('worse than the champion');
  expect(judgeChallenger(challenger, 0.7, { auc: 0.75, brier: 0.1 }).passed).toBe(false);
  expect(judgeChallenger({ auc: 0.5, brier: 0.25 }, 0.4).passed).toBe(false);
});

/** Noisy advertisers, of whom half leave on some day. Each of those has a ticket open for its last ten days. */
const noisyCrowd = range(80).flatMap((index) => {
  const random = seededRandom(index);
  const size = 100 + 800 * random();
  const leavesOn = index % 2 ? Math.floor(-100 + 120 * random()) : Infinity;
  return unit(
    `n${index}`,
    (day) => (day < leavesOn ? size * (0.7 + 0.6 * random()) : 0),
    (day) => ({ signals: { open_tickets: Number(day >= leavesOn - 10) } }),
  );
});
const history = { ...toMarket({ reports: noisyCrowd }), level: 'advertiser' as const };
const { model, verdict } = await trainCallModel([history], SETTINGS, TODAY);

function forecast(reports, scorer, level = 'advertiser') {
  const everyone = buildSeries(toMarket({ reports }), TODAY, level, SETTINGS);
  const forecasts = scoreCalls(scorer, everyone, summarizeMarket(everyone, SETTINGS));
  return Object.fromEntries(everyone.map(({ id }, row) => [id, forecasts[row]]));
}

describe.each([
  ['the rule', createScorer(SETTINGS)],
  ['a model', createScorer(SETTINGS, model)],
])('by %s', (_name, scorer) => {
  const stops = (day: number) => (day <= -5 ? 1000 : 0);
  const swap = [...unit('swap/old', stops), ...unit('swap/new', (day) => 1000 - stops(day))];
  const forecasts = forecast(
    [
      ...noisyCrowd,
      ...swap,
      ...unit('whale', () => 50_000),
      ...unit('ended', stops, endsOn(-5)),
      ...unit('dark', stops, endsOn(20)),
      ...unit('bleeding', (day) => Math.min(1000, Math.max(300, 300 - 16 * day))),
    ],
    scorer,
  );

  test.each(['whale', 'swap', 'ended'])('%s is not worth a call', (id) => expect(forecasts[id].worth_call).toBe(false));
  test.each(['dark', 'bleeding'])('%s is worth a call', (id) => expect(forecasts[id].worth_call).toBe(true));

  test('the order follows the loss, and no loss is more than the baseline, even in a boom', () => {
    const boom = (day: number) => (day > -7 ? 1500 : 500);
    const small = unit('small', (day) => stops(day) / 2);
    const dark = unit('dark', (day) => (day < -5 ? 1000 : 0));
    const scores = forecast([...crowd(30, boom), ...small, ...dark], scorer);
    expect(scores.dark.priority).toBeGreaterThan(scores.small.priority);
    expect(scores.dark.loss_at_risk).toBeLessThanOrEqual(22 * 1000);
  });

  test('nobody is worth a call in the week after a peak that all shared', () => {
    const peak = (day: number) => (day > -14 && day <= -7 ? 2000 : 500);
    expect(Object.values(forecast(crowd(30, peak), scorer)).filter(({ worth_call }) => worth_call)).toEqual([]);
  });

  test('in one account, a twin excuses only one of two campaigns that stopped', () => {
    const units = forecast([...swap, ...unit('swap/other', stops)], scorer, 'unit');
    expect([units['swap/old'].worth_call, units['swap/other'].worth_call]).toEqual([false, true]);
  });
});

function judge(pattern, reports, actions = []) {
  const everyone = buildSeries(toMarket({ reports, actions }), TODAY, 'advertiser', SETTINGS);
  const market = summarizeMarket(everyone, SETTINGS);
  return everyone.filter((series) => findDropPattern(series, market, SETTINGS) === pattern).map(({ id }) => id);
}

test('failing to rise with the market is not a bleed', () => {
  const rising = crowd(30, (day) => 500 * 1.03 ** Math.max(0, day + 42));
  const falling = unit('falling', (day) => 300 - 16 * Math.min(0, day));
  expect(judge('bleeding', [...rising, ...unit('flat', () => 1000), ...falling])).toEqual(['falling']);
});

test('a bleed is seen through a peak, even if it joined in by more than the market did', () => {
  const lift = (day: number, factor: number) => (day > -14 && day <= -7 ? factor : 1);
  const bleeding = unit('bleeding', (day) => Math.min(1000, 300 - 16 * Math.min(0, day)) * lift(day, 2.4));
  const steady = unit('steady', (day) => 1000 * lift(day, 2.4));
  expect(judge('bleeding', [...crowd(30, (day) => 500 * lift(day, 1.6)), ...bleeding, ...steady])).toEqual([
    'bleeding',
  ]);
});

test('a bleed through a peak is seen with only 25 days of history', () => {
  const lift = (day: number) => (day > -14 && day <= -6 ? 2.4 : 1);
  const reports = [
    ...crowd(30, (day) => 500 * lift(day)),
    ...unit('bleeding', (day) => (300 - 29 * day) * lift(day)),
    ...unit('abstaining', () => 1000),
  ].filter(({ date }) => date > formatDay(TODAY - 25) && date <= formatDay(TODAY));
  expect(judge('bleeding', reports)).toEqual(['bleeding']);
});

test('neither noise nor a single step down is a bleed', () => {
  const random = seededRandom(1);
  const noisy = crowd(100, () => 500 * (0.4 + 1.2 * random()));
  const stepped = [7, 10, 14, 21].flatMap((days) => unit(`s${days}`, (day) => (day > -days ? 400 : 1000)));
  expect(judge('bleeding', [...noisy, ...stepped])).toEqual([]);
});

test('a drop of a few days is worth a call if a signal explains it, whatever its risk', () => {
  const { calibration } = model;
  const calm = { ...model, calibration: { ...calibration, risk: { slope: 0.1, offset: -1.5 } } };
  const halved = (day: number) => (day > -4 ? 500 : 1000);
  const reports = [
    ...noisyCrowd,
    ...unit('short', halved, (day) => ({ signals: { stock_days: day > -4 ? 0 : 30 } })),
    ...unit('unexplained', halved),
  ];
  const { short, unexplained } = forecast(reports, createScorer(SETTINGS, calm));
  expect(short.fall_risk).toBeLessThan(0.25);
  expect([short.worth_call, unexplained.worth_call]).toEqual([true, false]);
});

test('a model that has never seen a peak gives a whale the same risk in the week after one', () => {
  const riskAfter = (lift: number) => {
    const peak = (day: number) => (day > -12 && day <= -4 ? lift : 1);
    const reports = [...noisyCrowd, ...unit('whale', () => 50_000)].map((report) => ({
      ...report,
      cost: report.cost * peak(parseDay(report.date) - TODAY),
    }));
    return forecast(reports, createScorer(SETTINGS, model)).whale.fall_risk;
  };
  expect(Math.abs(riskAfter(2.5) - riskAfter(1))).toBeLessThan(0.03);
});

test('one dark day is a stop only after a pause', () => {
  const dark = ['paused', 'quiet'].flatMap((id) => unit(id, (day) => (day < 0 ? 500 : 0)));
  const pause = { time: `${formatDay(TODAY - 1)}T23:00:00Z`, unit_id: 'paused', target: 'unit', action: 'pause' };
  expect(judge('first-stop', [...crowd(20), ...dark], [pause])).toEqual(['paused']);
});

test('a model learns from a signal before any spend is lost', () => {
  const withTickets = (id: string, count: number) =>
    unit(
      id,
      () => 500,
      (day) => ({ signals: { open_tickets: day > -5 ? count : 0 } }),
    );
  const reports = [...noisyCrowd, ...withTickets('calm', 0), ...withTickets('angry', 1)];
  const { calm, angry } = forecast(reports, createScorer(SETTINGS, model));
  expect(verdict.passed).toBe(true);
  expect(angry.fall_risk).toBeGreaterThan(2 * calm.fall_risk);
});

test('where there is nothing to learn but the drop itself, a model leans on the rule and passes the gate', async () => {
  const reports = range(40).flatMap((index) => {
    const random = seededRandom(index);
    const size = 100 * 30 ** random();
    const leavesOn = index < 11 ? -62 + 48 * random() : Infinity;
    return unit(`n${index}`, (day) => size * (0.7 + 0.6 * random()) * Math.min(1, (leavesOn - day) / 6));
  });
  const known = toMarket({ reports: reports.filter(({ date }) => date > formatDay(TODAY - 84)) });
  const trained = await trainCallModel([{ ...known, level: 'advertiser' }], SETTINGS, TODAY);
  expect(trained.model.networkShare).toBeLessThan(1);
  expect(trained.verdict.passed).toBe(true);
});

test('training reads nothing from after its last day', async () => {
  const known = toMarket({ reports: noisyCrowd.filter(({ date }) => date <= formatDay(TODAY)) });
  expect((await trainCallModel([{ ...known, level: 'advertiser' }], SETTINGS, TODAY)).model).toEqual(model);
});

test('a backtest shows the list beside simple orders, and needs days on both sides of its cut-off', async () => {
  const { all, still_spending, weeks } = await backtestCalls([history], SETTINGS, TODAY + 28, TODAY - 21);
  expect([weeks, all.list.calls]).toEqual([4, 20]);
  expect(all.list.right_calls).toBeGreaterThan(all.biggest_spenders.right_calls);
  expect(still_spending.list.days_of_warning).toBeGreaterThan(all.list.days_of_warning);
  expect(await backtestCalls([history], SETTINGS, TODAY + 28, TODAY + 20)).toBeNull();
});
