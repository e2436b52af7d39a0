import { expect, test } from 'vitest';
import { fitRidge } from '../../../lib/base/statistics/ridge-regression.ts';

test('the penalty shrinks a centred slope to Sxy / (Sxx + penalty), and leaves the intercept alone', () => {
  const rows = [-1, 0, 1].map((x) => [1, x]);
  expect(fitRidge(rows, [7, 10, 13], 0)).toEqual([10, 3]);
  expect(fitRidge(rows, [7, 10, 13], 4)).toEqual([10, 1]);
});
