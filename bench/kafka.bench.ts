/** Kafka to stored rows: the ingest service, a Python consumer and bare kafkajs, on one broker and one store. */
import { execFileSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { startCluster } from '../infra/servers/cluster.ts';
import { startServer, type startService } from '../infra/servers/index.ts';
import { packageFile } from '../lib/package.ts';
import { Marketplace } from '../lib/simulate/marketplace.ts';
import { publisher } from '../lib/stream/publisher.ts';
import { lagOf } from '../lib/stream/stream.ts';
import { reportSchema } from '../schemas/generated.ts';
import { assertSame, compare, interleaved, type Row } from './harness.ts';
import { spawnPeer } from './python.ts';

const ADVERTISERS = 3000;
const DAYS = Number(process.env.ADKEEP_BENCH_DAYS ?? 60);
const PACKAGES = ['confluent-kafka==2.16.2', 'fastavro==1.16.0', 'pyarrow==27.0.0', 'urllib3'];

const megabytesOf = (pid?: number): number => Number(execFileSync('ps', ['-o', 'rss=', '-p', `${pid}`])) / 1024;

export default async function (folder: string): Promise<Row[]> {
  const cluster = await startCluster(folder, { ADKEEP_REPORTS_TOPIC: 'reports' });
  return measure(cluster).finally(cluster.stop);
}

async function measure(cluster: Awaited<ReturnType<typeof startCluster>>): Promise<Row[]> {
  const { store, stream, env } = cluster;
  const publish = publisher(stream, 'reports', reportSchema);
  const market = new Marketplace({ advertisers: ADVERTISERS, seed: 1 });
  let total = 0;
  for (let day = 0; day < DAYS; day++) {
    const { reports } = market.step();
    await publish(reports.map((record) => ({ key: record.unit_id, record })));
    total += reports.length;
  }

  const memory: number[][] = [];
  const sums: number[][] = [];

  /** Reads the whole topic as a new group. The clock runs from its first commit to its last, so no start-up counts. */
  async function rate(
    start: (env: Record<string, string>) => Promise<{ kill(signal: 'SIGTERM'): unknown }>,
    watch = (_: number) => {},
  ) {
    for (const table of ['reports', 'unit_facts', 'day_changes']) await store.execute(`TRUNCATE TABLE ${table} SYNC`);
    await (await stream.admin()).deleteGroups([stream.groupOf('reports')]).catch(() => {});
    const consumer = await start(env);
    let first: { lag: number; at: number } | undefined;
    for (let lag = total; lag > 0; ) {
      await sleep(50);
      lag = await lagOf(stream, 'reports');
      if (lag < total) first ??= { lag, at: performance.now() };
      watch(1 - lag / total);
    }
    const figure = first ? (1000 * first.lag) / (performance.now() - first.at) : Number.NaN;
    await consumer.kill('SIGTERM');
    return figure;
  }

  async function checked(running: Promise<number>): Promise<number> {
    const figure = await running;
    const [row] = await store.query<object>(
      'SELECT count(), sum(cost), sum(clicks), sum(day), sum(content % 1000) FROM reports FINAL',
    );
    sums.push(Object.values(row));
    assertSame('stored rows', sums[0], sums[sums.length - 1], 0);
    return figure;
  }

  function ours(): Promise<number> {
    let service: Awaited<ReturnType<typeof startService>>;
    const samples: number[] = [];
    memory.push(samples);
    const start = async () => {
      service = await cluster.start('ingest');
      return service;
    };
    return checked(rate(start, (share) => (samples[Math.floor(10 * share)] ??= megabytesOf(service.pid()))));
  }

  const python = async (env: object) =>
    spawnPeer('kafka_ingest.py', { packages: PACKAGES, args: [JSON.stringify(env)] });
  const bare = (env: object) =>
    startServer([process.execPath, packageFile('bench/peers/kafka-bare.mjs')], /ready/, env);
  const { ceiling, ...figures } = await interleaved(
    { ours, 'confluent-kafka and fastavro': () => checked(rate(python)), ceiling: () => rate(bare) },
    { rounds: Number(process.env.ROUNDS ?? 3), warmUps: 0 },
  );
  console.error(total, memory);
  const peak = (from: number, to: number): number =>
    Math.max(...memory.flatMap((samples) => samples.slice(from, to).flat()));
  const row = { name: 'Kafka to stored rows', unit: 'rows/s' };
  return [
    ...compare(row, figures),
    ...compare({ ...row, goal: null }, { ours: figures.ours, 'bare kafkajs, storing nothing': ceiling }),
    ...compare(
      { name: 'Kafka ingest, peak memory', unit: 'MB', better: 'lower', goal: null },
      { ours: peak(5, 11), 'itself, in the first half': peak(0, 5) },
    ),
  ];
}
