import { expect, test } from 'vitest';
import { formatDay } from '../../lib/base/day.ts';
import { seededRandom } from '../../lib/base/random.ts';
import { untreatedWeight } from '../../lib/churn/windows/coupon-treatment.ts';
import { forecastVerdict, sumPlansByDay } from '../../lib/coupons/outlook.ts';
import { resolveProgramme, validateProgramme } from '../../lib/coupons/programme.ts';
import { computeQiniCurve } from '../../lib/coupons/uplift.ts';
import { estimateEffectOnTreated } from '../../lib/coupons/weighting.ts';

test('the settings are defaults, which stored terms overrule until they are null', () => {
  const settings = { couponBudget: 500, couponCap: 50 };
  expect(resolveProgramme(settings, {})).toMatchObject({ running: true, budget: 500, max_amount: 50 });
  expect(resolveProgramme(settings, { running: false, budget: 9, max_amount: null })).toMatchObject({
    running: false,
    budget: 9,
    max_amount: 50,
  });
  expect(resolveProgramme({}, { budget: 9 }).running).toBe(false);
});

test('terms under which no coupon could go out are refused, but a pause never is', () => {
  const check = (change) => () => validateProgramme(resolveProgramme({}, change), change);
  expect(check({ running: true })).toThrow('without a budget');
  expect(check({ budget: 100, min_amount: 21 })).toThrow('above the largest, 20');
  expect(check({ budget: 100, min_amount: 21, running: false })).not.toThrow();
});

/** A coupon adds 1. The second season has a far larger holdout, and everyone spends 10 more in it. */
function twoSeasons(seed: number) {
  const random = seededRandom(seed);
  return Array.from({ length: 4000 }, (_, row) => {
    const [propensity, level] = row < 2000 ? [0.9, 0] : [0.5, 10];
    const treated = random() < propensity;
    return { treated, propensity, outcome: level + Number(treated) + random() };
  });
}

test('a changed holdout share does not bias the effect or the Qini curve', () => {
  const runs = Array.from({ length: 40 }, (_, seed) => twoSeasons(seed));
  const average = (values: number[]) => values.reduce((sum, value) => sum + value) / values.length;
  const pooled = estimateEffectOnTreated(runs[0].map(({ treated, outcome }) => ({ treated, outcome })));
  expect(pooled.high).toBeLessThan(0);
  for (const estimates of [
    runs.map(estimateEffectOnTreated),
    runs.map((run) => computeQiniCurve(run, run.map(seededRandom(99))).intervals.at(-1)),
  ]) {
    expect(Math.abs(average(estimates.map(({ value }) => value)) - 1)).toBeLessThan(0.15);
    expect(estimates.filter(({ low, high }) => low < 1 && high > 1).length).toBeGreaterThanOrEqual(36);
  }
  expect(untreatedWeight([{ day: 100, treated: false, holdoutShare: 0.25 }], 95, 105)).toBe(4);
});

test("a day's budget is not the sum of its sources' parts", () => {
  const plan = { day: '2026-01-01', daily_budget: 500, treated: 9, holdout: 1 };
  const plans = [
    { ...plan, budget: 400, given: 395.2 },
    { ...plan, budget: 104.8, given: 100 },
  ];
  expect(sumPlansByDay(plans)).toEqual([{ day: '2026-01-01', budget: 500, given: 495.2, chosen: 20 }]);
});

test('an interval that is twice too wide needs four times the sample', () => {
  const days = Array.from({ length: 100 }, (_, ago) => ({ day: formatDay(20_000 - ago), chosen: 10 }));
  const forecast = (value: number, running = true) =>
    forecastVerdict({ verdict: 'unclear', treated: 450, holdout: 50, net_spend: { value, high: value + 10 } }, days, {
      running,
    });
  expect(forecast(5)).toEqual({ until: 'verdict', needed: 2000, days: 100 + 28 });
  expect(forecast(5, false).days).toBeNull();
  expect(forecast(0).needed).toBeNull();
});
