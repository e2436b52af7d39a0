import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';

const LONGEST_PAUSE_MS = 3000;

/** Repeats `work` until it succeeds, however long a server is down. It fails only when `signal` is aborted. */
export async function patiently<T>(work: () => Promise<T>, log: Logger, signal: AbortSignal): Promise<T> {
  for (let pause = 100; ; pause = Math.min(2 * pause, LONGEST_PAUSE_MS)) {
    try {
      return await work();
    } catch (error) {
      signal.throwIfAborted();
      log.warn({ reason: (error as Error).message }, 'failed, and will be tried again');
      await sleep(pause, undefined, { signal });
    }
  }
}
