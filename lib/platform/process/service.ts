import type { Logger } from 'pino';
import type { Ports } from './context.ts';
import type { Metrics } from './metrics.ts';

/** What a process that keeps running has, beyond the ports of a command. */
export interface Service extends Ports {
  log: Logger;
  metrics: Metrics;
  /** Asks for a recurring job to run now, ahead of its period. An unknown name is passed over. */
  wake(job: string): void;
}
