/**
 * The consumer loop. Messages are fetched and read into a bounded queue; one writer takes all that is in it, stores it
 * and then commits. So reading overlaps with storing, a trickle is handled at once, a flood makes large batches, and a
 * slow batch holds up neither heartbeats nor a rebalance.
 */
import { EventEmitter, once } from 'node:events';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import type { KafkaMessage } from 'kafkajs';
import { patiently } from '../../base/retry.ts';
import type { Stream } from './connection.ts';

/** Fetching pauses while the queue holds this much. */
const MOST_QUEUED = { messages: 50_000, bytes: 16 << 20 };

/** A few milliseconds' work, after which the writer and the other topics have their turn. */
const READ_AT_ONCE = 500;

/** kafkajs joins again by itself after these. Leaving the group over one would start another rebalance. */
const REBALANCING = ['REBALANCE_IN_PROGRESS', 'ILLEGAL_GENERATION', 'UNKNOWN_MEMBER_ID'];

export interface Batch {
  partition: number;
  messages: KafkaMessage[];
}

/** Either step is called again if it fails, so both must be safe to repeat. */
export interface Handler<Read> {
  read(batch: Batch): Read | Promise<Read>;
  /** Resolves when the batches are durable. */
  write(batches: Read[]): Promise<unknown>;
}

export interface Consumer {
  isMember(): boolean;
  /** Finishes the batch in hand, commits it and leaves the group. */
  stop(): Promise<void>;
}

const emptyQueue = <Read>() => ({ batches: [] as Read[], offsets: new Map<number, string>(), messages: 0, bytes: 0 });

/** One connection to the group. It resolves when stopped, and fails when kafkajs gives up. */
async function session<Read>(
  stream: Stream,
  name: string,
  handler: Handler<Read>,
  stopped: AbortSignal,
  onJoin: () => void,
): Promise<void> {
  const topic = stream.settings.topicOf(name);
  const sessionTimeout = stream.settings.takeoverMs;
  const heartbeatInterval = Math.min(1000, Math.ceil(sessionTimeout / 6));
  const consumer = stream.kafka.consumer({
    groupId: stream.groupOf(name),
    sessionTimeout,
    heartbeatInterval,
    // A fetch returns as soon as there is a message. This only bounds the time between heartbeats.
    maxWaitTimeInMs: heartbeatInterval,
    maxBytes: 1 << 20,
    allowAutoTopicCreation: false,
    retry: { restartOnFailure: async () => false },
  });
  const crashed = new AbortController();
  const signal = AbortSignal.any([stopped, crashed.signal]);
  const events = new EventEmitter();
  let queue = emptyQueue<Read>();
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

  async function enqueue({ partition, messages: all }: Batch, heartbeat: () => Promise<void>): Promise<void> {
    for (let first = 0; first < all.length; first += READ_AT_ONCE) {
      while (!signal.aborted && (queue.messages >= MOST_QUEUED.messages || queue.bytes >= MOST_QUEUED.bytes)) {
        events.emit('queued');
        await once(events, 'taken', { signal: AbortSignal.timeout(heartbeatInterval) }).catch(() => {});
        await heartbeat();
      }
      const messages = all.slice(first, first + READ_AT_ONCE);
      const read = await handler.read({ partition, messages });
      queue.batches.push(read);
      queue.messages += messages.length;
      for (const { value } of messages) queue.bytes += value?.length ?? 0;
      await nextTurn();
    }
  }

  async function write(): Promise<void> {
    const [{ batches, offsets }, takenIn] = [queue, generation];
    queue = emptyQueue();
    events.emit('taken');
    if (batches.length > 0) await patiently(() => handler.write(batches), stream.log.child({ topic }), signal);
    // A commit from before a rebalance could pull the new owner's offset back.
    if (takenIn !== generation) return;
    const commit = [...offsets].map(([partition, offset]) => ({ topic, partition, offset }));
    await consumer.commitOffsets(commit).catch((error) => {
      if (!REBALANCING.includes((error.cause ?? error).type)) throw error;
    });
  }

  try {
    await consumer.connect();
    await consumer.subscribe({ topic, fromBeginning: true });
    await consumer.run({ autoCommit: false, eachBatch: ({ batch, heartbeat }) => enqueue(batch, heartbeat) });
    while (!signal.aborted) {
      if (queue.offsets.size === 0 && queue.messages === 0) await once(events, 'queued', { signal });
      // Lets the other partitions of the same fetch join the batch.
      await sleep(0);
      await write();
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
export function consume<Read>(stream: Stream, name: string, handler: Handler<Read>): Consumer {
  const stopping = new AbortController();
  const log = stream.log.child({ topic: stream.settings.topicOf(name) });
  let isMember = false;
  const onJoin = (): void => {
    isMember = true;
    log.info('joined the consumer group');
  };
  const connect = (): Promise<void> =>
    session(stream, name, handler, stopping.signal, onJoin).finally(() => {
      isMember = false;
    });
  const running = patiently(connect, log, stopping.signal).catch(() => {});
  return {
    isMember: () => isMember,
    stop() {
      stopping.abort();
      return running;
    },
  };
}
