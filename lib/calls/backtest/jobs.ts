/** Runs the backtests of the churn model and of the call list, on one read of the history. */
import { type Backtest, type BacktestOptions, backtest } from '../../churn/backtest/jobs.ts';
import { loadTrainingHistory, resolveSettings } from '../../churn/training/store.ts';
import type { Context } from '../../platform/process/context.ts';
import { workerClient } from '../../platform/process/workers.ts';
import { toFallSettings } from '../model/settings.ts';
import { loadCallLevels } from '../model/training-jobs.ts';
import type { callTasks } from '../tasks.ts';
import type { CallBacktest } from './backtest.ts';

const runInWorker = workerClient<typeof callTasks>();

export async function backtestBoth(
  context: Context,
  options: BacktestOptions,
): Promise<Backtest & { calls: CallBacktest | null }> {
  const { store } = context;
  const { cutoff } = options;
  const history = await loadTrainingHistory(store, await resolveSettings(store, options));
  const { markets, through } = history;
  const levels = await loadCallLevels(store, markets, cutoff ?? through);
  const settings = toFallSettings(context.settings);
  // This goes first and copies the markets, since the other takes their buffers away.
  const calls = await runInWorker('backtestCalls', { markets, levels, through, settings, cutoff });
  return { ...(await backtest(context, options, history)), calls };
}
