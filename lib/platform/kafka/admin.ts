/** What an operator's commands do to Kafka: create the topics, wait for the consumers, and deal with dead letters. */
import { pino } from 'pino';
import { DAY_MS } from '../../base/day.ts';
import { UserError } from '../../base/errors.ts';
import type { Input } from '../inputs/input.ts';
import type { Context } from '../process/context.ts';
import { createMetrics } from '../process/metrics.ts';
import { connectKafka, type KafkaConnection } from './connection.ts';
import { DEAD_LETTERS, type DeadLetter, deadLetterTopic, readDeadLetters } from './dead-letters.ts';
import { createInputHandler } from './input-handler.ts';
import { fetchLag, waitUntilCaughtUp } from './lag.ts';
import { readKafkaSettings } from './settings.ts';
import { createTopics } from './topics.ts';

const log = pino({ level: 'silent' });

/** Connects for the length of one command. Unlike a service, a command fails at once if Kafka is down. */
async function withKafka<Result>(work: (connection: KafkaConnection) => Promise<Result>): Promise<Result> {
  const connection = connectKafka(readKafkaSettings(), log);
  try {
    return await work(connection);
  } catch (error) {
    if (!(error as Error).name.startsWith('KafkaJS')) throw error;
    // When topics cannot be created, the reasons are in a list of inner errors.
    const { message, type, topic } = (error as AggregateError).errors?.[0] ?? error;
    const where = `Kafka at ${connection.settings.kafkaBrokers}${topic ? `, topic ${topic}` : ''}`;
    const advice = type === 'UNKNOWN_TOPIC_OR_PARTITION' ? '. Run `adkeep cluster setup`.' : '';
    throw new UserError('conflict', `${where}: ${message}${advice}`);
  } finally {
    await connection.close();
  }
}

/** Resolves when the services have stored everything that is now in the named topics. */
export const waitForKafka = (names: string[]): Promise<void> =>
  withKafka((connection) => waitUntilCaughtUp(connection, names));

/** Kafka would delete reports after a week even if they were unread. Auction logs are too large to keep for longer. */
const INGEST_TOPIC_CONFIG = { 'retention.ms': String(90 * DAY_MS) };

/** Creates the input, output and dead-letter topics, where they are missing. */
export const setUpTopics = (inputs: Input[], outputs: string[], partitions: number) =>
  withKafka(async (connection) => {
    const specs = [
      ...inputs.map(({ name, service }) => ({
        name,
        partitions,
        config: service === 'ingest' ? INGEST_TOPIC_CONFIG : {},
      })),
      ...outputs.map((name) => ({ name, partitions })),
    ];
    return { topics: await createTopics(connection, [...specs, deadLetterTopic]) };
  });

export const listDeadLetters = (limit: number) =>
  withKafka(async (connection) => {
    const letters: DeadLetter[] = [];
    await readDeadLetters(connection, { limit }, (batch) => void letters.push(...batch));
    const items = letters.map(({ topic, partition, reason, message: { offset, key, value } }) => {
      const bytes = { key: key?.toString() ?? null, value_base64: value?.toString('base64') ?? null };
      return { topic, partition, offset: Number(offset), reason, ...bytes };
    });
    return { waiting: await fetchLag(connection, DEAD_LETTERS), items };
  });

/**
 * Decodes each waiting dead letter again under the current settings, and stores it. One that still fails becomes a new
 * dead letter. Nothing is written to the original topic, which may be the user's own and have other consumers.
 */
export const replayDeadLetters = (context: Context, inputs: Input[]) =>
  withKafka(async (connection) => {
    // A command has no recurring jobs to wake, so any alert goes out on the scorer's next run.
    const serviceContext = { ...context, log, metrics: createMetrics(), wake: () => {} };
    const total = { stored: 0, rejected: 0 };
    function addToTotal(stored: number, reasons: string[]): void {
      total.stored += stored;
      total.rejected += reasons.length;
    }
    const handlers = new Map(
      inputs.map((input) => [input.name, createInputHandler(connection, serviceContext, input, addToTotal)]),
    );
    await readDeadLetters(connection, { commit: true }, async (letters) => {
      for (const [name, handler] of handlers) {
        const batches = [];
        for (const { input, partition, message, arrived } of letters) {
          if (input === name) batches.push(await handler.read({ partition, messages: [message] }, arrived));
        }
        await handler.write(batches);
      }
    });
    return total;
  });

/** Gives up on the waiting dead letters. Their bytes stay in the topic. */
export const dismissDeadLetters = () =>
  withKafka(async (connection) => {
    let dismissed = 0;
    await readDeadLetters(connection, { commit: true }, (letters) => {
      dismissed += letters.length;
    });
    return { dismissed };
  });
