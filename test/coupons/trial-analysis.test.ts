import { existsSync, readFileSync } from 'node:fs';
import { parse } from 'csv-parse/sync';
import { randomNormal } from 'd3-random';
import { describe, expect, test } from 'vitest';
import { packageFile } from '../../lib/base/package.ts';
import { seededRandom, shuffle } from '../../lib/base/random.ts';
import { estimateEffect } from '../../lib/base/statistics/treatment-effect.ts';
import { chooseTargeting, computeQiniCurves, estimateEffects, type Trial } from '../../lib/coupons/trial-analysis.ts';
import { computeQiniCurve, fitUplift } from '../../lib/coupons/uplift.ts';

/** Long-tailed spend, a tenth held out. A coupon adds `lift` of their usual spend to toy shops, and nothing to others. */
function trials(count: number, seed: number, lift = 0, price = 0): Trial[] {
  const random = seededRandom(seed);
  const normal = randomNormal.source(random)();
  return Array.from({ length: count }, (_, row) => {
    const daily = 50 * Math.exp(normal());
    const risk = 0.1 + 0.4 * random();
    const toys = random() < 0.4;
    const treated = random() > 0.1;
    const retained = random() > risk;
    const share = (retained ? Math.exp(0.3 * normal()) : 0.3 * random()) + (treated && toys ? lift : 0);
    return {
      advertiser_id: `a${row}`,
      daily_spend: daily,
      spend_at_risk: 10 * daily * risk,
      expected_spend: 28 * daily * (1 - risk),
      features: { risk, size: Math.log(daily), [toys ? 'category:toys' : 'category:home']: 1 },
      offer: daily,
      treated,
      spend: 28 * daily * share,
      retained,
      cost: treated ? price * daily : 0,
    };
  });
}

test.each([400, 1000])('with no true effect, at least 95 in 100 intervals on %i coupons cover zero', (count) => {
  const runs = Array.from({ length: 600 }, (_, seed) => estimateEffects(trials(count, seed))).filter(
    (run) => run.spend,
  );
  for (const name of ['retention', 'net_spend'] as const) {
    const covered = runs.filter((run) => run[name] && run[name].low <= 0 && run[name].high >= 0).length / runs.length;
    expect(covered).toBeGreaterThan(0.95);
  }
});

test('with no true effect, looking after every 250 coupons rarely ends in a verdict', () => {
  const isMisled = (seed: number) => {
    const all = trials(4000, seed);
    const verdicts = Array.from({ length: 16 }, (_, look) => estimateEffects(all.slice(0, 250 * (look + 1))).verdict);
    return verdicts.includes('pays') || verdicts.includes('loses');
  };
  expect(Array.from({ length: 40 }, (_, seed) => seed).filter(isMisled).length).toBeLessThanOrEqual(2);
});

test('one giant in a small holdout does not prove harm', () => {
  const random = seededRandom(1);
  const others = Array.from({ length: 330 }, (_, row) => ({ treated: row >= 30, outcome: random() }));
  const { low, high } = estimateEffect([...others, { treated: false, outcome: 1000 }]);
  expect([low < 0, high > 0]).toEqual([true, true]);
});

test('the verdict counts what the coupons cost, and waits for enough of them', () => {
  expect(estimateEffects([])).toMatchObject({ verdict: 'too-early', net_spend: null });
  expect(estimateEffects(trials(150, 1, 0.5, 1)).verdict).toBe('too-early');
  expect(estimateEffects(trials(5000, 1, 0.5, 1)).verdict).toBe('pays');
  const dear = estimateEffects(trials(5000, 1, 0.5, 12));
  expect(dear.verdict).toBe('loses');
  // 28 days of a mean of 50 * e^0.5, of which 4 in 10 gain half.
  const truth = 28 * 50 * Math.exp(0.5) * 0.4 * 0.5;
  expect(dear.spend?.low).toBeLessThan(truth);
  expect(dear.spend?.high).toBeGreaterThan(truth);
});

test('targeting turns from risk to uplift once the experiment shows who responds', () => {
  const past = trials(20_000, 2, 0.5, 1);
  expect(chooseTargeting(past.slice(0, 4000)).name).toBe('risk');
  const curves = computeQiniCurves(past.slice(0, 4000));
  // The 4 in 10 that respond hold the whole gain, of 0.4 * 0.5.
  expect(curves?.uplift.gains[8]).toBeCloseTo(0.2, 1);
  expect(curves?.risk.gains[8]).toBeCloseTo(0.08, 1);
  const targeting = chooseTargeting(past);
  expect(targeting.name).toBe('uplift');
  const [shop] = trials(1, 3);
  const liftOf = (category: string) =>
    targeting.expectedSaving({ ...shop, features: { risk: 0.3, size: 4, [category]: 1 } }) / (28 * shop.daily_spend);
  expect(Math.abs(liftOf('category:toys') - 0.5)).toBeLessThan(0.1);
  expect(Math.abs(liftOf('category:home'))).toBeLessThan(0.1);
});

const HILLSTROM = packageFile('../shared/data/other/hillstrom.csv');

describe.skipIf(!existsSync(HILLSTROM))("Hillstrom's e-mail experiment", () => {
  let rows: Record<string, string>[];
  function experiment(mail: string) {
    rows ??= parse(readFileSync(HILLSTROM), { columns: true });
    return rows
      .filter(({ segment }) => segment === mail || segment === 'No E-Mail')
      .map(({ segment, visit, recency, history, mens, womens, newbie, zip_code, channel }) => ({
        treated: segment === mail,
        outcome: +visit,
        features: {
          ...{ recency: +recency, history: Math.log(+history), mens: +mens, womens: +womens, newbie: +newbie },
          ...{ [zip_code]: 1, [channel]: 1 },
        },
      }));
  }

  test.each([
    ['Mens E-Mail', 0.183],
    ['Womens E-Mail', 0.151],
  ])('%s raises the visit rate by the known amount', (mail, rate) => {
    const { value = NaN, low = NaN } = estimateEffect(experiment(mail)) ?? {};
    expect(Math.abs(value - (rate - 0.106))).toBeLessThan(0.001);
    // The textbook interval for two proportions, with about 21,330 customers in each arm.
    const textbook = 1.96 * Math.sqrt((rate * (1 - rate) + 0.106 * 0.894) / 21_330);
    // Holding at every look costs between 1.55 and twice that width.
    expect((value - low) / textbook).toBeGreaterThan(1.55);
    expect((value - low) / textbook).toBeLessThan(2);
  });

  test('on held-out customers, uplift beats every one of 20 random orders', () => {
    const random = seededRandom(1);
    const customers = shuffle(experiment('Womens E-Mail'), random);
    const held = customers.splice(customers.length / 2);
    const uplift = fitUplift(customers);
    const scores = held.map(({ features }) => uplift(features));
    const ours = computeQiniCurve(held, scores);
    for (let order = 0; order < 20; order++)
      expect(ours.area).toBeGreaterThan(computeQiniCurve(held, held.map(random)).area);
    expect(ours.gains[10]).toBeGreaterThan(1.3 * (ours.gains[20] / 2));
  });
});
