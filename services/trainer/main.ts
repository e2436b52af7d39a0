/** Retrains the churn models and the auction. */

import { caughtUp } from '../../lib/platform/kafka/connection.ts';
import { AUCTION_INPUTS } from '../inputs.ts';
import { recurringJobs } from '../jobs.ts';
import { type Replica, runJobs } from '../replica.ts';

export default function trainer(replica: Replica): void {
  const { service, stream, shell } = replica;
  const ports = { ...service, caughtUp: () => caughtUp(stream, AUCTION_INPUTS, shell.stopping) };
  const jobs = recurringJobs(ports, []).filter(({ role }) => role === 'trainer');
  runJobs(replica, jobs);
}
