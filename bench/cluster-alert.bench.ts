/** Times a cluster from a published pause to its alert on Kafka, through ingest, the store, Redis and the scorer. */
import { EventEmitter, once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Cluster, startCluster } from '../infra/servers/cluster.ts';
import { runCommand } from '../infra/servers/index.ts';
import { formatDay } from '../lib/base/day.ts';
import { consume } from '../lib/platform/kafka/consumer.ts';
import { Marketplace } from '../lib/simulator/advertisers/marketplace.ts';
import { compare, median, type Row, timeSeconds } from './harness.ts';

const PAUSES = 30;
const GAP_MS = 130;

export default async function (folder: string): Promise<Row[]> {
  const cluster = await startCluster(folder, { ADKEEP_ALERT_LEVEL: 'unit', ADKEEP_ALERT_MAX_AGE_DAYS: '100000' });
  return measure(cluster, folder).finally(cluster.stop);
}

async function measure(cluster: Cluster, folder: string): Promise<Row[]> {
  const { store, stream, env } = cluster;
  const market = new Marketplace({ advertisers: 200, seed: 1 });
  for (const [name, records] of Object.entries(market.run(60))) {
    const path = join(folder, `${name}.jsonl`);
    await writeFile(path, records.map((record: unknown) => JSON.stringify(record)).join('\n'));
    await runCommand(['import', path], env);
  }
  await runCommand(['train'], env);
  const ingest = await cluster.start('ingest');
  const scorer = await cluster.start('scorer');

  const alerts = new EventEmitter();
  const reader = consume(stream, 'alerts', {
    read: ({ messages }) => messages.map(({ key }) => alerts.emit(`unit ${key}`)),
    write: async () => {},
  });
  const isReady = async (): Promise<boolean> =>
    reader.isMember() && scorer.output().includes('day scored') && (await fetch(`${ingest.url}/readyz`)).ok;
  while (!(await isReady())) await sleep(200);

  const healthy = await store.query<{ unit_id: string; advertiser_id: string }>(
    `SELECT unit_id, advertiser_id FROM daily_scores WHERE still_spending AND NOT at_risk AND churn_risk > 0
     ORDER BY churn_risk LIMIT 1 BY advertiser_id LIMIT ${PAUSES}`,
  );
  const latencies: number[] = [];
  for (const unit of healthy) {
    const pause = { ...unit, time: `${formatDay(market.day)}T09:00:00Z`, target: 'unit', action: 'pause' };
    const alertReceived = once(alerts, `unit ${unit.unit_id}`, { signal: AbortSignal.timeout(20_000) });
    const message = { key: unit.unit_id, value: JSON.stringify(pause) };
    latencies.push(
      1000 * (await timeSeconds(() => Promise.all([stream.publish('actions', [message]), alertReceived]))),
    );
    await sleep(GAP_MS);
  }
  await reader.stop();
  return Object.entries({ median: median(latencies), slowest: Math.max(...latencies) }).flatMap(([statistic, ours]) =>
    compare(
      { name: `Action to alert by Kafka, ${statistic}`, unit: 'ms', better: 'lower', goal: null },
      { ours, 'the one-second limit': 1000 },
    ),
  );
}
