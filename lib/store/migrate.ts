/**
 * Applies infra/migrations/NNN-name.sql in order. There are no transactions, so every statement must be harmless to
 * repeat (IF NOT EXISTS): a run that was killed, or that raced another, then just runs again.
 */
import { readdir, readFile } from 'node:fs/promises';
import { UserError } from '../errors.ts';
import { packageFile } from '../package.ts';
import type { Store } from './store.ts';

const FOLDER = packageFile('infra/migrations');

/** ClickHouse leaves fsync off. Every table gets it here, so that none can forget. */
const DURABLE = 'fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1';

const durable = (sql: string): string =>
  sql.startsWith('CREATE TABLE') ? `${sql}${/\bSETTINGS\b/.test(sql) ? ',' : ' SETTINGS'} ${DURABLE}` : sql;

function statementsIn(script: string): string[] {
  const statements = script.replace(/--.*/g, '').split(/;\s*$/m);
  return statements.map((sql) => sql.trim()).filter(Boolean);
}

export async function migrate(store: Store): Promise<void> {
  await store.execute(
    durable('CREATE TABLE IF NOT EXISTS migrations (name String) ENGINE = ReplacingMergeTree ORDER BY name'),
  );
  const applied = (await store.query<{ name: string }>('SELECT name FROM migrations')).map(({ name }) => name);
  const known = (await readdir(FOLDER)).filter((name) => name.endsWith('.sql')).sort();
  const unknown = applied.find((name) => !known.includes(name));
  if (unknown) {
    throw new UserError('conflict', `A newer adkeep wrote this store (migration ${unknown}). Upgrade to open it.`);
  }
  for (const name of known.filter((name) => !applied.includes(name))) {
    for (const sql of statementsIn(await readFile(`${FOLDER}/${name}`, 'utf8'))) await store.execute(durable(sql));
    await store.insert('migrations', [{ name }]);
  }
}
