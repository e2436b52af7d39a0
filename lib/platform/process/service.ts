/** What a long-running process gives to its routes, inputs and recurring jobs. */
import type { Logger } from 'pino';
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
