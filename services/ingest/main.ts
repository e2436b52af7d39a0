/** The ingest service stores reports, actions, closes and redemptions from Kafka, and rescores a unit when it acts. */
import { consumeInputs, type Replica } from '../../lib/platform/process/replica.ts';
import { inputs } from '../inputs.ts';

export const start = (replica: Replica): void => consumeInputs(replica, inputs);
