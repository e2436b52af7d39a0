/** Starts every server that a cluster needs, and sets up its topics and tables. */
import { join } from 'node:path';
import { pino } from 'pino';
import { openStore } from '../../lib/platform/clickhouse/store.ts';
import { connectKafka } from '../../lib/platform/kafka/connection.ts';
import { readKafkaSettings } from '../../lib/platform/kafka/settings.ts';
import { readSettings } from '../../lib/platform/process/settings.ts';
import { createDatabase, startClickHouse } from './clickhouse.ts';
import { installServers, runCommand, startKafka, startRedis, startService } from './index.ts';
import { startRegistry } from './registry.ts';

/** The returned `env` points a command at the cluster, and `stop` ends everything that was started. */
export async function startCluster(folder: string, settings: Record<string, string> = {}) {
  const started: Array<() => unknown> = [];
  async function track<Started extends { kill(): unknown }>(starting: Promise<Started>): Promise<Started> {
    const server = await starting;
    started.unshift(() => server.kill());
    return server;
  }
  async function stop(): Promise<void> {
    for (const step of started) await step();
  }

  try {
    await installServers();
    const kafka = await track(startKafka(folder));
    const redis = await track(startRedis());
    const clickhouse = await track(startClickHouse(join(folder, 'clickhouse')));
    const registry = await track(startRegistry());
    const env = {
      ADKEEP_KAFKA_BROKERS: kafka.address,
      ADKEEP_REDIS_URL: redis.url,
      ...createDatabase(clickhouse),
      ADKEEP_REGISTRY_URL: registry.url,
      ADKEEP_TOKEN: 'the-token-of-the-test-cluster',
      ...settings,
    };
    await runCommand(['cluster', 'setup', '--partitions', '4'], env);
    const store = await openStore(readSettings(env));
    const stream = connectKafka(readKafkaSettings(env), pino({ level: 'silent' }));
    started.unshift(store.close, stream.close);
    const start = (name: string, more = {}) => track(startService(name, { ...env, ...more }));
    return { kafka, redis, clickhouse, registry, env, store, stream, start, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

export type Cluster = Awaited<ReturnType<typeof startCluster>>;
