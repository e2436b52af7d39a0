/**
 * Applies infra/migrations/NNN-name.sql in order. There are no transactions, so every statement must be idempotent
 * (IF NOT EXISTS). A migration that was killed, or that raced with another process, then simply runs again.
 */
import { readdirSync, readFileSync } from 'node:fs';
import { UserError } from '../../base/errors.ts';
import { packageFile } from '../../base/package.ts';
import { FORMAT_VERSIONS } from '../../base/stored-formats.ts';

/** The part of a store that migrating needs. */
interface SqlRunner {
  query<Row>(sql: string): Promise<Row[]>;
  execute(sql: string): Promise<void>;
}

const FOLDER = packageFile('infra/migrations');

/** Any other name is a stray file, such as .DS_Store or an editor's backup, even where a store has recorded it. */
const VERSION_NAME = /^(\d{3}-[\w-]+\.sql|[\w -]+ format \d+)$/;

export const listMigrations = (folder: string): string[] =>
  readdirSync(folder)
    .filter((name) => VERSION_NAME.test(name))
    .sort();

/**
 * The schema versions that this release can read: its migrations, and every version of each stored format up to the
 * current one. A store records the versions that it may contain, so that an older release refuses to open it.
 */
export const KNOWN_VERSIONS = [
  ...listMigrations(FOLDER),
  ...Object.entries(FORMAT_VERSIONS).flatMap(([kind, newest]) =>
    Array.from({ length: newest }, (_, index) => `${kind} format ${index + 1}`),
  ),
];

export function rejectNewerVersions(versions: string[]): void {
  const unknown = versions.find((version) => VERSION_NAME.test(version) && !KNOWN_VERSIONS.includes(version));
  if (unknown) throw new UserError('conflict', `A newer adkeep wrote this store (${unknown}). Upgrade to open it.`);
}

/** ClickHouse leaves fsync off. It is added here to every table that does not set it, so that none can forget. */
const FSYNC_SETTINGS = 'fsync_after_insert = 1, fsync_part_directory = 1, min_rows_to_fsync_after_merge = 1';

function withFsync(sql: string): string {
  if (!sql.startsWith('CREATE TABLE') || sql.includes('fsync_after_insert')) return sql;
  return `${sql}${/\bSETTINGS\b/.test(sql) ? ',' : ' SETTINGS'} ${FSYNC_SETTINGS}`;
}

const readScript = (version: string): string =>
  version.endsWith('.sql') ? readFileSync(`${FOLDER}/${version}`, 'utf8') : '';

/** The shard key of each table that a migration marks with a comment: `-- Shard key of TABLE: EXPRESSION`. */
export function listShardKeys(): Map<string, string> {
  const marks = KNOWN_VERSIONS.map(readScript)
    .join('\n')
    .matchAll(/^-- Shard key of (\w+): (.+)$/gm);
  return new Map(Array.from(marks, ([, table, key]) => [table, key]));
}

function loadStatements(version: string): string[] {
  const statements = readScript(version).replace(/--.*/g, '').split(/;\s*$/m);
  return statements.map((sql) => withFsync(sql.trim())).filter(Boolean);
}

/** The names of all the tables and views that a store has. */
export function listTableNames(): string[] {
  const script = KNOWN_VERSIONS.flatMap(loadStatements).join('\n');
  return ['migrations', ...Array.from(script.matchAll(/(?:TABLE|VIEW) (?:IF NOT EXISTS )?(\w+)/g), ([, name]) => name)];
}

/** chdb accepts a whole script, and runs it on its own thread without a pause. A server takes one statement at a time. */
export async function migrate(store: SqlRunner, { acceptsScripts }: { acceptsScripts: boolean }): Promise<void> {
  // On replicas, even a CREATE that changes nothing is sent to all of them, so an up-to-date store runs none.
  const [{ result: exists }] = await store.query<{ result: number }>('EXISTS TABLE migrations');
  const applied = exists
    ? (await store.query<{ name: string }>('SELECT name FROM migrations')).map(({ name }) => name)
    : [];
  rejectNewerVersions(applied);
  const pending = KNOWN_VERSIONS.filter((version) => !applied.includes(version));
  if (pending.length === 0) return;
  const statements = [
    withFsync('CREATE TABLE IF NOT EXISTS migrations (name String) ENGINE = ReplacingMergeTree ORDER BY name'),
    ...pending.flatMap(loadStatements),
    `INSERT INTO migrations VALUES ${pending.map((version) => `('${version}')`)}`,
  ];
  for (const sql of acceptsScripts ? [statements.join(';\n')] : statements) await store.execute(sql);
}
