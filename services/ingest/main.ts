/** Stores reports, actions and the sender's closes from Kafka, and rescores a unit when it acts. */
import { consumeInputs, type Replica } from '../replica.ts';

export default (replica: Replica): void => consumeInputs(replica, 'ingest');
