/** Gives a test file a context with a temporary store. */
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach } from 'vitest';
import { type Context, openContext } from '../../lib/platform/process/context.ts';

/**
 * Call it once, at the top of a test file: a process can hold one embedded store. The context is filled in before the
 * first test, and the tables are emptied before each one unless `keep` is set.
 */
export function temporaryContext({ env = {}, keep = false, share = false } = {}) {
  const context = {} as Context;
  const data = mkdtempSync(join(tmpdir(), 'adkeep-test-'));
  beforeAll(async () => void Object.assign(context, await openContext({ data, env, share })));
  if (!keep) beforeEach(() => emptyTables(context));
  afterAll(async () => {
    await context.store?.close();
    rmSync(data, { recursive: true, force: true });
  });
  return context;
}

export async function emptyTables({ store }: Context) {
  const tables = await store.query<{ name: string }>(
    "SELECT name FROM system.tables WHERE database = currentDatabase() AND total_rows > 0 AND name != 'migrations' AND engine LIKE '%MergeTree'",
  );
  for (const { name } of tables) await store.execute(`TRUNCATE TABLE ${name}`);
}
