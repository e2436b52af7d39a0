/**
 * A process's connection to Kafka. Callers use our short topic names, such as "reports", and the settings give the real
 * ones.
 */
import { sumBy } from 'es-toolkit';
import kafkajs, { type Admin, type Kafka, type Message } from 'kafkajs';
import type { Logger } from 'pino';
import { createKafkaClient } from './client.ts';
import { createOauthTokenSource } from './oauth.ts';
import { openSchemaRegistry, type SchemaRegistry } from './schema-registry.ts';
import type { KafkaSettings } from './settings.ts';

/** By default, brokers refuse a batch of over 1 MB. */
const MAX_BATCH_BYTES = 900_000;
/** An allowance for the length prefix of each key, value and header. */
const PREFIX_BYTES = 8;
const ALL_IN_SYNC_REPLICAS = -1;

/**
 * What a consumer group has not yet committed in one partition: the offsets from `next` up to but not including `end`.
 */
export interface Backlog {
  partition: number;
  next: number;
  end: number;
}

export interface KafkaConnection {
  kafka: Kafka;
  settings: KafkaSettings;
  registry?: SchemaRegistry;
  log: Logger;
  admin(): Promise<Admin>;
  /** Resolves when a broker has answered a request. */
  ping(): Promise<unknown>;
  /** Each topic has a consumer group of its own. */
  groupId(name: string): string;
  /**
   * Resolves when every in-sync replica has the messages. If the broker refuses a batch as too large, its messages are
   * passed through `shorten` and sent once more.
   */
  publish(name: string, messages: Message[], shorten?: (message: Message) => Message): Promise<void>;
  fetchBacklog(name: string): Promise<Backlog[]>;
  close(): Promise<void>;
}

/** Splits messages into batches that a broker accepts. A message that is over the limit by itself is sent alone. */
export function* splitIntoBatches(messages: Message[]): Generator<Message[]> {
  let start = 0;
  let batchBytes = 0;
  for (const [index, { key, value, headers = {} }] of messages.entries()) {
    const parts = [key, value, ...Object.entries(headers).flat(2)];
    const messageBytes = sumBy(parts, (part) => PREFIX_BYTES + Buffer.byteLength(part ?? ''));
    if (batchBytes + messageBytes > MAX_BATCH_BYTES && index > start) {
      yield messages.slice(start, index);
      start = index;
      batchBytes = 0;
    }
    batchBytes += messageBytes;
  }
  if (start < messages.length) yield messages.slice(start);
}

function connectRegistry(settings: KafkaSettings): SchemaRegistry | undefined {
  const { registryUrl, registryOauth, registryToken = '' } = settings;
  if (!registryUrl) return undefined;
  const getToken = registryOauth ? createOauthTokenSource(settings) : async () => registryToken;
  return openSchemaRegistry(registryUrl, { ...settings, getToken });
}

/** Connects on first use, so that a service can start before the brokers do. */
export function connectKafka(settings: KafkaSettings, log: Logger): KafkaConnection {
  const kafka = createKafkaClient(settings, log);
  const admin = kafka.admin();
  // This partitioner hashes keys with murmur2, as Java's client does.
  const createPartitioner = kafkajs.Partitioners.DefaultPartitioner;
  const producer = kafka.producer({ createPartitioner, allowAutoTopicCreation: false });
  const groupId = (name: string): string => `${settings.prefix}.${name}`;
  return {
    kafka,
    settings,
    registry: connectRegistry(settings),
    log,
    admin: () => admin.connect().then(() => admin),
    ping: () => admin.connect().then(() => admin.describeCluster()),
    groupId,
    async publish(name, allMessages, shorten) {
      const topic = settings.topicName(name);
      const options = { topic, acks: ALL_IN_SYNC_REPLICAS, compression: kafkajs.CompressionTypes.GZIP };
      for (const messages of splitIntoBatches(allMessages)) {
        await producer.connect();
        await producer.send({ ...options, messages }).catch((error) => {
          if (!shorten || error.type !== 'MESSAGE_TOO_LARGE') throw error;
          return producer.send({ ...options, messages: messages.map(shorten) });
        });
      }
    },
    async fetchBacklog(name) {
      const topic = settings.topicName(name);
      await admin.connect();
      const watermarks = await admin.fetchTopicOffsets(topic);
      const [{ partitions: commits }] = await admin.fetchOffsets({ groupId: groupId(name), topics: [topic] });
      return watermarks.map(({ partition, low, high }) => {
        const committed = commits.find((commit) => commit.partition === partition)?.offset ?? 0;
        return { partition, next: Math.max(Number(committed), Number(low)), end: Number(high) };
      });
    },
    async close() {
      await Promise.all([producer.disconnect(), admin.disconnect()]);
    },
  };
}
