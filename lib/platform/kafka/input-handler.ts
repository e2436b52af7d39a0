/**
 * Turns an input's messages into stored records. It decodes, maps and validates them, and dead-letters those that fail.
 */
import type { KafkaMessage } from 'kafkajs';
import { UserError } from '../../base/errors.ts';
import { parseMapping } from '../../records/mapping.ts';
import { buildMappingKey, buildRuleGetters, type SavedMapping } from '../../records/profile.ts';
import { isObject } from '../../records/values.ts';
import { readState } from '../clickhouse/key-value.ts';
import { ERASED_REASON, type Input, readBatch } from '../inputs/input.ts';
import { loadPositions } from '../inputs/redeliveries.ts';
import type { ServiceContext } from '../process/service.ts';
import { type ChangeReader, createChangeReader } from './change-reader.ts';
import type { KafkaConnection } from './connection.ts';
import type { MessageBatch, MessageHandler } from './consumer.ts';
import { sendDeadLetters } from './dead-letters.ts';
import { unwrapPayload } from './debezium.ts';
import { createValueDecoder, type Decode } from './serialization.ts';
import { MAX_MESSAGE_BYTES } from './topics.ts';

const NO_BYTES = Buffer.alloc(0);
const MAX_REASON_LENGTH = 500;

/** One record of a message, or the error that stands for all of them. */
interface Entry {
  partition: number;
  message: KafkaMessage & { batchContext?: { maxTimestamp: string } };
  /** Set for a replayed dead letter: when it first arrived. */
  arrived?: number;
  record?: unknown;
  error?: unknown;
}

function buildReader(context: ServiceContext, input: Input, mappingPairs: string[]): ChangeReader {
  const mapping = parseMapping(mappingPairs);
  const unknownField = Object.keys(mapping).find((field) => !input.schema.fields.some(({ name }) => name === field));
  if (unknownField) {
    const problem = `The mapping for ${input.name} sets "${unknownField}", which is not one of their fields.`;
    throw new UserError('usage', problem);
  }
  return createChangeReader(input, { timeZone: context.settings.timeZone, mapping });
}

interface InputHandler extends MessageHandler<Entry[]> {
  /** `arrived` is given for a dead letter that is being replayed. */
  read(batch: MessageBatch, arrived?: number): Promise<Entry[]>;
}

/** Stores the records whose offsets were stored before as a redelivery, and the others as new versions. */
async function storeVersioned(
  context: ServiceContext,
  input: Input,
  topic: string,
  records: unknown[],
  entries: Entry[],
): Promise<unknown> {
  if (entries[0].arrived !== undefined) {
    return input.store(context, records, 'kafka', { arrivedAt: entries.map(({ arrived = 0 }) => arrived) });
  }
  const positions = await loadPositions(context.store, topic);
  const repeated: unknown[] = [];
  const fresh: unknown[] = [];
  entries.forEach(({ partition, message }, index) => {
    // Our patch of kafkajs skips each message's own timestamp, so this takes that of its batch.
    const isNew = positions.advance(partition, Number(message.offset), Number(message.batchContext?.maxTimestamp ?? 0));
    (isNew ? fresh : repeated).push(records[index]);
  });
  if (repeated.length > 0) await input.store(context, repeated, 'kafka', { isRedelivery: true });
  if (fresh.length > 0) await input.store(context, fresh, 'kafka');
  return positions.save();
}

/** A saved mapping is looked up for each batch, so that a correction needs no restart. */
async function loadSavedReader({ store, settings }: ServiceContext, input: Input, name: string): Promise<ChangeReader> {
  const saved = await readState<SavedMapping | null>(store, buildMappingKey(name));
  if (saved?.kind !== input.name) {
    const advice = 'Save one with `adkeep import --save-mapping`, or write FIELD=PATH pairs.';
    throw new UserError('usage', `There is no saved mapping "${name}" for ${input.name}. ${advice}`);
  }
  return createChangeReader(input, {
    timeZone: settings.timeZone,
    mapping: saved.resolved.fields,
    getters: buildRuleGetters(input.schema, saved.resolved),
  });
}

