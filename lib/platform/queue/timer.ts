/** Schedules recurring jobs in this process, for the embedded deployment. */
import type { EventEmitter } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { BoundJob } from './job.ts';

const MAX_BACKOFF_MS = 60_000;
const MAX_REST_MS = 60_000;

interface Timer {
  start(jobs: BoundJob[]): void;
  /** Ends a job's pause, so that it runs now. */
  wake(name: string): void;
  stop(): Promise<void>;
}

/** The pause doubles with each failure in a row, up to a limit, and is never shorter than the job's period. */
export const computePauseMs = (everyMs: number, failures: number): number =>
  Math.max(everyMs, Math.min(everyMs * 2 ** failures, MAX_BACKOFF_MS));

/**
 * How long a job may go without a run if nothing is written meanwhile. Some work falls due by the clock, such as a
 * retry. It is then late by at most half of the time for which it has waited.
 */
const computeRestMs = (unchangedMs: number): number => Math.min(unchangedMs / 2, MAX_REST_MS);

/**
 * Each job has a loop of its own, so that a slow one delays no other. If `writes` reports every write to the store, jobs
 * rest while there is none, and the next one wakes them.
 */
export function createTimer(writes?: EventEmitter): Timer {
  const alarms = new Map<string, AbortController>();
  const resting = new Set<AbortController>();
  const loops: Promise<void>[] = [];
  let isStopped = false;
  let lastWrite = performance.now();
  writes?.on('write', () => {
    lastWrite = performance.now();
    for (const alarm of resting) alarm.abort();
  });

  async function loop({ name, everyMs, neverRests, run }: BoundJob): Promise<void> {
    let failures = 0;
    while (!isStopped) {
      // The alarm is set before the run, so that a wake-up during the run is not lost.
      const alarm = new AbortController();
      const pause = (ms: number): Promise<void> => sleep(ms, undefined, { signal: alarm.signal }).catch(() => {});
      alarms.set(name, alarm);
      const startedAt = performance.now();
      failures = (await run()) ? 0 : failures + 1;
      await pause(computePauseMs(everyMs, failures));
      const restMs = startedAt + computeRestMs(startedAt - lastWrite) - performance.now();
      if (!writes || neverRests || failures > 0 || restMs <= 0) continue;
      resting.add(alarm);
      await pause(restMs);
      resting.delete(alarm);
    }
  }

  return {
    start(jobs) {
      for (const job of jobs) {
        const running = loop(job);
        // Training takes minutes and leaves nothing half written, so stopping does not wait for it.
        if (job.service !== 'trainer') loops.push(running);
      }
    },
    wake: (name) => alarms.get(name)?.abort(),
    async stop() {
      isStopped = true;
      for (const alarm of alarms.values()) alarm.abort();
      await Promise.all(loops);
    },
  };
}
