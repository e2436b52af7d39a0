/**
 * Turns an input's messages into stored records. It decodes, maps and validates them, and dead-letters those that fail.
 */
import { UserError } from '../../base/errors.ts';
import { parseMapping } from '../../records/mapping.ts';
import { recordReader } from '../../records/reader.ts';
import { type Input, readBatch } from '../inputs/input.ts';
import type { ServiceContext } from '../process/service.ts';
import type { KafkaConnection } from './connection.ts';
import type { MessageHandler } from './consumer.ts';
import { type DeadLetter, sendDeadLetters } from './dead-letters.ts';
import { createValueDecoder } from './serialization.ts';
import { MAX_MESSAGE_BYTES } from './topics.ts';

const NO_BYTES = Buffer.alloc(0);
const MAX_REASON_LENGTH = 500;

interface DecodedBatch {
  records: unknown[];
  deadLetters: DeadLetter[];
}

/**
 * Builds the function that maps and validates one decoded value. That function throws a UserError for an invalid one.
 */
function buildReader(context: ServiceContext, input: Input, mappingPairs: string[]): (raw: unknown) => unknown {
  const mapping = parseMapping(mappingPairs);
  const unknownField = Object.keys(mapping).find((field) => !input.schema.fields.some(({ name }) => name === field));
  if (unknownField) {
    const problem = `The mapping for ${input.name} sets "${unknownField}", which is not one of their fields.`;
    throw new UserError('usage', problem);
  }
  return recordReader(input.schema, { timeZone: context.settings.timeZone, mapping });
}

/** `onWritten` is told after each write how many records were stored, and why each of the others was rejected. */
export function createInputHandler(
  connection: KafkaConnection,
  context: ServiceContext,
  input: Input,
  onWritten?: (stored: number, reasons: string[]) => unknown,
): MessageHandler<DecodedBatch> {
  const topic = connection.settings.topicName(input.name);
  const prepareDecoder = createValueDecoder(input.schema, connection.registry);
  const readRecord = buildReader(context, input, connection.settings.fieldMapping(input.name));
  return {
    async read({ partition, messages }) {
      const decode = await prepareDecoder(messages.map(({ value }) => value ?? NO_BYTES));
      const { records, errors } = await readBatch(input, context, messages, (message) => {
        const { value } = message;
        // Our patch of kafkajs puts one such message in the place of a batch that it could not decode.
        if ('unreadable' in message) throw new UserError('invalid', String(message.unreadable));
        if (!value?.length) throw new UserError('invalid', 'the message has no value');
        if (value.length > MAX_MESSAGE_BYTES) {
          throw new UserError('too-large', `the message is over ${MAX_MESSAGE_BYTES / 2 ** 20} MB`);
        }
        return readRecord(decode(value));
      });
      const deadLetters = errors.map(({ index, reason }) => ({
        input: input.name,
        topic,
        partition,
        reason: reason.slice(0, MAX_REASON_LENGTH),
        message: messages[index],
      }));
      return { records, deadLetters };
    },
    async write(batches) {
      const records = batches.flatMap((batch) => batch.records);
      const deadLetters = batches.flatMap((batch) => batch.deadLetters);
      if (records.length > 0) await input.store(context, records, 'kafka');
      await sendDeadLetters(connection, deadLetters);
      const reasons = deadLetters.map(({ reason }) => reason);
      await onWritten?.(records.length, reasons);
    },
  };
}
