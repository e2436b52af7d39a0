/** Waiting out a server that is down. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';

const FIRST_DELAY_MS = 100;
const MAX_DELAY_MS = 3000;

/**
 * Retries `work` with exponential backoff until it succeeds. It fails only when `signal` is aborted. An attempt that
 * succeeds after the abort still returns its result, so that a stopping service can commit or close what it got.
 */
export async function retryForever<Result>(
  work: () => Promise<Result>,
  log: Logger,
  signal: AbortSignal,
): Promise<Result> {
  for (let delay = FIRST_DELAY_MS; ; delay = Math.min(2 * delay, MAX_DELAY_MS)) {
    try {
      return await work();
    } catch (error) {
      signal.throwIfAborted();
      log.warn({ reason: (error as Error).message }, 'failed, and will be tried again');
      await sleep(delay, undefined, { signal });
    }
  }
}

/** Stops waiting for `work` after a while. The work itself goes on. */
export function withTimeout<Result>(limitMs: number, work: Promise<Result>): Promise<Result> {
  // The timer is unreferenced, so that it does not delay the exit after the work has finished.
  const timeout = sleep(limitMs, undefined, { ref: false }).then(() => {
    throw new Error(`No answer in ${limitMs} ms`);
  });
  return Promise.race([work, timeout]);
}

/** Like `Promise.all`, but a failure is thrown only when the others have ended, so that no work is left running. */
export async function awaitAll<Promises extends readonly unknown[] | []>(promises: Promises) {
  await Promise.allSettled(promises);
  return Promise.all(promises);
}
