/** Retrains the churn models and the auction. */
import { recurringJobs } from '../../lib/jobs/schedule.ts';
import { caughtUp } from '../../lib/stream/stream.ts';
import { type Replica, runJobs } from '../replica.ts';

export default function trainer(replica: Replica): void {
  const { service, stream, shell } = replica;
  // Feedback that Kafka still holds would be learned as "no click".
  const ports = { ...service, caughtUp: () => caughtUp(stream, ['auctions', 'feedback'], shell.stopping) };
  const jobs = recurringJobs(ports, []).filter(({ role }) => role === 'trainer');
  runJobs(replica, jobs);
}
