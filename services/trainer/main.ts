/** Retrains the churn models and the auction. */
import { AUCTION_INPUTS } from '../../lib/jobs/inputs.ts';
import { recurringJobs } from '../../lib/jobs/schedule.ts';
import { caughtUp } from '../../lib/stream/stream.ts';
import { type Replica, runJobs } from '../replica.ts';

export default function trainer(replica: Replica): void {
  const { service, stream, shell } = replica;
  const ports = { ...service, caughtUp: () => caughtUp(stream, AUCTION_INPUTS, shell.stopping) };
  const jobs = recurringJobs(ports, []).filter(({ role }) => role === 'trainer');
  runJobs(replica, jobs);
}
