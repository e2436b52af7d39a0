/** Our consumer and producer against three brokers, of which the one that leads is killed. */
import { pino } from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { startBrokers } from '../../infra/servers/index.ts';
import { connectKafka } from '../../lib/platform/kafka/connection.ts';
import { consume } from '../../lib/platform/kafka/consumer.ts';
import { waitUntilCaughtUp } from '../../lib/platform/kafka/lag.ts';
import { readKafkaSettings } from '../../lib/platform/kafka/settings.ts';
import { createTopics } from '../../lib/platform/kafka/topics.ts';
import { temporaryFolder } from '../support/adkeep.ts';
import { eventually } from '../support/server.ts';

test('no acknowledged message is lost when the leader of a partition and of the group is killed', async () => {
  const brokers = await startBrokers(temporaryFolder(), 3);
  onTestFinished(() => Promise.all(brokers.map((broker) => broker.kill())));
  function connect(order = brokers) {
    const env = { ADKEEP_KAFKA_BROKERS: order.map(({ address }) => address).join(), ADKEEP_TAKEOVER_MS: '5000' };
    const connection = connectKafka(readKafkaSettings(env), pino({ level: process.env.ADKEEP_LOG_LEVEL ?? 'silent' }));
    onTestFinished(() => connection.close());
    return connection;
  }
  const connection = connect();
  const admin = await connection.admin();
  await eventually(async () => expect((await admin.describeCluster()).brokers).toHaveLength(3));
  await createTopics(connection, [{ name: 'reports', partitions: 3 }]);
  const describe = async (topic) => (await admin.fetchTopicMetadata({ topics: [topic] })).topics[0].partitions;

  const stored = new Set();
  const consumer = consume(connection, 'reports', {
    read: ({ messages }) => messages.map(({ key }) => String(key)),
    write: async (batches) => batches.flat().map((key) => stored.add(key)),
  });
  onTestFinished(() => consumer.stop());
  const acknowledged = [];
  async function publish(rounds: number) {
    for (let round = 0; round < rounds; round++) {
      const keys = Array.from({ length: 30 }, (_, index) => `u${acknowledged.length + index}`);
      const messages = keys.map((key) => ({ key, value: key }));
      await eventually(() => connection.publish('reports', messages));
      acknowledged.push(...keys);
    }
  }
  await publish(5);
  await waitUntilCaughtUp(connection, ['reports']);

  const [{ leader }] = await describe('__consumer_offsets');
  const partitions = await describe('adkeep.reports');
  expect(partitions.map(({ replicas }) => replicas.length)).toEqual([3, 3, 3]);
  expect(partitions.map((partition) => partition.leader)).toContain(leader);
  const killed = brokers[leader - 1];
  const publishing = publish(15);
  await eventually(() => expect(acknowledged.length).toBeGreaterThan(200));
  await killed.kill();
  await publishing;
  await publish(5);
  await waitUntilCaughtUp(connection, ['reports']);
  expect([...stored].sort()).toEqual(acknowledged.sort());

  // A process that starts now finds the dead broker first in its list.
  const late = connect([killed, ...brokers.filter((broker) => broker !== killed)]);
  expect((await late.fetchBacklog('reports')).map(({ next, end }) => end - next)).toEqual([0, 0, 0]);
}, 600_000);
