/**
 * The consumer loop. Messages are fetched and decoded into a bounded queue. One writer takes everything in the queue,
 * stores it, and then commits the offsets. So decoding overlaps with storing, a single message is handled at once,
 * heavy traffic makes large batches, and a slow write delays neither the heartbeats nor a rebalance.
 */
import { EventEmitter, once } from 'node:events';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import type { KafkaMessage } from 'kafkajs';
import { retryForever } from '../../base/retry.ts';
import type { KafkaConnection } from './connection.ts';

/** Fetching pauses while the queue holds this much. */
const MAX_QUEUED = { messages: 50_000, bytes: 16 * 2 ** 20 };

const MAX_FETCH_BYTES = 2 ** 20;

/** This many messages take a few milliseconds to decode. The writer and the other topics then get their turn. */
const MESSAGES_PER_TURN = 500;

/** kafkajs rejoins by itself after these errors. Leaving the group because of one would start another rebalance. */
const REBALANCE_ERRORS = ['REBALANCE_IN_PROGRESS', 'ILLEGAL_GENERATION', 'UNKNOWN_MEMBER_ID'];

export interface MessageBatch {
  partition: number;
  messages: KafkaMessage[];
}

/** Either step is called again if it fails, so both must be safe to repeat. */
export interface MessageHandler<Decoded> {
  read(batch: MessageBatch): Decoded | Promise<Decoded>;
  /** Resolves when the batches are durable. */
  write(batches: Decoded[]): Promise<unknown>;
}

export interface Consumer {
  isMember(): boolean;
  /** Finishes the current batch, commits it and leaves the group. */
  stop(): Promise<void>;
}

interface Queue<Decoded> {
  batches: Decoded[];
  /** The offset to commit in each partition, once the batches are stored. */
  offsets: Map<number, string>;
  messages: number;
  bytes: number;
}

const emptyQueue = <Decoded>(): Queue<Decoded> => ({ batches: [], offsets: new Map(), messages: 0, bytes: 0 });

/** Runs one membership of the consumer group. It resolves when stopped, and fails when kafkajs gives up. */
async function runSession<Decoded>(
  connection: KafkaConnection,
  name: string,
  handler: MessageHandler<Decoded>,
  stopped: AbortSignal,
  onJoin: () => void,
): Promise<void> {
  const topic = connection.settings.topicName(name);
  const sessionTimeout = connection.settings.takeoverMs;
  const heartbeatInterval = Math.min(1000, Math.ceil(sessionTimeout / 6));
  const consumer = connection.kafka.consumer({
    groupId: connection.groupId(name),
    sessionTimeout,
    heartbeatInterval,
    // A fetch returns as soon as there is a message. This only bounds the time between heartbeats.
    maxWaitTimeInMs: heartbeatInterval,
    maxBytes: MAX_FETCH_BYTES,
    allowAutoTopicCreation: false,
    retry: { restartOnFailure: async () => false },
  });
  const crashed = new AbortController();
  const signal = AbortSignal.any([stopped, crashed.signal]);
  const events = new EventEmitter();
  let queue = emptyQueue<Decoded>();
  let generation = 0;

  consumer.on(consumer.events.CRASH, ({ payload }) => crashed.abort(payload.error));
  // After a rebalance every partition is fetched again from its committed offset, perhaps by another replica. The
  // queued messages are still written, since a fetch from before it may yet arrive and commit past them.
  consumer.on(consumer.events.GROUP_JOIN, () => {
    queue.offsets.clear();
    generation++;
    onJoin();
  });
  // This event also follows a batch that held only a transaction's marker, which eachBatch never sees.
  consumer.on(consumer.events.END_BATCH_PROCESS, ({ payload }) => {
    queue.offsets.set(payload.partition, String(Number(payload.lastOffset) + 1));
    events.emit('queued');
  });

  async function enqueue(
    { partition, messages: fetched }: MessageBatch,
    heartbeat: () => Promise<void>,
  ): Promise<void> {
    for (let first = 0; first < fetched.length; first += MESSAGES_PER_TURN) {
      while (!signal.aborted && (queue.messages >= MAX_QUEUED.messages || queue.bytes >= MAX_QUEUED.bytes)) {
        events.emit('queued');
        await once(events, 'taken', { signal: AbortSignal.timeout(heartbeatInterval) }).catch(() => {});
        await heartbeat();
      }
      const messages = fetched.slice(first, first + MESSAGES_PER_TURN);
      // The writer may swap the queue during this await, so the queue is looked up only after it.
      const decoded = await handler.read({ partition, messages });
      queue.batches.push(decoded);
      queue.messages += messages.length;
      for (const { key, value } of messages) queue.bytes += (key?.length ?? 0) + (value?.length ?? 0);
      await nextTurn();
    }
  }

  async function flush(): Promise<void> {
    const { batches, offsets } = queue;
    const generationAtStart = generation;
    queue = emptyQueue();
    events.emit('taken');
    if (batches.length > 0) await retryForever(() => handler.write(batches), connection.log.child({ topic }), signal);
    // A commit from before a rebalance could move the new owner's offset backwards.
    if (generationAtStart !== generation) return;
    const commit = [...offsets].map(([partition, offset]) => ({ topic, partition, offset }));
    await consumer.commitOffsets(commit).catch((error) => {
      if (!REBALANCE_ERRORS.includes((error.cause ?? error).type)) throw error;
    });
  }

  try {
    await consumer.connect();
    await consumer.subscribe({ topic, fromBeginning: true });
    await consumer.run({ autoCommit: false, eachBatch: ({ batch, heartbeat }) => enqueue(batch, heartbeat) });
    while (!signal.aborted) {
      if (queue.offsets.size === 0 && queue.messages === 0) await once(events, 'queued', { signal });
      // This pause lets the other partitions of the same fetch join the batch.
      await sleep(0);
      await flush();
    }
    signal.throwIfAborted();
  } catch (error) {
    if (!stopped.aborted) throw crashed.signal.reason ?? error;
  } finally {
    crashed.abort();
    await consumer.disconnect();
  }
}

/** Hands every message of a topic to `handler` at least once, in order within a partition, until stopped. */
export function consume<Decoded>(
  connection: KafkaConnection,
  name: string,
  handler: MessageHandler<Decoded>,
): Consumer {
  const stopping = new AbortController();
  const log = connection.log.child({ topic: connection.settings.topicName(name) });
  let isMember = false;
  const onJoin = (): void => {
    isMember = true;
    log.info('joined the consumer group');
  };
  const connect = (): Promise<void> =>
    runSession(connection, name, handler, stopping.signal, onJoin).finally(() => {
      isMember = false;
    });
  const running = retryForever(connect, log, stopping.signal).catch(() => {});
  return {
    isMember: () => isMember,
    stop() {
      stopping.abort();
      return running;
    },
  };
}
