/** Fits a churn model with one network on each core. Each has its own seed, so the cores do not affect the result. */
import { availableParallelism } from 'node:os';
import { mapValues, sumBy } from 'es-toolkit';
import { Piscina } from 'piscina';
import type { Day } from '../../base/day.ts';
import { sum } from '../../base/numbers.ts';
import { packageFile } from '../../base/package.ts';
import { noProgress, type Progress } from '../../base/progress.ts';
import { selectRuntime } from '../../nn/select-runtime.ts';
import { HYPERPARAMETERS } from '../model/hyperparameters.ts';
import type { ChurnModel } from '../model/model.ts';
import type { ChurnSettings } from '../model/settings.ts';
import type { MarketHistory } from '../windows/history.ts';
import { fit, type TrainMembers } from './fit.ts';

const PROGRESS_INTERVAL_MS = 200;

/** Returns a deep copy whose typed arrays are in shared memory, so that it can go to workers without more copies. */
function toSharedMemory<Value>(value: Value): Value {
  if (value instanceof Float32Array || value instanceof Int32Array) {
    if (value.buffer instanceof SharedArrayBuffer) return value;
    const copy = new (value.constructor as typeof Float32Array)(new SharedArrayBuffer(value.byteLength));
    copy.set(value);
    return copy as Value;
  }
  return typeof value === 'object' ? (mapValues(value as object, toSharedMemory) as Value) : value;
}

/** The features are computed on the calling thread, so a service should call this from a worker. */
export async function fitModel(
  markets: MarketHistory[],
  settings: ChurnSettings,
  through: Day,
  progress: Progress = noProgress,
): Promise<ChurnModel> {
  // An error loses its class on the way out of a worker, so a missing runtime should fail here first.
  selectRuntime();
  progress('Making features', 0);
  // The pool is created now, so that its threads start while the features are computed.
  const threads = Math.min(HYPERPARAMETERS.ensembleSize, availableParallelism());
  const pool = new Piscina({ filename: packageFile('dist/fit.worker.cjs'), minThreads: threads, maxThreads: threads });
  let progressTimer: NodeJS.Timeout | undefined;
  const trainMembers: TrainMembers = (plans) => {
    const batch = toSharedMemory(plans[0].batch);
    const stepsDone = toSharedMemory(new Int32Array(plans.length));
    const totalSteps = sumBy(plans, ({ steps, catchUp }) => steps + (catchUp?.steps ?? 0));
    progressTimer = setInterval(() => progress('Training', sum(stepsDone) / totalSteps), PROGRESS_INTERVAL_MS);
    return Promise.all(plans.map((plan, index) => pool.run({ plan: { ...plan, batch }, stepsDone, index })));
  };
  try {
    return await fit(markets, settings, through, trainMembers);
  } finally {
    clearInterval(progressTimer);
    await pool.destroy();
  }
}
