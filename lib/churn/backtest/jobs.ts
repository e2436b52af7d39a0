/** Runs a backtest, which trains on the past and tests on what followed. It changes no model and no setting. */
import { type Day, formatDay } from '../../base/day.ts';
import { UserError } from '../../base/errors.ts';
import { putState, readState } from '../../platform/clickhouse/key-value.ts';
import type { Context } from '../../platform/process/context.ts';
import { workerClient } from '../../platform/process/workers.ts';
import { formatModelKey } from '../../registry/models.ts';
import type { ChurnSettings } from '../model/settings.ts';
import type { churnTasks } from '../tasks.ts';
import type { ChurnTarget } from '../training/card.ts';
import type { TrainOptions } from '../training/jobs.ts';
import { loadTrainingHistory, resolveSettings, type TrainingHistory } from '../training/store.ts';
import { listTransferables } from '../windows/unpack.ts';
import { chooseCutoff } from './cutoff.ts';
import type { BacktestMetrics } from './metrics.ts';

const runInWorker = workerClient<typeof churnTasks>();

export interface BacktestOptions extends TrainOptions {
  /** Training labels end by this day, and the first test window ends on it. */
  cutoff?: Day;
}

export interface Backtest extends BacktestMetrics {
  settings: ChurnSettings;
  first_day: string;
  cutoff: string;
  /** The day on which the last test window ends, one horizon before the data does. */
  last_test_day: string;
  threshold: number;
  weak: boolean;
}

const backtestKey = (target: ChurnTarget): string => `backtest/${formatModelKey(target)}`;

export async function backtest(
  { store }: Context,
  { progress, ...requested }: BacktestOptions = {},
  history?: TrainingHistory,
): Promise<Backtest> {
  const settings = await resolveSettings(store, requested);
  const { level, horizon } = settings;
  const { markets, first, through } = history ?? (await loadTrainingHistory(store, settings));
  const cutoff = chooseCutoff(first, through, settings, requested.cutoff);

  const metrics = await runInWorker(
    'backtestChurn',
    { markets, through, settings, cutoff },
    { progress, transfer: markets.flatMap(listTransferables) },
  ).catch((error) => {
    if (error instanceof UserError) error.message += ` The backtest learns from the days up to ${formatDay(cutoff)}.`;
    throw error;
  });
  if (metrics.all.windows === 0) {
    const cause = `no ${level} was eligible on or after ${formatDay(cutoff)} with ${horizon} closed days to follow`;
    throw new UserError('too-little-data', `Nothing to test on: ${cause}. Try an earlier --cutoff.`);
  }

  const result = {
    settings,
    first_day: formatDay(first),
    cutoff: formatDay(cutoff),
    last_test_day: formatDay(through - horizon),
    ...metrics,
  };
  await putState(store, backtestKey(settings), result);
  return result;
}

export const loadLatestBacktest = ({ store }: Context, target: ChurnTarget): Promise<Backtest | undefined> =>
  readState(store, backtestKey(target));