/** The setting is either FIELD=PATH pairs, or the name of a saved mapping. */
function prepareReader(context: ServiceContext, input: Input, setting: string[]): () => Promise<ChangeReader> {
  if (setting.length === 1 && !setting[0].includes('=')) return () => loadSavedReader(context, input, setting[0]);
  const reader = buildReader(context, input, setting);
  return async () => reader;
}

/** A tombstone deletes the row that its key names. Any other message without a value is a mistake. */
function readTombstoneKey(key: Buffer | null, decodeKey: Decode): unknown {
  try {
    const row = key && unwrapPayload(decodeKey(key));
    if (isObject(row)) return row;
  } catch {
    // The key is plain text, such as a unit's id.
  }
  throw new UserError('invalid', 'the message has no value');
}

function unwrapEntry({ record, error }: Entry): unknown {
  if (error) throw error;
  return record;
}

/** `onWritten` is told after each write how many records were stored, and why each of the others was rejected. */
export function createInputHandler(
  connection: KafkaConnection,
  context: ServiceContext,
  input: Input,
  onWritten?: (stored: number, reasons: string[]) => unknown,
): InputHandler {
  const topic = connection.settings.topicName(input.name);
  const prepareDecoder = createValueDecoder(input.schema, connection.registry, `${topic}-value`);
  const prepareKeyDecoder = createValueDecoder(input.schema, connection.registry, `${topic}-key`);
  /** The key of each partition's last message, if that was a delete. Debezium follows a delete with a tombstone. */
  const deletedKeys = new Map<number, Buffer>();
  const loadReader = prepareReader(context, input, connection.settings.fieldMapping(input.name));

  async function read({ partition, messages }: MessageBatch, arrived?: number): Promise<Entry[]> {
    const reader = await loadReader();
    const decode = await prepareDecoder(messages.map(({ value }) => value ?? NO_BYTES));
    const decodeKey = await prepareKeyDecoder(messages.filter(({ value }) => !value).map(({ key }) => key ?? NO_BYTES));

    function readMessage(message: KafkaMessage): unknown[] {
      const { key, value } = message;
      const deletedKey = deletedKeys.get(partition);
      deletedKeys.delete(partition);
      // Our patch of kafkajs puts one such message in the place of a batch that it could not decode.
      if ('unreadable' in message) throw new UserError('invalid', String(message.unreadable));
      if (!value) {
        if (key && deletedKey?.equals(key)) return [];
        return reader.read({ isDelete: true, before: readTombstoneKey(key, decodeKey) });
      }
      if (value.length === 0) throw new UserError('invalid', 'the message has no value');
      if (value.length > MAX_MESSAGE_BYTES) {
        throw new UserError('too-large', `the message is over ${MAX_MESSAGE_BYTES / 2 ** 20} MB`);
      }
      const change = reader.parse(decode(value));
      if (change.isDelete && key) deletedKeys.set(partition, key);
      return reader.read(change);
    }

    const entries: Entry[] = [];
    for (const message of messages) {
      try {
        for (const record of readMessage(message)) entries.push({ partition, message, arrived, record });
      } catch (error) {
        entries.push({ partition, message, arrived, error });
      }
    }
    return entries;
  }

  /** The checks that ask the store are made here, once for all the batches, and as late as they can be. */
  async function write(batches: Entry[][]): Promise<void> {
    const entries = ([] as Entry[]).concat(...batches);
    const { records, indexes, errors } = await readBatch(input, context, entries, unwrapEntry);
    if (records.length > 0) {
      const valid = indexes.map((index) => entries[index]);
      await (input.isVersioned
        ? storeVersioned(context, input, topic, records, valid)
        : input.store(context, records, 'kafka'));
    }
    // Dead letters are kept for ever, so an erased advertiser's messages are only counted.
    const deadLetters = errors
      .filter(({ reason }) => reason !== ERASED_REASON)
      .map(({ index, reason }) => {
        const { partition, message, arrived = Date.now() } = entries[index];
        return { input: input.name, topic, partition, reason: reason.slice(0, MAX_REASON_LENGTH), arrived, message };
      });
    await sendDeadLetters(connection, deadLetters);
    const reasons = errors.map(({ reason }) => reason);
    await onWritten?.(records.length, reasons);
  }

  return { read, write };
}
