/** Runs the backtests of the churn model and of the call list, on one read of the history. */
import { formatDay } from '../../base/day.ts';
import { UserError } from '../../base/errors.ts';
import { type Backtest, type BacktestOptions, backtest } from '../../churn/backtest/jobs.ts';
import { loadTrainingHistory, resolveSettings } from '../../churn/training/store.ts';
import { saveUnlessWithdrawn } from '../../churn/training/submit-jobs.ts';
import { listTransferables } from '../../churn/windows/unpack.ts';
import { putState, readState } from '../../platform/clickhouse/key-value.ts';
import type { Context } from '../../platform/process/context.ts';
import { workerClient } from '../../platform/process/workers.ts';
import { toFallSettings } from '../model/settings.ts';
import { loadCallLevels } from '../model/training-jobs.ts';
import type { callTasks } from '../tasks.ts';
import type { CallBacktest } from './backtest.ts';

const runInWorker = workerClient<typeof callTasks>();

/** `too_little` says why the units could not be tested, where the call list could. */
export type BothBacktests = (Backtest | { too_little: string }) & { calls: CallBacktest | null };

/** Like all state under `backtest/`, it is deleted when a day that it names is withdrawn. */
const LATEST_KEY = 'backtest/calls';

export interface StoredCallBacktest extends CallBacktest {
  /** The last day that it read. */
  last_day: string;
}

export async function loadCallBacktest({ store }: Context): Promise<StoredCallBacktest> {
  const latest = await readState<StoredCallBacktest | null>(store, LATEST_KEY);
  if (latest) return latest;
  throw new UserError(
    'not-found',
    'A backtest needs 54 closed days. It learns from the past, and is tested on what came next.',
  );
}

export async function backtestBoth(context: Context, options: BacktestOptions): Promise<BothBacktests> {
  const { store } = context;
  const { cutoff } = options;
  options.progress?.('Reading the history', 0);
  const history = await loadTrainingHistory(store, await resolveSettings(store, options));
  const { markets, through } = history;
  const levels = await loadCallLevels(store, markets, cutoff ?? through);
  const settings = toFallSettings(context.settings);
  // The units' backtest takes the buffers away from this thread, so this one needs a copy.
  const input = { markets: structuredClone(markets), levels, through, settings, cutoff };
  const testingCalls = runInWorker('backtestCalls', input, { transfer: input.markets.flatMap(listTransferables) });
  const testingUnits = backtest(context, options, history);
  await Promise.allSettled([testingCalls, testingUnits]);
  const calls = await testingCalls;
  if (calls) {
    const save = () => putState(store, LATEST_KEY, { ...calls, last_day: formatDay(through) });
    await saveUnlessWithdrawn(store, history, save, () => putState(store, LATEST_KEY, null));
  }
  try {
    return { ...(await testingUnits), calls };
  } catch (error) {
    if (!(calls && error instanceof UserError && error.code === 'too-little-data')) throw error;
    return { too_little: error.message, calls };
  }
}
