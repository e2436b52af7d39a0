/** Chooses the day that divides a backtest's history into training and test. */
import { clamp } from 'es-toolkit';
import { type Day, formatDay } from '../../base/day.ts';
import { UserError } from '../../base/errors.ts';
import type { ChurnSettings } from '../model/settings.ts';

const TEST_SHARE = 0.25;
const MAX_TEST_DAYS = 90;

/**
 * Training labels end by the cut-off and the first test window ends on it, which leaves a gap of one horizon between
 * the windows of the two. By default the test takes the last quarter of the days that could go to either.
 */
export function chooseCutoff(first: Day, through: Day, { window, horizon }: ChurnSettings, requested?: Day): Day {
  const earliest = first + window + horizon - 1;
  const latest = through - horizon;
  if (earliest > latest) {
    const need = `${window + 2 * horizon} days (a window of ${window} and two horizons of ${horizon})`;
    throw new UserError('too-little-data', `A backtest needs ${need}, and there are ${through + 1 - first}.`);
  }
  // At the earliest cut-off, training has one day of windows and the test has all the others.
  const usableDays = 1 + (latest + 1 - earliest);
  const cutoff = requested ?? latest + 1 - clamp(Math.round(TEST_SHARE * usableDays), 1, MAX_TEST_DAYS);
  if (cutoff < earliest || cutoff > latest) {
    const range = `from ${formatDay(earliest)} to ${formatDay(latest)}`;
    throw new UserError('invalid', `To leave days for both training and testing, the cut-off must be ${range}.`);
  }
  return cutoff;
}
