/** Retrains the churn models and the auction. */
import { recurringJobs } from '../../lib/jobs/schedule.ts';
import { type Replica, runJobs } from '../replica.ts';

export default function trainer(replica: Replica): void {
  const jobs = recurringJobs(replica.service, []).filter(({ role }) => role === 'trainer');
  runJobs(replica, jobs);
}
