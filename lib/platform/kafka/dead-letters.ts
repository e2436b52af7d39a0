/** Messages that could not be read. Each keeps its key, bytes and headers; ours say where it came from, and why. */
import { EventEmitter, once } from 'node:events';
import type { KafkaMessage, Message } from 'kafkajs';
import type { Stream, TopicLayout } from './connection.ts';
import type { Batch } from './consumer.ts';

export const DEAD_LETTERS = 'dead-letters';

export const deadLetterTopic: TopicLayout = { name: DEAD_LETTERS, partitions: 1, config: { 'retention.ms': '-1' } };

export interface DeadLetter {
  /** Our name for the topic, such as "reports". */
  input: string;
  topic: string;
  partition: number;
  reason: string;
  /** As it first arrived, with that offset. */
  message: KafkaMessage;
}

function wrap({ message, ...origin }: DeadLetter): Message {
  const { key, value, offset } = message;
  const ours = Object.entries({ ...origin, offset }).map(([name, part]) => [`adkeep.${name}`, String(part)]);
  return { key, value, headers: { ...message.headers, ...Object.fromEntries(ours) } };
}

function unwrap(letter: KafkaMessage): DeadLetter {
  const header = (name: string): string => String(letter.headers?.[`adkeep.${name}`] ?? '');
  return {
    input: header('input'),
    topic: header('topic'),
    partition: Number(header('partition')),
    reason: header('reason'),
    message: { ...letter, offset: header('offset') },
  };
}

/** A letter that does not fit must not block its partition. Our headers still say where its bytes are. */
function withoutBytes({ headers = {} }: Message): Message {
  const ours = Object.entries(headers).filter(([name]) => name.startsWith('adkeep.'));
  const reason = `${headers['adkeep.reason']} (it is too large to be kept here)`;
  return { value: null, headers: { ...Object.fromEntries(ours), 'adkeep.reason': reason } };
}

export const sendDeadLetters = (stream: Stream, letters: DeadLetter[]): Promise<void> =>
  stream.publish(DEAD_LETTERS, letters.map(wrap), withoutBytes);

/** Kafka forgets the offsets of a group that has had no member for a week, and settled letters would then wait again. */
export async function renewSettledOffsets(stream: Stream): Promise<void> {
  const settled = (await stream.backlog(DEAD_LETTERS)).filter(({ next }) => next > 0);
  if (settled.length === 0) return;
  const partitions = settled.map(({ partition, next }) => ({ partition, offset: String(next) }));
  const [groupId, topic] = [stream.groupOf(DEAD_LETTERS), stream.settings.topicOf(DEAD_LETTERS)];
  await (await stream.admin()).setOffsets({ groupId, topic, partitions });
}

/**
 * Reads the letters that are waiting now, oldest first, and `most` of them at most. With `settle`, a letter stops
 * waiting once `handle` has resolved for it: a consumer group's offset marks how far that has come.
 */
export async function readDeadLetters(
  stream: Stream,
  { settle = false, most = Number.POSITIVE_INFINITY },
  handle: (letters: DeadLetter[]) => Promise<void> | void,
): Promise<void> {
  const topic = stream.settings.topicOf(DEAD_LETTERS);
  const waiting = (await stream.backlog(DEAD_LETTERS)).filter(({ next, end }) => next < end);
  const ends = new Map(waiting.map(({ partition, next, end }) => [partition, Math.min(end, next + most)]));
  if (ends.size === 0) return;
  const consumer = stream.kafka.consumer({
    groupId: stream.groupOf(DEAD_LETTERS),
    maxWaitTimeInMs: 100,
    retry: { retries: 0, restartOnFailure: async () => false },
  });
  const events = new EventEmitter();
  consumer.on(consumer.events.CRASH, ({ payload }) => events.emit('error', payload.error.cause ?? payload.error));

  async function read({ partition, messages }: Batch): Promise<void> {
    const end = ends.get(partition) ?? 0;
    const due = messages.filter(({ offset }) => Number(offset) < end);
    if (due.length === 0) return;
    await handle(due.map(unwrap));
    const next = Number(due[due.length - 1].offset) + 1;
    if (settle) await consumer.commitOffsets([{ topic, partition, offset: String(next) }]);
    if (next === end && ends.delete(partition) && ends.size === 0) events.emit('done');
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
