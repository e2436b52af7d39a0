import { expect, test } from 'vitest';
import { mapMetrics } from '../../../lib/auction/metrics.ts';
import { analyzeAbTest } from '../../../lib/auction/rollout/ab-test.ts';
import { expectRatios, findBreach } from '../../../lib/auction/rollout/guardrail.ts';
import { mean } from '../../../lib/base/numbers.ts';
import { seededRandom } from '../../../lib/base/random.ts';

const group = (isChampion, auctions, average, variance, market = '') => ({
  isChampion,
  market,
  auctions,
  explored: 0,
  means: mapMetrics(() => average),
  variances: mapMetrics(() => variance),
});
const covers = ({ low, high }, truth) => low < truth && truth < high;

test('with no true difference, the interval holds at all of 40 looks in 95% of runs, and the guardrail never trips', () => {
  const random = seededRandom(1);
  function run() {
    const arms = [true, false].map((isChampion) => ({ isChampion, count: 0, sum: 0, squares: 0 }));
    function grow(arm) {
      for (const end = arm.count + 600; arm.count < end; arm.count++) {
        const revenue = random() < 0.1 ? 2 * random() : 0;
        arm.sum += revenue;
        arm.squares += revenue ** 2;
      }
      return group(
        arm.isChampion,
        arm.count,
        arm.sum / arm.count,
        arm.squares / arm.count - (arm.sum / arm.count) ** 2,
      );
    }
    return Array.from({ length: 40 }, () => ({ groups: arms.map(grow) }));
  }
  const runs = Array.from({ length: 100 }, run);
  const holds = (looks) => looks.every((data) => covers(analyzeAbTest(data).ratios.rpm, 1));
  expect(runs.filter(holds).length).toBeGreaterThanOrEqual(95);
  expect(runs.flat().filter((data) => findBreach(data, { rpm: 1 }, 0.05))).toEqual([]);
});

test("a split by market counts markets and not requests, and the markets' past narrows its interval", () => {
  const random = seededRandom(2);
  function run(count = 16) {
    const levels = Array.from({ length: count }, () => 0.05 + 0.1 * random());
    const during = (level, at) => level * (at % 2 ? 1.1 : 1) * (0.95 + 0.1 * random());
    return {
      groups: levels.map((level, at) => group(at % 2 === 1, 1e6, during(level, at), 0.1, `m${at}`)),
      marketsBefore: levels.map((level, at) => group(false, 1e6, level, 0.1, `m${at}`)),
    };
  }
  const runs = Array.from({ length: 200 }, () => run());
  const [adjusted, plain] = [runs, runs.map((data) => ({ ...data, marketsBefore: [] }))].map((all) =>
    all.map((data) => analyzeAbTest(data).ratios.rpm),
  );
  for (const all of [adjusted, plain]) expect(all.filter((ratio) => covers(ratio, 1.1)).length).toBeGreaterThan(190);
  const width = (all) => mean(all.map(({ low, high }) => high - low));
  expect(width(adjusted)).toBeLessThan(width(plain) / 5);
  expect(analyzeAbTest(run(8))).toMatchObject({ markets: { learned: 4, gsp: 4 }, ratios: { rpm: null } });
});

const forecast = {
  protects: ['rpm', 'gpm'],
  challenger: { request_split: { small: { rpm: 0.8, gpm: 1.25 }, large: { rpm: 0.9, gpm: 1.25 } } },
};
const observe = (ratios) => {
  const champion = group(true, 1e6, 0.1, 0.1);
  for (const metric in ratios) champion.means[metric] *= ratios[metric];
  return { groups: [champion, group(false, 1e6, 0.1, 0.1)] };
};

test('the guardrail watches every protected metric, and no other', () => {
  const expected = expectRatios({ split: 'budget', share: 0.5 }, forecast, false);
  expect(findBreach(observe({ rpm: 1.1, gpm: 0.9 }), expected, 0.05)).toContain('Sales stood at -10.0% against GSP');
  expect(findBreach(observe({ ctr: 0.5, gpm: 0.96 }), expected, 0.05)).toBeUndefined();
  expect(expectRatios({ split: 'request', share: 0.5 }, {}, false)).toEqual({ rpm: 1 });
});

test('in a split by request, the guardrail compares with what the replay predicts for shared bidders', () => {
  const expected = expectRatios({ split: 'request', share: 0.5 }, forecast, false);
  expect(findBreach(observe({ rpm: 0.85, gpm: 1.25 }), expected, 0.05)).toBeUndefined();
  expect(findBreach(observe({ rpm: 0.85, gpm: 1.1 }), expected, 0.05)).toContain('the replay predicted +25.0%');
});

test('a predicted dip is allowed only while bidders settle', () => {
  expect(expectRatios({ split: 'budget', share: 0.5 }, forecast, true)).toEqual({ rpm: 0.8, gpm: 1 });
  expect(expectRatios({ split: 'budget', share: 0.5 }, forecast, false)).toEqual({ rpm: 1, gpm: 1 });
});
