/** The recurring jobs. A timer runs them in `serve`, and BullMQ in a cluster. */
import { type Destination, deliver, deliveryJob } from '../outbox/outbox.ts';
import type { Service } from '../service/service.ts';

/** It asks the store what is due, does that and records it, so it may run twice, even at once. */
export interface RecurringJob {
  name: string;
  /** Which of a cluster's services runs it. */
  role: 'scorer' | 'trainer' | 'outbox';
  everyMs: number;
  run(): Promise<unknown>;
}

const SECOND = 1000;

export function recurringJobs(service: Service, destinations: Destination[]): RecurringJob[] {
  return destinations.map((destination) => ({
    name: deliveryJob(destination.name),
    role: 'outbox',
    everyMs: SECOND,
    run: () => deliver(service, destination),
  }));
}
