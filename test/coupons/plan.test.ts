import fc from 'fast-check';
import { expect, test } from 'vitest';
import { buildCandidate, type CouponCandidate, mayNeedCoupon } from '../../lib/coupons/candidates.ts';
import { isHeldOut } from '../../lib/coupons/experiment.ts';
import { planCoupons } from '../../lib/coupons/plan.ts';
import { RISK_TARGETING } from '../../lib/coupons/trial-analysis.ts';

const candidate = (advertiser_id: string, daily_spend: number, spend_at_risk: number): CouponCandidate => ({
  advertiser_id,
  daily_spend,
  spend_at_risk,
  loss_at_risk: spend_at_risk,
  expected_spend: 0,
  features: {},
});
const terms = { day: 20_000, budget: 100, cap: 50, salt: 'salt', lotteryShare: 0 };
const range = (length: number) => [...Array(length).keys()];

test("an advertiser's units add up, and those already quiet are not counted as at risk", () => {
  const unit = { advertiser_id: 'a', still_spending: true, category: 'toys', intent: { roi: 1 } };
  const units = [
    { ...unit, window_cost: 300, spend_at_risk: 60 },
    { ...unit, window_cost: 100, spend_at_risk: 100, still_spending: false, category: 'home', intent: { roi: -1 } },
  ];
  expect(buildCandidate(units, { window: 10, horizon: 10 }, { daily_spend: 35, loss_at_risk: 500 })).toMatchObject({
    daily_spend: 35,
    spend_at_risk: 60,
    expected_spend: expect.closeTo(24 * 28),
    features: { 'category:toys': 0.75, 'category:home': 0.25, 'intent:roi': 0.5 },
  });
});

test('the budget goes to those who save the most for their price, and never to more than is at risk', () => {
  const candidates = [
    candidate('giant', 1000, 600),
    candidate('leaving', 41.7, 300),
    candidate('wobbling', 30, 90),
    candidate('small', 8, 16),
    candidate('safe', 1, 0.5),
  ];
  const plan = planCoupons(candidates, RISK_TARGETING, terms);
  expect(plan.map(({ advertiser_id, offer, treated }) => [advertiser_id, offer, treated])).toEqual([
    ['giant', 50, true],
    ['leaving', 42, true],
    ['small', 8, true],
  ]);
});

test('no plan passes its budget or its cap, or names an advertiser twice', () => {
  const money = fc.integer({ min: 0, max: 500_000 }).map((tenths) => tenths / 1000);
  fc.assert(
    fc.property(fc.array(fc.tuple(money, money), { size: 'medium' }), money, money, (rows, budget, cap) => {
      const candidates = rows.map(([spend, atRisk], row) => candidate(`a${row}`, spend / 10, atRisk));
      const plan = planCoupons(candidates, RISK_TARGETING, { day: 1, budget, cap, salt: 's' });
      const cents = plan.reduce((sum, { treated, offer }) => sum + (treated ? Math.round(100 * offer) : 0), 0);
      expect(cents / 100).toBeLessThanOrEqual(budget);
      expect(plan.every(({ offer }) => offer > 0 && offer <= cap)).toBe(true);
      expect(new Set(plan.map(({ advertiser_id }) => advertiser_id)).size).toBe(plan.length);
    }),
    { seed: 1 },
  );
});

test('a tenth is held out and costs nothing, and another salt or day draws another tenth', () => {
  const candidates = range(6000).map((row) => candidate(`a${row}`, 1, 5));
  const plan = planCoupons(candidates, RISK_TARGETING, { ...terms, budget: 4500 });
  const held = plan.filter(({ treated }) => !treated).map(({ advertiser_id }) => advertiser_id);
  expect(plan.length - held.length).toBe(4500);
  expect(Math.abs(held.length / plan.length - 0.1)).toBeLessThan(0.015);
  expect(held.filter((id) => isHeldOut('salt', id, terms.day))).toEqual(held);
  expect(held.filter((id) => isHeldOut('pepper', id, terms.day)).length).toBeLessThan(held.length / 5);
  expect(held.filter((id) => isHeldOut('salt', id, terms.day + 31)).length).toBeLessThan(held.length / 5);
});

test('when no coupon is expected to pay, only a small lottery goes on', () => {
  const candidates = range(1000).map((row) => candidate(`a${row}`, 1, 5));
  const plan = planCoupons(
    candidates,
    { name: 'uplift', expectedSaving: () => 0.5 },
    { day: 1, budget: 1e6, cap: 9, salt: '' },
  );
  expect(plan.map(({ chosen_by }) => chosen_by)).toEqual(Array(10).fill('chance'));
});

test.each([
  ['stock_days', 30, 0, false],
  ['stock_days', 30, 60, true],
  ['impression_share', 0.6, 0.1, true],
])('a coupon is withheld only if stock has run out: %s from %d to %d', (signal, usual, recent, expected) => {
  expect(mayNeedCoupon({ reasons: [{ kind: 'signal', signal, isFlag: false, usual, recent }] })).toBe(expected);
});
