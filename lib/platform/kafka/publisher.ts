/** Encodes records and writes them to one topic. */
import type { RecordSchema } from '../../../schemas/avro.ts';
import type { KafkaConnection } from './connection.ts';
import { createValueEncoder } from './serialization.ts';

export type Publish = (entries: Array<{ key: string; record: unknown }>) => Promise<void>;

/** The schema is registered on first use, so that a service can start while the schema registry is down. */
export function createPublisher(connection: KafkaConnection, name: string, schema: RecordSchema): Publish {
  let cachedEncoder: ((record: unknown) => Buffer) | undefined;
  return async (entries) => {
    const encode =
      cachedEncoder ?? (await createValueEncoder(schema, connection.settings.topicName(name), connection.registry));
    cachedEncoder = encode;
    await connection.publish(
      name,
      entries.map(({ key, record }) => ({ key, value: encode(record) })),
    );
  };
}
