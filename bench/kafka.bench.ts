/** Times Kafka to stored rows for the ingest service, a Python consumer and our kafkajs alone, on one broker and store. */
import { setTimeout as sleep } from 'node:timers/promises';
import { runAsAdmin } from '../infra/servers/clickhouse.ts';
import { type Cluster, startCluster } from '../infra/servers/cluster.ts';
import { readCpuSeconds, startServer } from '../infra/servers/index.ts';
import { packageFile } from '../lib/base/package.ts';
import { fetchLag } from '../lib/platform/kafka/lag.ts';
import { createPublisher } from '../lib/platform/kafka/publisher.ts';
import { Marketplace } from '../lib/simulator/advertisers/marketplace.ts';
import { reportSchema } from '../schemas/generated.ts';
import { assertSame, compare, measureInterleaved, median, type Row } from './harness.ts';
import { spawnPeer } from './python.ts';

const ADVERTISERS = 3000;
const DAYS = Number(process.env.ADKEEP_BENCH_DAYS ?? 60);
const ROUNDS = Number(process.env.ADKEEP_BENCH_ROUNDS ?? 3);
const GOAL = 3;
const MAX_STALL_MS = 60_000;
const PEER = 'confluent-kafka, fastavro and Arrow';
const PACKAGES = ['confluent-kafka==2.16.2', 'fastavro==1.16.0', 'pyarrow==27.0.0', 'urllib3'];

type StartConsumer = (
  env: object,
  group: string,
) => Promise<{ kill(): unknown; cpuSeconds(): number; megabytes?(): number }>;

async function fillTopic({ stream }: Cluster): Promise<number> {
  const publish = createPublisher(stream, 'reports', reportSchema);
  const market = new Marketplace({ advertisers: ADVERTISERS, seed: 1 });
  for (let day = 0; day < DAYS; day++) {
    await publish(market.step().reports.map((record) => ({ key: record.unit_id, record })));
  }
  return fetchLag(stream, 'reports');
}

/** Reads the whole topic as a new group. The clock runs from its first commit to its last, so no start-up counts. */
async function drain({ stream, env, clickhouse }: Cluster, total: number, start: StartConsumer) {
  for (const table of ['reports', 'unit_facts', 'day_changes', 'notes']) {
    runAsAdmin(clickhouse, `TRUNCATE TABLE adkeep.${table} SYNC`);
  }
  const prefix = `run${Date.now()}`;
  const topics = ['reports', 'actions', 'closes', 'rates', 'redemptions'].map((name) => [
    `ADKEEP_${name.toUpperCase()}_TOPIC`,
    stream.settings.topicName(name),
  ]);
  const group = `${prefix}.reports`;
  const consumer = await start({ ...env, ...Object.fromEntries(topics), ADKEEP_PREFIX: prefix }, group);
  const admin = await stream.admin();
  const commits: Array<{ rows: number; at: number; cpu: number }> = [];
  const megabytes: number[] = [];
  try {
    for (
      let rows = 0, lastProgress = performance.now();
      rows < total;
      lastProgress = commits.at(-1)?.at ?? lastProgress
    ) {
      await sleep(50);
      const [{ partitions }] = await admin.fetchOffsets({ groupId: group, topics: ['adkeep.reports'] });
      rows = partitions.reduce((sum, { offset }) => sum + Math.max(0, Number(offset)), 0);
      const cpu = consumer.cpuSeconds() + clickhouse.nodes[0].cpuSeconds();
      if (rows > (commits.at(-1)?.rows ?? 0)) commits.push({ rows, at: performance.now(), cpu });
      if (performance.now() - lastProgress > MAX_STALL_MS)
        throw new Error(`A consumer is stuck after ${rows} of ${total} rows`);
      megabytes[Math.floor((10 * rows) / total)] ??= consumer.megabytes?.() ?? 0;
    }
  } finally {
    await consumer.kill();
  }
  const first = commits[0];
  const last = commits[commits.length - 1];
  const rows = last.rows - first.rows;
  return { rate: (1000 * rows) / (last.at - first.at), cpuMicros: (1e6 * (last.cpu - first.cpu)) / rows, megabytes };
}

async function measure(cluster: Cluster): Promise<Row[]> {
  const total = await fillTopic(cluster);
  const memory = { early: 0, late: 0 };
  const cpuMicros = { ours: [] as number[], peer: [] as number[] };
  let expected: number[] | undefined;

  async function drainAndCheck(start: StartConsumer, side: keyof typeof cpuMicros) {
    const result = await drain(cluster, total, start);
    cpuMicros[side].push(result.cpuMicros);
    const sums = 'SELECT count(), sum(cost), sum(clicks), sum(content % 1000) FROM reports FINAL';
    const stored = Object.values<number>((await cluster.store.query<Record<string, number>>(sums))[0]);
    expected ??= stored;
    assertSame('stored rows', expected, stored, 0);
    return result;
  }

  const ingest: StartConsumer = (env) => cluster.start('ingest', env);
  const python: StartConsumer = async (env, group) => {
    const peer = spawnPeer('kafka_ingest.py', { packages: PACKAGES, args: [JSON.stringify({ ...env, group })] });
    return { kill: () => peer.kill(), cpuSeconds: () => readCpuSeconds(peer.pid) };
  };
  const bare: StartConsumer = (env, group) =>
    startServer([process.execPath, packageFile('bench/peers/kafka-bare.mjs'), group], /ready/, env);

  const { ceiling, ...figures } = await measureInterleaved(
    {
      async ours() {
        const { rate, megabytes } = await drainAndCheck(ingest, 'ours');
        memory.early = Math.max(memory.early, ...megabytes.slice(0, 5).flat());
        memory.late = Math.max(memory.late, ...megabytes.slice(5).flat());
        return rate;
      },
      [PEER]: async () => (await drainAndCheck(python, 'peer')).rate,
      ceiling: async () => (await drain(cluster, total, bare)).rate,
    },
    { rounds: ROUNDS, warmUps: 0 },
  );
  const row = { name: 'Kafka to stored rows', unit: 'rows/s' };
  return [
    ...compare({ ...row, goal: GOAL }, figures),
    ...compare(
      {
        name: 'Kafka to stored rows, CPU of the consumer and the store',
        unit: 'µs a row',
        better: 'lower',
        goal: null,
      },
      { ours: median(cpuMicros.ours), [PEER]: median(cpuMicros.peer) },
    ),
    ...compare({ ...row, goal: null }, { ours: figures.ours, 'patched kafkajs alone, storing nothing': ceiling }),
    ...compare(
      { name: 'Kafka ingest, peak memory', unit: 'MB', better: 'lower', goal: null },
      { ours: memory.late, 'itself, in the first half': memory.early },
    ),
  ];
}

export default async function (folder: string): Promise<Row[]> {
  const cluster = await startCluster(folder);
  return measure(cluster).finally(cluster.stop);
}
