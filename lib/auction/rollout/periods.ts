/** Which auctions a live test is judged on. */
import type { Test } from './rollout.ts';

const HOUR_MS = 3_600_000;

/** The auctions between two times that belong to a range of tests. */
export interface Period {
  first: string;
  last: string;
  firstTest: number;
  lastTest: number;
}

const addHours = (time: string, hours: number): string => new Date(Date.parse(time) + hours * HOUR_MS).toISOString();

/** When bidders are taken to have settled. In a split by request they answer a mix of both arms, so none is waited for. */
export const findSettledTime = ({ split, since, settle_hours }: Test): string =>
  addHours(since, split === 'request' ? 0 : settle_hours);

export const isSettling = (test: Test, now: string): boolean => (test.until ?? now) < findSettledTime(test);

/** Once bidders have settled, the result leaves out the time before. */
export function findResultPeriod(test: Test, now: string): Period {
  const first = isSettling(test, now) ? test.since : findSettledTime(test);
  return { first, last: test.until ?? now, firstTest: test.test, lastTest: test.test };
}

/**
 * The last hour is watched on its own, so that a long good run cannot hide a sudden fall. In a split by request,
 * retraining starts new tests, so they are also watched together, or a run of bad champions might each end too soon.
 */
export function listGuardedPeriods(test: Test, now: string): Period[] {
  const whole = findResultPeriod(test, now);
  const hourAgo = addHours(now, -1);
  const periods = hourAgo > whole.first ? [whole, { ...whole, first: hourAgo }] : [whole];
  if (test.split === 'request' && test.first && test.first.test < test.test) {
    periods.push({ ...whole, first: test.first.since, firstTest: test.first.test });
  }
  return periods;
}

const BASELINE_HOURS = 7 * 24;

/** The week before a test, which gives each market its baseline. */
export const findBaselinePeriod = ({ since, test }: Test): Period => ({
  first: addHours(since, -BASELINE_HOURS),
  last: since,
  firstTest: 0,
  lastTest: test - 1,
});
