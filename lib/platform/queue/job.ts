/** How a feature declares its background work, and how that is prepared for either scheduler. */
import type { ServiceContext } from '../process/service.ts';
import type { Settings } from '../process/settings.ts';

/** The services of a cluster that run background work. */
export type JobService = 'scorer' | 'trainer';

/**
 * Work that repeats: on a timer in `serve`, and through BullMQ in a cluster. A job asks the store what is due, does
 * that and records it. It may therefore run twice, even at the same time.
 */
export interface RecurringJob {
  name: string;
  /** The service that runs it in a cluster. */
  service: JobService;
  everySeconds: number | ((settings: Settings) => number);
  /** The inputs that `caughtUp()` waits for during this job. In a cluster, Kafka may still hold some of their records. */
  waitFor?: string[];
  /** Its work does not come from the store, so it keeps its period even while nothing is written. */
  neverRests?: boolean;
  run(context: ServiceContext): Promise<unknown>;
}

/** Takes the tasks that any replica of a cluster hands to `distribute` under this name. */
export interface QueueWorker<Task = unknown> {
  name: string;
  service: JobService;
  /** How many tasks one replica runs at a time. */
  concurrency: number;
  run(context: ServiceContext, task: Task): Promise<unknown>;
}

/** A job that is bound to its context, so that a scheduler only decides when to call it. */
export interface BoundJob extends Pick<RecurringJob, 'name' | 'service' | 'neverRests'> {
  everyMs: number;
  /** Resolves to whether the run succeeded. A failure has already been counted and logged. */
  run(): Promise<boolean>;
}

/** A job that is cut off by the `stopping` signal is expected to fail, so that failure is not logged. */
export function bindJob(job: RecurringJob, context: ServiceContext, stopping: AbortSignal): BoundJob {
  const { name, service, everySeconds, waitFor, neverRests } = job;
  const seconds = typeof everySeconds === 'number' ? everySeconds : everySeconds(context.settings);
  const jobContext = { ...context, caughtUp: (inputs = waitFor) => context.caughtUp(inputs) };
  const { jobStartedAt, jobEndedAt, jobFailures } = context.metrics;
  const labels = { task: name };
  async function run(): Promise<boolean> {
    jobStartedAt.setToCurrentTime(labels);
    try {
      await job.run(jobContext);
      jobEndedAt.setToCurrentTime({ ...labels, outcome: 'success' });
      return true;
    } catch (error) {
      jobFailures.inc(labels);
      jobEndedAt.setToCurrentTime({ ...labels, outcome: 'failure' });
      if (!stopping.aborted) context.log.error({ err: error, job: name }, 'job failed');
      return false;
    } finally {
      jobStartedAt.remove(labels);
    }
  }
  return { name, service, neverRests, everyMs: 1000 * seconds, run };
}
