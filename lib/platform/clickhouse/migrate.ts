/**
 * Applies infra/migrations/NNN-name.sql in order. There are no transactions, so every statement must be harmless to
 * repeat (IF NOT EXISTS): a run that was killed, or that raced another, then just runs again.
 */
import { readdirSync, readFileSync } from 'node:fs';
import { UserError } from '../../base/errors.ts';
import { packageFile } from '../../base/package.ts';
import { FORMATS } from '../../base/stored-formats.ts';
import type { Store } from './store.ts';

const FOLDER = packageFile('infra/migrations');

/** All that this release can read: its migrations, and each format up to its own. A store lists those it may hold. */
export const KNOWN_MARKS = [
  ...readdirSync(FOLDER).sort(),
  ...Object.entries(FORMATS).flatMap(([kind, newest]) =>
    Array.from({ length: newest }, (_, older) => `${kind} format ${older + 1}`),
  ),
];

export function refuseNewer(marks: string[]): void {
  const unknown = marks.find((mark) => !KNOWN_MARKS.includes(mark));
  if (unknown) throw new UserError('conflict', `A newer adkeep wrote this store (${unknown}). Upgrade to open it.`);
}

/** ClickHouse leaves fsync off. Every table gets it here, unless it says otherwise, so that none can forget. */
const DURABLE = 'fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1';

function durable(sql: string): string {
  if (!sql.startsWith('CREATE TABLE') || sql.includes('fsync_after_insert')) return sql;
  return `${sql}${/\bSETTINGS\b/.test(sql) ? ',' : ' SETTINGS'} ${DURABLE}`;
}

function statementsOf(mark: string): string[] {
  const script = mark.endsWith('.sql') ? readFileSync(`${FOLDER}/${mark}`, 'utf8') : '';
  const statements = script.replace(/--.*/g, '').split(/;\s*$/m);
  return statements.map((sql) => durable(sql.trim())).filter(Boolean);
}

/** chdb `takesScripts`, and runs one on its own thread from end to end. A server takes a statement at a time. */
export async function migrate(store: Store, takesScripts: boolean): Promise<void> {
  await store.execute(
    durable('CREATE TABLE IF NOT EXISTS migrations (name String) ENGINE = ReplacingMergeTree ORDER BY name'),
  );
  const applied = (await store.query<{ name: string }>('SELECT name FROM migrations')).map(({ name }) => name);
  refuseNewer(applied);
  const due = KNOWN_MARKS.filter((mark) => !applied.includes(mark));
  if (due.length === 0) return;
  const statements = [
    ...due.flatMap(statementsOf),
    `INSERT INTO migrations VALUES ${due.map((mark) => `('${mark}')`)}`,
  ];
  for (const sql of takesScripts ? [statements.join(';\n')] : statements) await store.execute(sql);
}
