/** Fits a churn model with one network on each core. Each has its own seed, so the cores do not affect the result. */
import { once } from 'node:events';
import { availableParallelism } from 'node:os';
import { Worker } from 'node:worker_threads';
import { mapValues, sumBy } from 'es-toolkit';
import type { Day } from '../../base/day.ts';
import { packageFile } from '../../base/package.ts';
import { noProgress, type Progress } from '../../base/progress.ts';
import { selectRuntime } from '../../nn/select-runtime.ts';
import type { ChurnModel } from '../model/model.ts';
import type { ChurnSettings } from '../model/settings.ts';
import type { MarketHistory } from '../windows/history.ts';
import { fit } from './fit.ts';
import { type NetworkPlan, type Snapshot, trainSnapshots } from './train-network.ts';

/** A new thread must first load and compile the code, which costs about as much as this many steps. */
export const MIN_STEPS_PER_THREAD = 600;
const STEPS_PER_REPORT = 100;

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

/** Trains the first network on this thread, and each other one on a helper thread if that is worth starting. */
async function trainOnAllCores(plans: NetworkPlan[], progress: Progress): Promise<Snapshot[][]> {
  const stepsEach = sumBy(plans[0].schedules, ({ steps }) => steps);
  const usesHelpers = availableParallelism() > 1 && stepsEach >= MIN_STEPS_PER_THREAD;
  const ownPlans = usesHelpers ? plans.slice(0, 1) : plans;
  const helpers = plans.slice(ownPlans.length).map((plan) => {
    const workerData = { ...plan, batch: toSharedMemory(plan.batch) };
    return new Worker(packageFile('dist/fit.worker.cjs'), { workerData });
  });
  let stepsDone = 0;
  function onStep(): void {
    if (stepsDone % STEPS_PER_REPORT === 0) progress('Training', stepsDone / (ownPlans.length * stepsEach));
    stepsDone++;
  }
  try {
    const own = ownPlans.map((plan) => trainSnapshots(plan, onStep));
    const messages = await Promise.all(helpers.map((helper) => once(helper, 'message')));
    return [...own, ...messages.map(([snapshots]) => snapshots)];
  } finally {
    await Promise.all(helpers.map((helper) => helper.terminate()));
  }
}

/** It keeps the calling thread busy, so a service should call this from a worker. */
export async function fitModel(
  markets: MarketHistory[],
  settings: ChurnSettings,
  through: Day,
  progress: Progress = noProgress,
): Promise<ChurnModel> {
  // An error loses its class on the way out of a worker, so a missing runtime should fail here first.
  selectRuntime();
  return fit(markets, settings, through, (plans) => trainOnAllCores(plans, progress), progress);
}
