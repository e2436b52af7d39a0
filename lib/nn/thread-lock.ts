/**
 * A mutex that all of the process's threads share. Import this file before starting a thread, so that it inherits the
 * lock.
 */
import { getEnvironmentData, setEnvironmentData } from 'node:worker_threads';

const KEY = 'adkeep lock';
/** A thread that holds the lock this long is taken to have been terminated. */
const ABANDONED_MS = 30_000;

const UNLOCKED = 0;
const LOCKED = 1;

const lock = (getEnvironmentData(KEY) as Int32Array | undefined) ?? new Int32Array(new SharedArrayBuffer(4));
setEnvironmentData(KEY, lock);

export function withThreadLock<Result>(work: () => Result): Result {
  while (Atomics.exchange(lock, 0, LOCKED) === LOCKED) {
    if (Atomics.wait(lock, 0, LOCKED, ABANDONED_MS) === 'timed-out') break;
  }
  try {
    return work();
  } finally {
    Atomics.store(lock, 0, UNLOCKED);
    Atomics.notify(lock, 0);
  }
}
