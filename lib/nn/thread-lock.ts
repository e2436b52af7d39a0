/** One lock for all of the process's threads. Import it before starting any, so that they inherit it. */
import { getEnvironmentData, setEnvironmentData } from 'node:worker_threads';

const KEY = 'adkeep lock';
/** A holder that keeps it this long has been terminated. */
const ABANDONED_MS = 30_000;

const lock = (getEnvironmentData(KEY) as Int32Array | undefined) ?? new Int32Array(new SharedArrayBuffer(4));
setEnvironmentData(KEY, lock);

export function exclusively<Result>(work: () => Result): Result {
  while (Atomics.exchange(lock, 0, 1) === 1 && Atomics.wait(lock, 0, 1, ABANDONED_MS) !== 'timed-out');
  try {
    return work();
  } finally {
    Atomics.store(lock, 0, 0);
    Atomics.notify(lock, 0);
  }
}
