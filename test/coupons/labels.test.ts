import { expect, test } from 'vitest';
import { formatDay } from '../../lib/base/day.ts';
import { defaultSettings } from '../../lib/churn/model/settings.ts';
import { untreatedWeight } from '../../lib/churn/windows/coupon-treatment.ts';
import { buildLabelledWindows } from '../../lib/churn/windows/windows.ts';
import { isHeldOut } from '../../lib/coupons/experiment.ts';
import { toMarket } from '../support/market.ts';

test('advertisers whom a coupon saved do not make the labels look safer', () => {
  // Half stop after day 9. They are chosen on day 12, and a coupon brings them all back.
  const shops = Array.from({ length: 3000 }, (_, row) => {
    const id = `a${row}`;
    return { id, stops: row % 2 === 0, treated: !isHeldOut('salt', id, 12) };
  });
  const reports = shops.flatMap(({ id, stops, treated }) =>
    (stops && !treated ? [0, 9] : [0, 9, 19]).map((day) => ({ date: formatDay(day), unit_id: id, cost: 20 })),
  );
  const market = toMarket({ reports });
  const churnRate = () => {
    const windows = buildLabelledWindows([market], defaultSettings(), 9, 19);
    return windows.filter(({ positive }) => positive).length / windows.length;
  };
  expect(churnRate()).toBeLessThan(0.07);
  shops.forEach(({ stops, treated }, row) => {
    if (stops) market.advertisers[row].coupons = [{ day: 12, treated }];
  });
  expect(Math.abs(churnRate() - 0.5)).toBeLessThan(0.04);
});

test('a coupon touches the labels from the day after it, for four weeks', () => {
  const weights = (treated: boolean) =>
    [90, 91, 100, 101, 127, 128].map((asOf) => untreatedWeight([{ day: 100, treated }], asOf, asOf + 10));
  expect(weights(true)).toEqual([1, 0, 0, 0, 0, 1]);
  expect(weights(false)).toEqual([1, 10, 10, 1, 1, 1]);
});
