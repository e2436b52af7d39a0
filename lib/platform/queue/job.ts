import type { Service } from '../process/service.ts';
import type { Settings } from '../process/settings.ts';

/**
 * Work that repeats: on a timer in `serve`, and through BullMQ in a cluster. A job asks the store what is due, does
 * that and records it. It may therefore run twice, even at the same time.
 */
export interface RecurringJob {
  name: string;
  /** The service that runs it in a cluster. */
  service: 'scorer' | 'trainer';
  everySeconds: number | ((settings: Settings) => number);
  /** The inputs that `caughtUp()` waits for during this job. In a cluster, Kafka may still hold some of their records. */
  waitFor?: string[];
  run(service: Service): Promise<unknown>;
}
