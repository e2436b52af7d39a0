/** How a feature declares a kind of record that it accepts. */
import type { RecordSchema } from '../../../schemas/avro.ts';
import type { ServiceContext } from '../process/service.ts';

/** What became of a batch of valid records. A duplicate changed nothing. */
export interface StoreCounts {
  stored: number;
  duplicate: number;
}

/** A kind of record that users send. One declaration gives both `POST /v1/NAME` and the Kafka topic of that name. */
export interface Input<Item = unknown> {
  name: string;
  schema: RecordSchema;
  /** The service that consumes the topic in a cluster. */
  service: 'ingest' | 'auction-log';
  /** Set for an input that has no batch route, because its feature offers another route in its place. */
  kafkaOnly?: boolean;
  /** Checks what the schema cannot express, and returns the reason if the record must be rejected. */
  validate?(record: Item, service: ServiceContext): string | undefined;
  /**
   * Resolves when the records are durable. Only an HTTP sender is told how many were duplicates, so for Kafka a feature
   * may skip that query and count every record as stored.
   */
  store(service: ServiceContext, records: Item[], transport: 'http' | 'kafka'): Promise<StoreCounts>;
}
