import fc from 'fast-check';
import { expect, test } from 'vitest';
import { seededRandom } from '../../../lib/base/random.ts';
import { auc } from '../../../lib/base/statistics/auc.ts';
import { bootstrapIntervals } from '../../../lib/base/statistics/bootstrap.ts';
import { calibrationError } from '../../../lib/base/statistics/calibration-error.ts';
import { cumulativeGain, lift } from '../../../lib/base/statistics/lift.ts';
import { precisionRecall } from '../../../lib/base/statistics/precision-recall.ts';

const rows = fc.array(fc.record({ score: fc.nat(4), label: fc.boolean(), weight: fc.nat(3) }), { maxLength: 30 });

test('AUC is the share of positive-negative pairs in the right order, with ties as half', () => {
  const property = fc.property(rows, (rows) => {
    const copies = rows.flatMap((row) => Array(row.weight).fill(row));
    const negatives = copies.filter((row) => !row.label);
    const pairs = copies
      .filter((row) => row.label)
      .flatMap((positive) => negatives.map((negative) => (Math.sign(positive.score - negative.score) + 1) / 2));
    const [scores, labels, weights] = ['score', 'label', 'weight'].map((key) => rows.map((row) => row[key]));
    expect(auc(scores, labels, weights)).toBe(pairs.reduce((a, b) => a + b, 0) / pairs.length);
  });
  fc.assert(property, { seed: 1 });
});

test('a tie at the edge of the top shares its value out evenly', () => {
  expect(cumulativeGain([9, 5, 5, 1], [10, 60, 0, 30], 0.5)).toBeCloseTo((10 + 30) / 100);
  expect(lift([1, 1, 1, 1], [1, 0, 0, 0])).toBeCloseTo(1);
});

test('precision, recall and calibration error match a hand calculation', () => {
  expect(precisionRecall([1, 1, 0, 0, 0], [1, 0, 1, 1, 0])).toEqual({ precision: 1 / 2, recall: 1 / 3 });
  expect(calibrationError([0.25, 0.25, 0.25, 0.25, 1], [1, 1, 0, 0, 1])).toBeCloseTo((4 * 0.25) / 5);
});

test('repeating each unit on many days does not narrow its interval', () => {
  const random = seededRandom(1);
  const values = Array.from({ length: 400 }, () => +(random() < 0.5));
  const units = values.flatMap((_, unit) => Array(20).fill(unit));
  const { mean } = bootstrapIntervals(units, (weights) => ({
    mean: units.reduce((total, unit, row) => total + values[unit] * (weights?.[row] ?? 1), 0) / units.length,
  }));
  expect(mean.high - mean.low).toBeCloseTo(2 * 1.96 * Math.sqrt(0.25 / 400), 1.7);
});
