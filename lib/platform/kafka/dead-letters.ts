/**
 * The dead-letter topic, which holds the messages that were rejected. Each keeps its key, value and headers, and gains
 * headers that say where it came from and why. A letter is waiting until a consumer group's offset has moved past it.
 */
import { EventEmitter, once } from 'node:events';
import type { KafkaMessage, Message } from 'kafkajs';
import type { KafkaConnection } from './connection.ts';
import type { MessageBatch } from './consumer.ts';
import type { TopicSpec } from './topics.ts';

export const DEAD_LETTERS = 'dead-letters';

/** Dead letters are kept for ever. */
export const deadLetterTopic: TopicSpec = { name: DEAD_LETTERS, partitions: 1, config: { 'retention.ms': '-1' } };

export interface DeadLetter {
  /** Our name for the topic, such as "reports". */
  input: string;
  topic: string;
  partition: number;
  reason: string;
  /** When it was first read, in milliseconds since 1970. Its replay replaces nothing that came after that. */
  arrived: number;
  /** The message as it first arrived, with its offset in the original topic. */
  message: KafkaMessage;
}

function toMessage({ message, ...origin }: DeadLetter): Message {
  const { key, value, offset } = message;
  const ownHeaders = Object.entries({ ...origin, offset }).map(([name, part]) => [`adkeep.${name}`, String(part)]);
  return { key, value, headers: { ...message.headers, ...Object.fromEntries(ownHeaders) } };
}

function fromMessage(letter: KafkaMessage): DeadLetter {
  const header = (name: string): string => String(letter.headers?.[`adkeep.${name}`] ?? '');
  return {
    input: header('input'),
    topic: header('topic'),
    partition: Number(header('partition')),
    reason: header('reason'),
    arrived: Number(header('arrived')),
    message: { ...letter, offset: header('offset') },
  };
}

/**
 * A letter that is too large for the topic must not block its partition. Our headers still say where the original is.
 */
function dropPayload({ headers = {} }: Message): Message {
  const ownHeaders = Object.entries(headers).filter(([name]) => name.startsWith('adkeep.'));
  const reason = `${headers['adkeep.reason']} (it is too large to be kept here)`;
  return { value: null, headers: { ...Object.fromEntries(ownHeaders), 'adkeep.reason': reason } };
}

export const sendDeadLetters = (connection: KafkaConnection, letters: DeadLetter[]): Promise<void> =>
  connection.publish(DEAD_LETTERS, letters.map(toMessage), dropPayload);

/**
 * Commits the same offsets again. Kafka drops those of a group that is empty for a week, and settled letters would
 * return.
 */
export async function renewSettledOffsets(connection: KafkaConnection): Promise<void> {
  const settled = (await connection.fetchBacklog(DEAD_LETTERS)).filter(({ next }) => next > 0);
  if (settled.length === 0) return;
  const partitions = settled.map(({ partition, next }) => ({ partition, offset: String(next) }));
  const groupId = connection.groupId(DEAD_LETTERS);
  const topic = connection.settings.topicName(DEAD_LETTERS);
  const admin = await connection.admin();
  await admin.setOffsets({ groupId, topic, partitions });
}

/**
 * Reads up to `limit` of the letters that are waiting now, oldest first. With `commit`, a letter is settled, and so
 * stops waiting, once `handle` has resolved for it.
 */
export async function readDeadLetters(
  connection: KafkaConnection,
  { commit = false, limit = Number.POSITIVE_INFINITY },
  handle: (letters: DeadLetter[]) => Promise<void> | void,
): Promise<void> {
  const topic = connection.settings.topicName(DEAD_LETTERS);
  const waiting = (await connection.fetchBacklog(DEAD_LETTERS)).filter(({ next, end }) => next < end);
  const endOffsets = new Map(waiting.map(({ partition, next, end }) => [partition, Math.min(end, next + limit)]));
  if (endOffsets.size === 0) return;
  const consumer = connection.kafka.consumer({
    groupId: connection.groupId(DEAD_LETTERS),
    maxWaitTimeInMs: 100,
    retry: { retries: 0, restartOnFailure: async () => false },
  });
  const events = new EventEmitter();
  consumer.on(consumer.events.CRASH, ({ payload }) => events.emit('error', payload.error.cause ?? payload.error));

  async function read({ partition, messages }: MessageBatch): Promise<void> {
    const end = endOffsets.get(partition) ?? 0;
    const due = messages.filter(({ offset }) => Number(offset) < end);
    if (due.length === 0) return;
    await handle(due.map(fromMessage));
    const next = Number(due[due.length - 1].offset) + 1;
    if (commit) await consumer.commitOffsets([{ topic, partition, offset: String(next) }]);
    if (next === end && endOffsets.delete(partition) && endOffsets.size === 0) events.emit('done');
  }

  try {
    await consumer.connect();
    await consumer.subscribe({ topic, fromBeginning: true });
    await Promise.all([
      once(events, 'done'),
      consumer.run({ autoCommit: false, eachBatch: ({ batch }) => read(batch) }),
    ]);
  } finally {
    await consumer.disconnect();
  }
}
