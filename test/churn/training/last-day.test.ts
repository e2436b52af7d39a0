import { expect, test } from 'vitest';
import { trimStrayDays } from '../../../lib/churn/training/last-day.ts';

const main = { source: 'main', first: 0, last: 100, unitDays: 10_000 };

test.each([
  ['a few rows dated ahead are left out', { first: 110, last: 112, unitDays: 9 }, [100]],
  ['a tiny source that runs ahead is cut short', { first: 90, last: 112, unitDays: 40 }, [100, 100]],
  ['a real source that runs ahead is read whole', { first: 90, last: 112, unitDays: 2000 }, [100, 112]],
  ['a large source that lags holds nothing back', { first: 0, last: 50, unitDays: 90_000 }, [100, 50]],
])('%s', (_, other, lastDays) => {
  expect(trimStrayDays([main, { source: 'other', ...other }]).map(({ last }) => last)).toEqual(lastDays);
});
