import type { RecordSchema } from '../../../schemas/avro.ts';
import type { Stream } from './connection.ts';
import { valueEncoder } from './serialization.ts';

export type Publish = (entries: Array<{ key: string; record: unknown }>) => Promise<void>;

/** Writes records to one topic. The schema is registered on first use, so that a service starts without the registry. */
export function publisher(stream: Stream, name: string, schema: RecordSchema): Publish {
  let known: ((record: unknown) => Buffer) | undefined;
  return async (entries) => {
    const encode = known ?? (await valueEncoder(schema, stream.settings.topicOf(name), stream.registry));
    known = encode;
    await stream.publish(
      name,
      entries.map(({ key, record }) => ({ key, value: encode(record) })),
    );
  };
}
