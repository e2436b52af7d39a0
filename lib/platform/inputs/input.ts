/** How a feature declares a kind of record that it accepts. */
import type { RecordSchema } from '../../../schemas/avro.ts';
import { UserError } from '../../base/errors.ts';
import type { ServiceContext } from '../process/service.ts';
import { loadErasureScreen, NOBODY_ERASED } from './erasures.ts';

/** What became of a batch of valid records. A duplicate changed nothing. */
export interface StoreCounts {
  stored: number;
  duplicate: number;
}

/** What the transport knows of records that it may have brought before, or that it brings late. */
export interface Provenance {
  /** They have the Kafka offsets of stored records, or repeat an HTTP batch. */
  isRedelivery?: boolean;
  /** For replayed dead letters: when each of them first arrived, in milliseconds since 1970. */
  arrivedAt?: number[];
}

type Reasons = (string | undefined)[];

/** A kind of record that users send. One declaration gives both `POST /v1/NAME` and the Kafka topic of that name. */
export interface Input<Item = unknown> {
  name: string;
  schema: RecordSchema;
  /** The service that consumes the topic in a cluster. */
  service: 'ingest' | 'auction-log';
  /** Set for an input that has no batch route, because its feature offers another route in its place. */
  kafkaOnly?: boolean;
  /** Set if `store` only passes the records on to Kafka. They are then read without the store, which may be down. */
  isRelayed?: boolean;
  /** Set if a record that is sent again replaces a later version, so that a redelivery must be told apart from it. */
  isVersioned?: boolean;
  /**
   * Set if a change stream may delete a record. The delete is stored as a version that has only the record's key and
   * the values in `blank`. It must give each field of `key` that the table has, and may leave out those of `optionalKey`.
   */
  withdrawal?: { key: string[]; optionalKey: string[]; blank: object };
  /** Checks what the schema cannot express, and returns, in the place of each record to reject, the reason. */
  validate?(records: Item[], service: ServiceContext): Reasons | Promise<Reasons>;
  /**
   * Resolves when the records are durable. Only an HTTP sender is told how many were duplicates, so for Kafka a feature
   * may skip that query and count every record as stored.
   */
  store(
    service: ServiceContext,
    records: Item[],
    transport: 'http' | 'kafka',
    provenance?: Provenance,
  ): Promise<StoreCounts>;
}

export interface RecordError {
  /** The index of its entry. */
  index: number;
  reason: string;
}

/** Reasons are stored, so this one does not name the advertiser. */
export const ERASED_REASON = 'its advertiser has been erased';

/**
 * Reads a batch, keeps erased advertisers out of it, and validates it. `read` gives one record, or throws. `indexes`
 * has the index of each valid record's entry.
 */
export async function readBatch<Entry>(
  input: Input,
  service: ServiceContext,
  entries: Entry[],
  read: (entry: Entry) => unknown,
): Promise<{ records: unknown[]; indexes: number[]; errors: RecordError[] }> {
  const screen = input.isRelayed ? NOBODY_ERASED : await loadErasureScreen(service.store);
  const records: unknown[] = [];
  const indexes: number[] = [];
  const errors: RecordError[] = [];
  entries.forEach((entry, index) => {
    try {
      const record = screen.apply(input.schema, read(entry));
      if (record === undefined) throw new UserError('invalid', ERASED_REASON);
      records.push(record);
      indexes.push(index);
    } catch (error) {
      const prefix = error instanceof UserError ? '' : 'cannot be read: ';
      errors.push({ index, reason: prefix + (error as Error).message });
    }
  });
  const reasons = (await input.validate?.(records, service)) ?? [];
  reasons.forEach((reason, position) => {
    if (reason) errors.push({ index: indexes[position], reason });
  });
  const isValid = (_: unknown, position: number): boolean => !reasons[position];
  errors.sort((a, b) => a.index - b.index);
  return { records: records.filter(isValid), indexes: indexes.filter(isValid), errors };
}
