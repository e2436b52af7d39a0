/** Gives a test file a context with a temporary store. */
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, beforeAll, beforeEach } from 'vitest';
import { openStore } from '../../lib/platform/clickhouse/store.ts';
import { type Context, openContext } from '../../lib/platform/process/context.ts';
import { readSettings } from '../../lib/platform/process/settings.ts';
import { databaseFor } from './clickhouse.ts';

/**
 * Call it once, at the top of a test file: a process can hold one embedded store. The context is filled in before the
 * first test, and the tables are emptied before each one unless `keep` is set.
 */
export function temporaryContext({ env = {}, keep = false, share = false } = {}) {
  const context = {} as Context;
  const data = mkdtempSync(join(tmpdir(), 'adkeep-test-'));
  beforeAll(async () => {
    Object.assign(context, await openContext({ data, env: { ...databaseFor(data), ...env }, share }));
  });
  if (!keep) beforeEach(() => emptyTables(context));
  afterAll(async () => {
    await context.store?.close();
    rmSync(data, { recursive: true, force: true });
  });
  return context;
}

/** Runs a statement that the product never runs, and that its user on a server may therefore not. */
export async function executeAsAdmin({ store, settings }: Context, ...statements: string[]) {
  const admin = settings.clickhouseUrl && (await openStore(readSettings(databaseFor(settings.data, 'admin'))));
  for (const sql of statements) await (admin || store).execute(sql);
  if (admin) await admin.close();
}

export async function emptyTables(context: Context) {
  const tables = await context.store.query<{ name: string }>(
    `SELECT name FROM system.tables WHERE database = currentDatabase() AND name != 'migrations'
     AND (total_rows > 0 AND engine LIKE '%MergeTree' OR engine IN ('Distributed', 'KeeperMap'))`,
  );
  await executeAsAdmin(context, ...tables.map(({ name }) => `TRUNCATE TABLE ${name}`));
}
