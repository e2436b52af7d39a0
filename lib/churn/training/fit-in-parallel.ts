/** Fits a churn model with a network on each core. Each has its own seed, so the result does not depend on the cores. */
import { availableParallelism } from 'node:os';
import { Piscina } from 'piscina';
import type { Day } from '../../base/day.ts';
import { sum, sumOf } from '../../base/numbers.ts';
import { packageFile } from '../../base/package.ts';
import { noProgress, type Progress } from '../../base/progress.ts';
import { chosenRuntime } from '../../nn/select-runtime.ts';
import type { ChurnModel } from '../model/model.ts';
import type { ChurnSettings } from '../model/settings.ts';
import type { Market } from '../windows/history.ts';
import { fit, NETWORKS, type Teach } from './fit.ts';

/** A copy whose typed arrays are in shared memory, so that sending it to workers copies nothing more. */
function shared<Value>(value: Value): Value {
  if (value instanceof Float32Array || value instanceof Int32Array) {
    if (value.buffer instanceof SharedArrayBuffer) return value;
    const copy = new (value.constructor as typeof Float32Array)(new SharedArrayBuffer(value.byteLength));
    copy.set(value);
    return copy as Value;
  }
  if (typeof value !== 'object') return value;
  return Object.fromEntries(Object.entries(value as object).map(([name, part]) => [name, shared(part)])) as Value;
}

/** It makes the features on the calling thread, so a service calls it from a worker. */
export async function fitModel(
  markets: Market[],
  settings: ChurnSettings,
  through: Day,
  progress: Progress = noProgress,
): Promise<ChurnModel> {
  // An error loses its class on the way out of a worker, so a runtime that is missing had better fail here.
  chosenRuntime();
  progress('Making features', 0);
  // The threads start up while the features are made.
  const threads = Math.min(NETWORKS, availableParallelism());
  const pool = new Piscina({ filename: packageFile('dist/fit.worker.cjs'), minThreads: threads, maxThreads: threads });
  let ticker: NodeJS.Timeout | undefined;
  const teach: Teach = (assignments) => {
    const [batch, done] = [shared(assignments[0].batch), shared(new Int32Array(NETWORKS))];
    ticker = setInterval(() => progress('Training', sum(done) / sumOf(assignments, ({ steps }) => steps)), 200);
    return Promise.all(assignments.map((own, index) => pool.run({ assignment: { ...own, batch }, done, index })));
  };
  try {
    return await fit(markets, settings, through, teach);
  } finally {
    clearInterval(ticker);
    await pool.destroy();
  }
}
