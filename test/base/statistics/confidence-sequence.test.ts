import { expect, test } from 'vitest';
import { seededRandom } from '../../../lib/base/random.ts';
import { alwaysValidInterval } from '../../../lib/base/statistics/confidence-sequence.ts';
import { normalInterval } from '../../../lib/base/statistics/intervals.ts';

/** The share of 400 runs of coin flips in which some look, of one after each flip, excludes the true rate. */
function measureMissRate(interval) {
  const random = seededRandom(1);
  function everMisses() {
    let heads = 0;
    for (let samples = 1; samples <= 3000; samples++) {
      heads += Number(random() < 0.3);
      const rate = heads / samples;
      const { low, high } = interval(rate, Math.sqrt((rate * (1 - rate)) / samples), { samples, plannedSamples: 500 });
      if (samples >= 100 && (low > 0.3 || high < 0.3)) return true;
    }
    return false;
  }
  return Array.from({ length: 400 }, everMisses).filter(Boolean).length / 400;
}

test('it holds the truth at every look, where the normal interval does not', () => {
  expect(measureMissRate(alwaysValidInterval)).toBeLessThan(0.05);
  expect(measureMissRate(normalInterval)).toBeGreaterThan(0.25);
});

test('it is about 1.55 times as wide as the normal interval at the planned size, and under twice far from it', () => {
  const widening = (samples) => alwaysValidInterval(0, 1, { samples, plannedSamples: 1000 }).high / 1.96;
  expect(widening(1000)).toBeCloseTo(1.55, 2);
  expect(Math.max(widening(100), widening(100_000))).toBeLessThan(2);
});
