/** An operator's commands for a cluster. */
import { pino } from 'pino';
import { AUCTION_INPUTS, DAY_INPUTS, inputsOf } from '../../../services/inputs.ts';
import { TOPICS } from '../../alerts/outbox/topics.ts';
import { UserError } from '../../base/errors.ts';
import type { Ports } from '../process/context.ts';
import { createMetrics } from '../process/metrics.ts';
import { caughtUp, createTopics, lagOf, openStream, type Stream } from './connection.ts';
import { DEAD_LETTERS, type DeadLetter, deadLetterTopic, readDeadLetters } from './dead-letters.ts';
import { type Input, intake } from './intake.ts';
import { streamSettings } from './settings.ts';

const log = pino({ level: 'silent' });

/** A command, unlike a service, does not wait for a Kafka that is down. */
async function withStream<Result>(work: (stream: Stream) => Promise<Result>): Promise<Result> {
  const stream = openStream(streamSettings(), log);
  try {
    return await work(stream);
  } catch (error) {
    if (!(error as Error).name.startsWith('KafkaJS')) throw error;
    // A refusal to create topics keeps its reasons in a list.
    const { message, type, topic } = (error as AggregateError).errors?.[0] ?? error;
    const advice = type === 'UNKNOWN_TOPIC_OR_PARTITION' ? '. Run `adkeep cluster setup`.' : '';
    throw new UserError(
      'conflict',
      `Kafka at ${stream.settings.kafkaBrokers}${topic ? `, topic ${topic}` : ''}: ${message}${advice}`,
    );
  } finally {
    await stream.close();
  }
}

/** What `ports.caughtUp` is for a command that is pointed at a cluster. */
export const waitForKafka = (): Promise<void> =>
  withStream((stream) => caughtUp(stream, [...DAY_INPUTS, ...AUCTION_INPUTS]));

/** With nobody to wake, an alert goes out at the scorer's next turn. */
function inputsFor(ports: Ports, stream: Stream): Input[] {
  const service = { ...ports, log, metrics: createMetrics(), wake: () => {} };
  return Object.values(inputsOf(service, stream.settings)).flat();
}

/** Opening the store has already made its tables. */
export const setUp = (ports: Ports, partitions: number) =>
  withStream(async (stream) => {
    const layouts = [...inputsFor(ports, stream), ...TOPICS].map(({ name }) => ({ name, partitions }));
    return { topics: await createTopics(stream, [...layouts, deadLetterTopic]) };
  });

export const listDeadLetters = (most: number) =>
  withStream(async (stream) => {
    const letters: DeadLetter[] = [];
    await readDeadLetters(stream, { most }, (some) => void letters.push(...some));
    const items = letters.map(({ topic, partition, reason, message: { offset, key, value } }) => {
      const bytes = { key: key?.toString() ?? null, value_base64: value?.toString('base64') ?? null };
      return { topic, partition, offset: Number(offset), reason, ...bytes };
    });
    return { waiting: await lagOf(stream, DEAD_LETTERS), items };
  });

/**
 * Reads each waiting letter again, under today's settings, and stores it. Nothing is written to its first topic, which
 * may be the user's own and have other readers. One that still fails becomes a new letter.
 */
export const replayDeadLetters = (ports: Ports) =>
  withStream(async (stream) => {
    const total = { stored: 0, rejected: 0 };
    function note(stored: number, reasons: string[]): void {
      total.stored += stored;
      total.rejected += reasons.length;
    }
    const handlers = inputsFor(ports, stream).map((input) => ({ name: input.name, ...intake(stream, input, note) }));
    await readDeadLetters(stream, { settle: true }, async (letters) => {
      for (const { name, read, write } of handlers) {
        const batches = [];
        for (const { input, partition, message } of letters) {
          if (input === name) batches.push(await read({ partition, messages: [message] }));
        }
        await write(batches);
      }
    });
    return total;
  });

/** Gives up on the waiting letters. Their bytes stay in the topic. */
export const dismissDeadLetters = () =>
  withStream(async (stream) => {
    let dismissed = 0;
    await readDeadLetters(stream, { settle: true }, (letters) => {
      dismissed += letters.length;
    });
    return { dismissed };
  });
