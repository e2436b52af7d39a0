/** The connection to Kafka. Topics go by our short names, such as "reports"; the settings give the real ones. */
import { setTimeout as sleep } from 'node:timers/promises';
import kafkajs, { type Admin, type Kafka, type Message } from 'kafkajs';
import type { Logger } from 'pino';
import { sumOf } from '../../base/numbers.ts';
import { kafkaClient } from './client.ts';
import { openRegistry, type Registry } from './schema-registry.ts';
import type { StreamSettings } from './settings.ts';

/** Brokers refuse a batch over 1 MB unless told otherwise. */
const BATCH_BYTES = 900_000;

/** What a consumer group has still to do in one partition: the offsets from `next` up to, but not including, `end`. */
export interface Backlog {
  partition: number;
  next: number;
  end: number;
}

export interface Stream {
  kafka: Kafka;
  settings: StreamSettings;
  registry?: Registry;
  log: Logger;
  admin(): Promise<Admin>;
  groupOf(name: string): string;
  /** Resolves when every in-sync replica has the messages. Any that the topic finds too large go through `shorten`. */
  publish(name: string, messages: Message[], shorten?: (message: Message) => Message): Promise<void>;
  backlog(name: string): Promise<Backlog[]>;
  close(): Promise<void>;
}

function* batchesOf(messages: Message[]): Generator<Message[]> {
  let [start, bytes] = [0, 0];
  for (const [at, { key, value, headers = {} }] of messages.entries()) {
    const parts = [key, value, ...Object.entries(headers).flat(2)];
    const size = sumOf(parts, (part) => 8 + Buffer.byteLength(part ?? ''));
    if (bytes + size > BATCH_BYTES && at > start) {
      yield messages.slice(start, at);
      [start, bytes] = [at, 0];
    }
    bytes += size;
  }
  if (start < messages.length) yield messages.slice(start);
}

/** Connects on first use, so that a service can start before the brokers do. */
export function openStream(settings: StreamSettings, log: Logger): Stream {
  const kafka = kafkaClient(settings, log);
  const admin = kafka.admin();
  // This partitioner is murmur2, as in Java's client.
  const createPartitioner = kafkajs.Partitioners.DefaultPartitioner;
  const producer = kafka.producer({ createPartitioner, allowAutoTopicCreation: false });
  const stream: Stream = {
    kafka,
    settings,
    registry: settings.registryUrl ? openRegistry(settings.registryUrl) : undefined,
    log,
    admin: () => admin.connect().then(() => admin),
    groupOf: (name) => `${settings.prefix}.${name}`,
    async publish(name, all, shorten) {
      const options = { topic: settings.topicOf(name), acks: -1, compression: kafkajs.CompressionTypes.GZIP };
      for (const messages of batchesOf(all)) {
        await producer.connect();
        await producer.send({ ...options, messages }).catch((error) => {
          if (!shorten || error.type !== 'MESSAGE_TOO_LARGE') throw error;
          return producer.send({ ...options, messages: messages.map(shorten) });
        });
      }
    },
    async backlog(name) {
      const topic = settings.topicOf(name);
      await admin.connect();
      const bounds = await admin.fetchTopicOffsets(topic);
      const [{ partitions }] = await admin.fetchOffsets({ groupId: stream.groupOf(name), topics: [topic] });
      return bounds.map(({ partition, low, high }) => {
        const committed = partitions.find((each) => each.partition === partition)?.offset ?? 0;
        return { partition, next: Math.max(Number(committed), Number(low)), end: Number(high) };
      });
    },
    async close() {
      await Promise.all([producer.disconnect(), admin.disconnect()]);
    },
  };
  return stream;
}

export async function lagOf(stream: Stream, name: string): Promise<number> {
  return sumOf(await stream.backlog(name), ({ next, end }) => Math.max(0, end - next));
}

/**
 * Resolves when everything that is in these topics now has been stored, by whichever replica. It keeps no state of its
 * own: a committed offset is the proof. It has no time limit, or a steady lag would keep a day from ever closing.
 */
export async function caughtUp(stream: Stream, names: string[], signal?: AbortSignal): Promise<void> {
  const backlogs = await Promise.all(names.map((name) => stream.backlog(name)));
  for (const [at, name] of names.entries()) {
    const ends = new Map(backlogs[at].map(({ partition, end }) => [partition, end]));
    let backlog = backlogs[at];
    while (backlog.some(({ partition, next }) => next < (ends.get(partition) ?? 0))) {
      await sleep(100, undefined, { signal });
      backlog = await stream.backlog(name);
    }
  }
}

export interface TopicLayout {
  name: string;
  partitions: number;
  config?: Record<string, string>;
}

/** Creates the topics that are missing, and changes none that exists. */
export async function createTopics(
  stream: Stream,
  layouts: TopicLayout[],
): Promise<Array<{ topic: string; created: boolean }>> {
  const admin = await stream.admin();
  const existing = await admin.listTopics();
  const { brokers } = await admin.describeCluster();
  const replicationFactor = Math.min(3, brokers.length);
  const shared = {
    // With one replica in sync, "all replicas have it" would mean one disk.
    'min.insync.replicas': replicationFactor === 3 ? '2' : '1',
    // The log of the largest auction is over Kafka's usual limit of 1 MB.
    'max.message.bytes': String(8 << 20),
  };
  const topics = layouts.map(({ name, partitions, config }) => ({
    topic: stream.settings.topicOf(name),
    numPartitions: partitions,
    replicationFactor,
    configEntries: Object.entries({ ...shared, ...config }).map(([name, value]) => ({ name, value })),
  }));
  const missing = topics.filter(({ topic }) => !existing.includes(topic));
  // kafkajs's own wait for leaders fails while a new topic is still unknown to the broker.
  if (missing.length > 0) await admin.createTopics({ topics: missing, waitForLeaders: false, timeout: 30_000 });
  return topics.map(({ topic }) => ({ topic, created: !existing.includes(topic) }));
}
