/** The record of imported files, and the staging tables where a file waits until all of it has been read. */

import { DAY_MS, type Day } from '../../base/day.ts';
import { sumOf } from '../../base/numbers.ts';
import { NEVER } from '../../churn/windows/history.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import type { Kind } from '../deliveries.ts';

export interface ImportedSource {
  source: string;
  /** Those that have rows, in order. */
  days: Day[];
  /** The source's last closed day once the file was in. */
  closed: Day;
}

export interface Import {
  id: number;
  state: 'staged' | 'published' | 'done' | 'undoing' | 'undone';
  path: string;
  kind: Kind;
  at: string;
  fingerprint: string;
  rows: number;
  stored: number;
  /** The day on which it was imported, which it leaves open. */
  today: Day;
  sources: ImportedSource[];
}

/** Newest first, without those that were undone. */
export function listImports(store: Store): Promise<Import[]> {
  return store.query("SELECT * FROM imports FINAL WHERE state != 'undone' ORDER BY id DESC");
}

export async function saveImport(store: Store, record: Import): Promise<Import> {
  await store.insert('imports', [record]);
  return record;
}

export async function describeStaged(
  store: Store,
  kind: Kind,
  id: number,
): Promise<Pick<Import, 'fingerprint' | 'sources' | 'rows'>> {
  const held = await store.query<{ source: string; days: Day[]; rows: number; hash: string }>(
    `SELECT source, arraySort(groupUniqArray(day)) AS days, count() AS rows, hex(sum(intHash64(content))) AS hash
     FROM staged_${kind} WHERE delivery = {id:UInt64} GROUP BY source ORDER BY source`,
    { id },
  );
  return {
    fingerprint: held.map(({ hash }) => hash).join(),
    sources: held.map(({ source, days }) => ({ source, days, closed: NEVER })),
    rows: sumOf(held, ({ rows }) => rows),
  };
}

/** Staged rows are not synced to disk, so a power cut can lose some, or leave them damaged. */
export async function isStagedWhole(store: Store, { kind, id, fingerprint }: Import): Promise<boolean> {
  const parts = await store.query<{ is_passed: number }>(
    `CHECK TABLE staged_${kind} PARTITION ID '${id}' SETTINGS check_query_single_value_result = 0`,
  );
  return parts.every((part) => part.is_passed) && (await describeStaged(store, kind, id)).fingerprint === fingerprint;
}

export function dropStaged(store: Store, kind: Kind, id: number): Promise<void> {
  return store.execute(`ALTER TABLE staged_${kind} DROP PARTITION ID {id:String}`, { id: String(id) });
}

/** Frees what imports left when they were killed while reading. A recent one may still be running elsewhere. */
export async function dropAbandoned(store: Store, kind: Kind): Promise<void> {
  // A count by partition reads no rows, which may be damaged.
  const [staged, imports] = await Promise.all([
    store.query<{ id: number }>(`SELECT delivery AS id, count() FROM staged_${kind} GROUP BY delivery`),
    listImports(store),
  ]);
  for (const { id } of staged) {
    const isAwaited = imports.some((record) => record.id === id && record.state === 'staged');
    if (!isAwaited && id < (Date.now() - DAY_MS) * 1000) await dropStaged(store, kind, id);
  }
}

export function deleteImported(store: Store, { kind, id }: Import): Promise<void> {
  return store.execute(`ALTER TABLE ${kind} DELETE WHERE delivery = {id:UInt64} SETTINGS mutations_sync = 2`, { id });
}
