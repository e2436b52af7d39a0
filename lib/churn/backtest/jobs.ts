/** Runs a backtest, which trains on the past and tests on what followed. It changes no model and no setting. */
import { type Day, formatDay } from '../../base/day.ts';
import { UserError } from '../../base/errors.ts';
import { listState, putState, readState } from '../../platform/clickhouse/key-value.ts';
import type { Context } from '../../platform/process/context.ts';
import { workerClient } from '../../platform/process/workers.ts';
import { formatModelKey } from '../../registry/models.ts';
import type { ChurnSettings } from '../model/settings.ts';
import type { churnTasks } from '../tasks.ts';
import type { ChurnTarget } from '../training/card.ts';
import type { TrainOptions } from '../training/jobs.ts';
import { loadTrainingHistory, resolveSettings, type TrainingHistory } from '../training/store.ts';
import { saveUnlessWithdrawn } from '../training/submit-jobs.ts';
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
  /** The last day that it read. An undo goes by this to tell whether the result is void. */
  last_day: string;
  cutoff: string;
  /** The day on which the last test window ends, one horizon before the data does. */
  last_test_day: string;
  threshold: number;
  weak: boolean;
}

const backtestKey = (target: ChurnTarget): string => `backtest/${formatModelKey(target)}`;

/** A backtest's request outlives its result, so that a withdrawn one can be made again. */
type BacktestRequest = ChurnSettings & { cutoff?: Day };

const REQUESTS = 'backtest-request/';

export async function backtest(
  { store }: Context,
  { progress, ...requested }: BacktestOptions = {},
  history?: TrainingHistory,
): Promise<Backtest> {
  const settings = await resolveSettings(store, requested);
  const { level, horizon } = settings;
  const { markets, first, through, readAt } = history ?? (await loadTrainingHistory(store, settings));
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
    last_day: formatDay(through),
    cutoff: formatDay(cutoff),
    last_test_day: formatDay(through - horizon),
    ...metrics,
  };
  const key = backtestKey(settings);
  await saveUnlessWithdrawn(
    store,
    { through, readAt },
    () => putState(store, key, result),
    () => putState(store, key, null),
  );
  await putState(store, REQUESTS + formatModelKey(settings), { ...settings, cutoff: requested.cutoff });
  return result;
}

export const loadLatestBacktest = async ({ store }: Context, target: ChurnTarget): Promise<Backtest | undefined> =>
  (await readState<Backtest | null>(store, backtestKey(target))) ?? undefined;

/** The recurring job. It gives up on a backtest for which too little data is left. */
export async function redoWithdrawnBacktests(context: Context): Promise<void> {
  const { store } = context;
  for (const request of await listState<BacktestRequest | null>(store, REQUESTS)) {
    if (!request || (await loadLatestBacktest(context, request))) continue;
    try {
      await backtest(context, request);
    } catch (error) {
      if (!(error instanceof UserError) || error.code === 'conflict') throw error;
      await putState(store, REQUESTS + formatModelKey(request), null);
    }
  }
}
