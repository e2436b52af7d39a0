import { describe, expect, it } from 'vitest';
import { formatDay, parseDay } from '../../../lib/base/day.ts';
import { defaultSettings } from '../../../lib/churn/model/settings.ts';
import { buildLabelledWindows, buildWindows, labelWindow } from '../../../lib/churn/windows/windows.ts';
import { toMarket } from '../../support/market.ts';

const START = parseDay('2026-03-02');
const settings = defaultSettings();

const unit = (unit_id, costs, more = {}) =>
  costs.flatMap((cost, day) => (cost ? { date: formatDay(START + day), unit_id, cost, ...more } : []));
const days = (count, cost) => new Array(count).fill(cost);
/** With a unit that spends on each of 30 days, so that they are all closed. */
const market = (...units) => toMarket({ reports: [...units.flat(), ...unit('steady', days(30, 5))] });
const windowOf = (from, day, id = 'u', own = settings) =>
  buildWindows(from, START + day, own).find(({ unitId }) => unitId === id);
const outcome = (from, own = settings) => labelWindow(windowOf(from, 9, 'u', own), own, START + 29);

describe('who is scored', () => {
  it('needs more than epsilon, counted in exact money', () => {
    // As binary fractions these add up to 10.000000000000002.
    const costs = [4.4, 2.2, 2.2, 1.1, 0.1].reverse();
    expect(windowOf(market(unit('u', costs)), 9)).toBeUndefined();
    expect(windowOf(market(unit('u', [...costs, 0.01])), 9)).toMatchObject({
      cost: 10.01,
      idleDays: 4,
      stillSpending: false,
    });
  });

  it('is still spending over a day on which the market always rests, but not over its first day off', () => {
    const week = [9, 9, 9, 9, 9, 9, 0];
    const resting = toMarket({ reports: unit('u', [...week, ...week, ...week, 9]) });
    expect(windowOf(resting, 20)).toMatchObject({ idleDays: 1, stillSpending: true });
    expect(windowOf(resting, 6)).toMatchObject({ idleDays: 1, stillSpending: false });
  });

  it('passes over a hole, and takes no label from one', () => {
    const holed = market(unit('u', [...days(10, 2), 0, 0, 0, 2]));
    holed.calendar.closed.fill(0, 10, 13);
    expect(windowOf(holed, 11)).toBeUndefined();
    expect(windowOf(holed, 13)).toMatchObject({ cost: 20, stillSpending: true });
    expect(Math.min(...buildLabelledWindows([holed], settings, 0, START + 29).map(({ asOf }) => asOf))).toBe(
      START + 13,
    );
  });

  it('sees a restatement only from the day on which it came', () => {
    const restated = market(
      unit('u', days(12, 2)),
      unit('u', [0, 0, 7], { reported_at: `${formatDay(START + 10)}T12:00:00Z` }),
    );
    expect([windowOf(restated, 9).cost, windowOf(restated, 10).cost]).toEqual([20, 25]);
  });

  it("adds up an advertiser's units", () => {
    const pair = market(
      unit('x', days(10, 0.6), { advertiser_id: 'a' }),
      unit('y', days(10, 0.6), { advertiser_id: 'a' }),
    );
    expect(windowOf(pair, 9, 'x')).toBeUndefined();
    expect(windowOf(pair, 9, 'a', defaultSettings('advertiser'))).toMatchObject({ cost: 12 });
  });
});

describe('what became of them', () => {
  it('is churn at epsilon or less over the horizon, and lost spend counts a partial fall', () => {
    expect(outcome(market(unit('u', [...days(10, 8), ...days(10, 1), 99])))).toMatchObject({
      positive: true,
      lostSpend: 70,
    });
    expect(outcome(market(unit('u', [...days(10, 8), ...days(10, 2)])))).toMatchObject({
      positive: false,
      lostSpend: 60,
    });
    expect(outcome(market(unit('u', [...days(10, 8), ...days(10, 9)])))).toMatchObject({
      positive: false,
      lostSpend: 0,
    });
  });

  it('is unknown until the horizon is over', () => {
    expect(labelWindow(windowOf(market(unit('u', days(10, 8))), 9), settings, START + 18)).toBeUndefined();
  });

  it('is no churn when the end was planned, before the window closed or after', () => {
    const end_date = formatDay(START + 10);
    const planned = market(unit('u', days(10, 8), { end_date }));
    expect(windowOf(planned, 9).hasPlannedEnd).toBe(true);
    expect(outcome(planned)).toBeUndefined();
    const plannedLate = market(unit('u', days(10, 8)), unit('u', [...days(10, 0), 8], { end_date }));
    expect(windowOf(plannedLate, 9).hasPlannedEnd).toBe(false);
    expect(outcome(plannedLate)).toBeUndefined();
  });

  it.each([
    ['spends on, with its end a week away', 10, 16, true],
    ['stopped two days before its end', 7, 8, true],
    ['went dark, with its end a week away', 7, 16, false],
    ['went dark six days before an end that is now past', 3, 8, false],
  ])('says whether a unit that %s is ending as planned', (_, spendingDays, end, expected) => {
    const ending = unit('u', days(spendingDays, 8), { end_date: formatDay(START + end) });
    expect(windowOf(market(ending), 9).hasPlannedEnd).toBe(expected);
  });

  it('forgets an end that was taken off', () => {
    const planned = unit('u', days(9, 8), { end_date: formatDay(START + 10) });
    const reopened = market(planned, unit('u', [...days(9, 0), 8], { end_date: '' }));
    expect(windowOf(reopened, 9).hasPlannedEnd).toBe(false);
    expect(outcome(reopened).positive).toBe(true);
  });

  it('forgets an end that the unit has spent past', () => {
    const extended = market(unit('u', [8, 8], { end_date: formatDay(START + 1) }), unit('u', [0, 0, ...days(8, 8)]));
    expect(outcome(extended).positive).toBe(true);
  });

  it('compares the next seven days with the last seven, for spend and for take rate', () => {
    const rising = market(
      unit('u', days(10, 8), { gmv: 100 }),
      unit('u', [...days(10, 0), ...days(7, 9)], { gmv: 200 }),
    );
    expect(outcome(rising, defaultSettings('unit', 'spend-up')).positive).toBe(true);
    expect(outcome(rising, defaultSettings('unit', 'take-rate-up')).positive).toBe(false);
  });
});
