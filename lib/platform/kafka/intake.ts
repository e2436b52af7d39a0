/** From messages to stored records: decode, map, validate, and set aside what fails. */
import type { RecordSchema } from '../../../schemas/avro.ts';
import { UserError } from '../../base/errors.ts';
import type { Stream } from './connection.ts';
import type { Handler } from './consumer.ts';
import { type DeadLetter, sendDeadLetters } from './dead-letters.ts';
import { valueDecoder } from './serialization.ts';

/** One kind of record that arrives by Kafka. */
export interface Input<Value = unknown> {
  name: string;
  schema: RecordSchema;
  /** Throws a UserError when the record is not valid. */
  read(raw: unknown): Value;
  /** Resolves when they are durable. */
  store(records: Value[]): Promise<unknown>;
}

const EMPTY = Buffer.alloc(0);

interface Sorted {
  records: unknown[];
  letters: DeadLetter[];
}

/** The handler for an input's topic. `note` hears how many records were stored, and the reasons of the rest. */
export function intake(
  stream: Stream,
  input: Input,
  note?: (stored: number, reasons: string[]) => unknown,
): Handler<Sorted> {
  const topic = stream.settings.topicOf(input.name);
  const decoderFor = valueDecoder(input.schema, stream.registry);
  return {
    async read({ partition, messages }) {
      const decode = await decoderFor(messages.map(({ value }) => value ?? EMPTY));
      const { records, letters }: Sorted = { records: [], letters: [] };
      for (const message of messages) {
        try {
          if (!message.value?.length) throw new UserError('invalid', 'the message has no value');
          records.push(input.read(decode(message.value)));
        } catch (error) {
          const reason = `${error instanceof UserError ? '' : 'cannot be read: '}${(error as Error).message}`;
          letters.push({ input: input.name, topic, partition, reason: reason.slice(0, 500), message });
        }
      }
      return { records, letters };
    },
    async write(batches) {
      const [records, letters] = [batches.flatMap((one) => one.records), batches.flatMap((one) => one.letters)];
      if (records.length > 0) await input.store(records);
      await sendDeadLetters(stream, letters);
      const reasons = letters.map(({ reason }) => reason);
      await note?.(records.length, reasons);
    },
  };
}
