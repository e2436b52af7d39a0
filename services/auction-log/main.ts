/** The auction-log service stores auction logs and their feedback from Kafka. */
import { consumeInputs, type Replica } from '../../lib/platform/process/replica.ts';
import { inputs } from '../inputs.ts';

export const start = (replica: Replica): void => consumeInputs(replica, inputs);
