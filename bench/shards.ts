/**
 * Measures how ClickHouse's work divides among three shards, beside the same work on one node.
 * Usage: npx tsx bench/shards.ts [ADVERTISERS]. It reads CPU time from /proc, so it needs Linux.
 */
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { sum } from 'es-toolkit';
import { type ClickHouse, createDatabase, runAsAdmin, startClickHouse } from '../infra/servers/clickhouse.ts';
import { installServers, runCommand } from '../infra/servers/index.ts';

const advertisers = process.argv[2] ?? '5000';

async function measure({ nodes }: ClickHouse, label: string, args: string[], env: object): Promise<void> {
  const before = nodes.map((node) => node.cpuSeconds());
  await runCommand(args, env);
  const used = nodes.map((node, index) => node.cpuSeconds() - before[index]);
  const shares = used.map((seconds) => `${seconds.toFixed(1)} s (${Math.round((100 * seconds) / sum(used))}%)`);
  console.log(`${nodes.length} shards, ${label}: ${shares.join(', ')}`);
}

const folder = mkdtempSync(join(tmpdir(), 'adkeep-shards-'));
await installServers();
await runCommand(['simulate', folder, '--advertisers', advertisers, '--days', '60'], {});
for (const shards of [1, 3]) {
  const clickhouse = await startClickHouse(join(folder, `clickhouse-${shards}`), shards);
  try {
    const env = createDatabase(clickhouse);
    await runCommand(['cluster', 'check'], env);
    await measure(clickhouse, 'import', ['import', join(folder, 'reports.csv'), join(folder, 'actions.csv')], env);
    await measure(clickhouse, 'daily scores', ['score', '--limit', '1'], env);
    const table = shards > 1 ? 'reports_local' : 'reports';
    const sizes = runAsAdmin(clickhouse, `SELECT count(), uniqExact(unit_id) FROM adkeep.${table}`);
    console.log(`${shards} shards, reports and units on each:\n${sizes.join('')}`);
  } finally {
    await clickhouse.kill();
  }
}
rmSync(folder, { recursive: true });
