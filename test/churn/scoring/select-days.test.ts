import { expect, test } from 'vitest';
import { selectDays } from '../../../lib/churn/scoring/select-days.ts';

const closed = [
  { source: 'a', day: 2 },
  { source: 'a', day: 4 },
  { source: 'b', day: 1 },
  { source: 'b', day: 2 },
];

test('each closed day in the range lists its sources', () => {
  expect(selectDays(closed, 0, 3)).toEqual([[closed[2]], [closed[0], closed[3]]]);
});

test.each([
  [2, 1, 'must not be before'],
  [4, 5, 'The last closed day is 1970-01-05'],
  [0, 0, 'The reports start on 1970-01-02'],
  [3, 3, 'If they are all in, close the day'],
])('days %i to %i are refused with the cause', (first, last, cause) => {
  expect(() => selectDays(closed, first, last)).toThrow(cause);
});
