/** The trainer service retrains and monitors the churn models, and retrains the auction. */
import { type Replica, runJobs } from '../../lib/platform/process/replica.ts';
import { featureJobs } from '../jobs.ts';

export const start = (replica: Replica): void => runJobs(replica, featureJobs);
