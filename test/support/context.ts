import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach } from 'vitest';
import { openPorts, type Ports } from '../../lib/platform/process/context.ts';

/**
 * Call it once, at the top of a test file: a process can hold one embedded store. The ports are filled in before the
 * first test, and the tables are emptied before each one unless `keep` is set.
 */
export function temporaryPorts({ env = {}, keep = false, share = false } = {}) {
  const ports = {} as Ports;
  const data = mkdtempSync(join(tmpdir(), 'adkeep-test-'));
  beforeAll(async () => void Object.assign(ports, await openPorts({ data, env, share })));
  if (!keep) beforeEach(() => emptyTables(ports));
  afterAll(async () => {
    await ports.store?.close();
    rmSync(data, { recursive: true, force: true });
  });
  return ports;
}

export async function emptyTables({ store }: Ports) {
  const tables = await store.query<{ name: string }>(
    "SELECT name FROM system.tables WHERE database = currentDatabase() AND total_rows > 0 AND name != 'migrations' AND engine LIKE '%MergeTree'",
  );
  for (const { name } of tables) await store.execute(`TRUNCATE TABLE ${name}`);
}
