/** The log of imported files, and the staging tables in which a file waits until all of it has been read. */

import { sumBy } from 'es-toolkit';
import { DAY_MS, type Day, NEVER } from '../../base/day.ts';
import type { TimeZone } from '../../base/time-zone.ts';
import type { EncodedRows } from '../../platform/clickhouse/row-binary.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import type { Delivery } from '../deliveries.ts';
import type { FileKind } from '../file-kind.ts';
import type { Import } from './record.ts';

/**
 * A kind of record that can be imported, as its feature declares it. It needs two tables, NAME and staged_NAME. Both
 * have a `delivery` column, and the staging table is partitioned by it and also has `source`, `day` and `content`.
 * A killed import is resumed, so each of these steps must be safe to run again.
 */
export interface ImportKind<Item = unknown> extends FileKind {
  /** Encodes records for the staging table. The delivery's id is the id of the import. */
  encode(records: Item[], delivery: Delivery, zone: TimeZone): EncodedRows;
  /** Throws a UserError if the staged file as a whole must be refused. */
  checkStaged?(store: Store, record: Import): Promise<void>;
  /** Throws a UserError if other data depends on this import. */
  checkUndo?(store: Store, record: Import): Promise<void>;
  /** Whether later records may have replaced this import's, so that its file must be stored again if it comes again. */
  mayBeOutdated?(store: Store, record: Import): Promise<boolean>;
  /** Counts the rows that a published import replaced, by the id of their import, or 0 for streamed ones. */
  countReplaced?(store: Store, record: Import): Promise<{ id: number; rows: number }[]>;
  /** Forecasts the same for a file that is staged for a dry run. */
  countToReplace?(store: Store, staged: Pick<Import, 'id' | 'sources'>): Promise<{ id: number; rows: number }[]>;
  /** Copies the staged rows into the main table, and returns how many of them were new. */
  publish(store: Store, record: Import, timeZone: string): Promise<number>;
  /** Updates what is derived from the table, once the import is logged as published. */
  afterPublish?(store: Store, record: Import): Promise<void>;
  /** Updates what is derived from the table, once the import's rows are deleted. */
  afterUndo?(store: Store, record: Import): Promise<void>;
}

/** Lists the imports that have not been undone, newest first. */
export function listImports(store: Store): Promise<Import[]> {
  return store.query("SELECT * FROM imports FINAL WHERE state != 'undone' ORDER BY id DESC");
}

export async function saveImport(store: Store, record: Import): Promise<Import> {
  await store.insert('imports', [record]);
  return record;
}

export function insertStaged(store: Store, kind: string, rows: EncodedRows): Promise<void> {
  return store.insert(`staged_${kind}`, rows);
}

export async function summarizeStaged(
  store: Store,
  kind: string,
  id: number,
): Promise<Pick<Import, 'fingerprint' | 'sources' | 'rows'>> {
  const sources = await store.query<{ source: string; days: Day[]; rows: number; hash: string }>(
    `SELECT source, arraySort(groupUniqArray(day)) AS days, count() AS rows, hex(sum(intHash64(content))) AS hash
     FROM staged_${kind} WHERE delivery = {id:UInt64} GROUP BY source ORDER BY source`,
    { id },
  );
  return {
    fingerprint: sources.map(({ hash }) => hash).join(),
    sources: sources.map(({ source, days }) => ({ source, days, closed: NEVER })),
    rows: sumBy(sources, ({ rows }) => rows),
  };
}

/** Staged rows are not synced to disk, so a power cut can lose some of them or leave them damaged. */
export async function isStagedIntact(store: Store, { kind, id, fingerprint }: Import): Promise<boolean> {
  const parts = await store.query<{ is_passed: number }>(
    `CHECK TABLE staged_${kind} PARTITION ID '${id}' SETTINGS check_query_single_value_result = 0`,
  );
  return parts.every((part) => part.is_passed) && (await summarizeStaged(store, kind, id)).fingerprint === fingerprint;
}

export function dropStaged(store: Store, kind: string, id: number): Promise<void> {
  return store.execute(`ALTER TABLE staged_${kind} DROP PARTITION ID {id:String}`, { id: String(id) });
}

/** Drops the rows of imports that were killed while reading. One from the last day may still be running elsewhere. */
export async function dropAbandoned(store: Store, kind: string): Promise<void> {
  // The rows may be damaged, and a count by partition reads none of them.
  const [partitions, imports] = await Promise.all([
    store.query<{ id: number }>(`SELECT delivery AS id, count() FROM staged_${kind} GROUP BY delivery`),
    listImports(store),
  ]);
  const dayAgoMicros = (Date.now() - DAY_MS) * 1000;
  for (const { id } of partitions) {
    const awaitsPublishing = imports.some((record) => record.id === id && record.state === 'staged');
    if (!awaitsPublishing && id < dayAgoMicros) await dropStaged(store, kind, id);
  }
}

export function deleteImported(store: Store, { kind, id }: Import): Promise<void> {
  return store.execute(`ALTER TABLE ${kind} DELETE WHERE delivery = {id:UInt64} SETTINGS mutations_sync = 2`, { id });
}
