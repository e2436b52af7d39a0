/** Schedules recurring jobs in this process, for the embedded deployment. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { BoundJob } from './job.ts';

const MAX_BACKOFF_MS = 60_000;

interface Timer {
  start(jobs: BoundJob[]): void;
  /** Ends a job's pause, so that it runs now. */
  wake(name: string): void;
  stop(): Promise<void>;
}

/** The pause doubles with each failure in a row, up to a limit, and is never shorter than the job's period. */
export const computePauseMs = (everyMs: number, failures: number): number =>
  Math.max(everyMs, Math.min(everyMs * 2 ** failures, MAX_BACKOFF_MS));

/** Each job has a loop of its own, so that a slow one delays no other. */
export function createTimer(): Timer {
  const alarms = new Map<string, AbortController>();
  const loops: Promise<void>[] = [];
  let isStopped = false;

  async function loop({ name, everyMs, run }: BoundJob): Promise<void> {
    let failures = 0;
    while (!isStopped) {
      // The alarm is set before the run, so that a wake-up during the run is not lost.
      const alarm = new AbortController();
      alarms.set(name, alarm);
      failures = (await run()) ? 0 : failures + 1;
      await sleep(computePauseMs(everyMs, failures), undefined, { signal: alarm.signal }).catch(() => {});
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
