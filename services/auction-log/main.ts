/** Stores auction logs and their feedback from Kafka. */
import { consumeInputs, type Replica } from '../replica.ts';

export default (replica: Replica): void => consumeInputs(replica, 'auction-log');
