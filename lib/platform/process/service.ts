/** What a long-running process gives to its routes, inputs and recurring jobs. */
import type { Logger } from 'pino';
import type { Progress } from '../../base/progress.ts';
import type { Context } from './context.ts';
import type { Metrics } from './metrics.ts';

export interface ServiceContext extends Context {
  log: Logger;
  metrics: Metrics;
  /** Asks for a recurring job to run now, ahead of its period. An unknown name is ignored. */
  wake(job: string): void;
  /** Runs tasks on the replicas that have a `QueueWorker` of this name. Only a cluster has it. */
  distribute?<Result>(queue: string, tasks: unknown[]): Promise<Result[]>;
}

const PROGRESS_EVERY_MS = 10_000;

/** A service has no progress bar, so work that takes long logs how far it has come. */
export function logProgress(log: Logger): Progress {
  let loggedAt = Date.now();
  return (step, share) => {
    if (Date.now() - loggedAt < PROGRESS_EVERY_MS) return;
    loggedAt = Date.now();
    log.info({ step, percent: Math.round(100 * share) }, 'progress');
  };
}
