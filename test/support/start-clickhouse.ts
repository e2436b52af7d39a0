/** Starts the servers that ADKEEP_TEST_CLICKHOUSE asks for, `server` or `sharded`, once for a whole run of tests. */
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { startClickHouse } from '../../infra/servers/clickhouse.ts';
import { installServers } from '../../infra/servers/index.ts';

export async function setup() {
  const kind = process.env.ADKEEP_TEST_CLICKHOUSE;
  if (!kind || process.env.ADKEEP_TEST_ADDRESS) return;
  if (kind !== 'server' && kind !== 'sharded') throw new Error('ADKEEP_TEST_CLICKHOUSE must be server or sharded.');
  await installServers();
  const folder = mkdtempSync(join(tmpdir(), 'adkeep-clickhouse-'));
  const { ports, password, kill } = await startClickHouse(folder);
  process.env.ADKEEP_TEST_ADDRESS = JSON.stringify({ ports, password });
  return () => kill().then(() => rmSync(folder, { recursive: true, force: true }));
}
