import { setTimeout as sleep } from 'node:timers/promises';
import type { RecurringJob } from '../../../services/jobs.ts';
import type { Service } from '../process/service.ts';

const LONGEST_BACK_OFF_MS = 60_000;

/** Runs recurring jobs in this process, each in a loop of its own, so that a slow one holds up no other. */
export function createTimer({ log, metrics }: Pick<Service, 'log' | 'metrics'>) {
  const alarms = new Map<string, AbortController>();
  const loops: Promise<void>[] = [];
  let stopped = false;

  async function loop({ name, everyMs, run }: RecurringJob): Promise<void> {
    let failures = 0;
    while (!stopped) {
      // Set before the run, so that a wake during the run is not lost.
      const alarm = new AbortController();
      alarms.set(name, alarm);
      try {
        await run();
        failures = 0;
      } catch (err) {
        failures++;
        metrics.jobFailures.inc({ task: name });
        if (!stopped) log.error({ err, job: name }, 'job failed');
      }
      const pauseMs = Math.max(everyMs, Math.min(everyMs * 2 ** failures, LONGEST_BACK_OFF_MS));
      await sleep(pauseMs, undefined, { signal: alarm.signal }).catch(() => {});
    }
  }

  return {
    start(jobs: RecurringJob[]): void {
      for (const job of jobs) {
        const running = loop(job);
        // Training takes minutes, and leaves nothing half written: stopping does not wait for it.
        if (job.role !== 'trainer') loops.push(running);
      }
    },
    wake: (name: string): void => alarms.get(name)?.abort(),
    async stop(): Promise<void> {
      stopped = true;
      for (const alarm of alarms.values()) alarm.abort();
      await Promise.all(loops);
    },
  };
}
