import { expect, test } from 'vitest';
import { mapMetrics } from '../../../lib/auction/metrics.ts';
import { analyzeAbTest, breaksGuardrail } from '../../../lib/auction/rollout/ab-test.ts';
import { mean } from '../../../lib/base/numbers.ts';
import { seededRandom } from '../../../lib/base/random.ts';

test('with no true difference, the A/B interval covers 1 in about 95% of runs and the guardrail holds', () => {
  const random = seededRandom(1);
  const arm = (mechanism: string, auctions: number) => {
    const revenues = Array.from({ length: auctions }, () => (random() < 0.1 ? 2 * random() : 0));
    const average = mean(revenues);
    const variance = mean(revenues.map((revenue) => (revenue - average) ** 2));
    return {
      mechanism,
      auctions,
      explored: 0,
      means: mapMetrics(() => average),
      variances: mapMetrics(() => variance),
    };
  };
  const runs = Array.from({ length: 400 }, () => analyzeAbTest([arm('learned', 2000), arm('gsp', 4000)]));
  expect(mean(runs.map(({ ratios: { rpm } }) => Number(rpm.low < 1 && 1 < rpm.high)))).toBeCloseTo(0.95, 1);
  expect(runs.filter((run) => breaksGuardrail(run, 0.05))).toEqual([]);
});
