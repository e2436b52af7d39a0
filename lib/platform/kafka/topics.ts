/** Creates topics, with settings under which an acknowledged message survives the loss of a broker. */
import type { KafkaConnection } from './connection.ts';

const FULL_REPLICATION = 3;
/** The log of the largest auction is over Kafka's default limit of 1 MB. */
export const MAX_MESSAGE_BYTES = 8 * 2 ** 20;
const CREATE_TIMEOUT_MS = 30_000;

export interface TopicSpec {
  name: string;
  partitions: number;
  config?: Record<string, string>;
}

/** Creates the topics that are missing, and leaves the others as they are. */
export async function createTopics(
  connection: KafkaConnection,
  specs: TopicSpec[],
): Promise<Array<{ topic: string; created: boolean }>> {
  const admin = await connection.admin();
  const existing = await admin.listTopics();
  const { brokers } = await admin.describeCluster();
  const replicationFactor = Math.min(FULL_REPLICATION, brokers.length);
  const defaults = {
    // If one in-sync replica were enough, an acknowledged message could be on a single disk.
    'min.insync.replicas': replicationFactor === FULL_REPLICATION ? '2' : '1',
    'max.message.bytes': String(MAX_MESSAGE_BYTES),
  };
  const topics = specs.map(({ name, partitions, config }) => ({
    topic: connection.settings.topicName(name),
    numPartitions: partitions,
    replicationFactor,
    configEntries: Object.entries({ ...defaults, ...config }).map(([name, value]) => ({ name, value })),
  }));
  const missing = topics.filter(({ topic }) => !existing.includes(topic));
  // kafkajs's own wait for leaders fails while a new topic is still unknown to the broker.
  if (missing.length > 0)
    await admin.createTopics({ topics: missing, waitForLeaders: false, timeout: CREATE_TIMEOUT_MS });
  return topics.map(({ topic }) => ({ topic, created: !existing.includes(topic) }));
}
