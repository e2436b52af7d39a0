/** Runs the backtests of the churn model and of the call list, on one read of the history. */
import { UserError } from '../../base/errors.ts';
import { type Backtest, type BacktestOptions, backtest } from '../../churn/backtest/jobs.ts';
import { loadTrainingHistory, resolveSettings } from '../../churn/training/store.ts';
import type { Context } from '../../platform/process/context.ts';
import { workerClient } from '../../platform/process/workers.ts';
import { toFallSettings } from '../model/settings.ts';
import { loadCallLevels } from '../model/training-jobs.ts';
import type { callTasks } from '../tasks.ts';
import type { CallBacktest } from './backtest.ts';

const runInWorker = workerClient<typeof callTasks>();

/** `too_little` says why the units could not be tested, where the call list could. */
export type BothBacktests = (Backtest | { too_little: string }) & { calls: CallBacktest | null };

export async function backtestBoth(context: Context, options: BacktestOptions): Promise<BothBacktests> {
  const { store } = context;
  const { cutoff } = options;
  const history = await loadTrainingHistory(store, await resolveSettings(store, options));
  const { markets, through } = history;
  const levels = await loadCallLevels(store, markets, cutoff ?? through);
  const settings = toFallSettings(context.settings);
  // This goes first and copies the markets, since the other takes their buffers away.
  const calls = await runInWorker('backtestCalls', { markets, levels, through, settings, cutoff });
  try {
    return { ...(await backtest(context, options, history)), calls };
  } catch (error) {
    if (!(calls && error instanceof UserError && error.code === 'too-little-data')) throw error;
    return { too_little: error.message, calls };
  }
}
