import { type Day, formatDay } from '../../base/day.ts';
import { UserError } from '../../base/errors.ts';
import { putNote, readNote } from '../../platform/clickhouse/key-value.ts';
import type { Ports } from '../../platform/process/context.ts';
import { inWorker } from '../../platform/process/workers.ts';
import { type Kind, keyOf } from '../../registry/store.ts';
import type { ChurnSettings } from '../model/settings.ts';
import type { TrainOptions } from '../training/jobs.ts';
import { readPast, settingsFor } from '../training/store.ts';
import { type BacktestFigures, defaultCutoff } from './figures.ts';

export interface BacktestOptions extends TrainOptions {
  /** Training labels end by this day, and the first test window ends on it. */
  cutoff?: Day;
}

export interface Backtest extends BacktestFigures {
  settings: ChurnSettings;
  first_day: string;
  cutoff: string;
  /** The day on which the last test window ends, one horizon before the data does. */
  last_test_day: string;
  threshold: number;
  weak: boolean;
}

/** Trains on the past and tests on the future. It changes no model and no setting. */
export async function backtest({ store }: Ports, { progress, ...asked }: BacktestOptions = {}): Promise<Backtest> {
  const settings = await settingsFor(store, asked);
  const { window, horizon } = settings;
  const past = await readPast(store, settings);
  const [earliest, latest] = [past.first + window + horizon - 1, past.through - horizon];
  if (earliest > latest) {
    const need = `${window + 2 * horizon} days (a window of ${window} and two horizons of ${horizon})`;
    throw new UserError('too-little-data', `A backtest needs ${need}, and there are ${past.through + 1 - past.first}.`);
  }
  const cutoff = asked.cutoff ?? defaultCutoff(past.first, past.through, settings);
  if (cutoff < earliest || cutoff > latest) {
    const range = `from ${formatDay(earliest)} to ${formatDay(latest)}`;
    throw new UserError('invalid', `To leave days for both training and testing, the cut-off must be ${range}.`);
  }

  const figures = await inWorker('backtest', { ...past, settings, cutoff }, progress).catch((error) => {
    if (error instanceof UserError) error.message += ` The backtest learns from the days up to ${formatDay(cutoff)}.`;
    throw error;
  });
  if (figures.all.windows === 0) {
    const cause = `no ${settings.level} was eligible on or after ${formatDay(cutoff)} with ${horizon} closed days to follow`;
    throw new UserError('too-little-data', `Nothing to test on: ${cause}. Try an earlier --cutoff.`);
  }
  const days = { first_day: formatDay(past.first), cutoff: formatDay(cutoff), last_test_day: formatDay(latest) };
  const result = { settings, ...days, ...figures };
  await putNote(store, `backtest/${keyOf(settings)}`, result);
  return result;
}

export const latestBacktest = ({ store }: Ports, kind: Kind): Promise<Backtest | undefined> =>
  readNote(store, `backtest/${keyOf(kind)}`);
