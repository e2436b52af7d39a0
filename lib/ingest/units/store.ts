/** What is known about units. Materialized views gather it from reports and actions as they are stored. */

import { inChunks } from '../../platform/clickhouse/engine.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import type { Range } from '../deliveries.ts';

/** What is absent is empty, except that a unit with no advertiser is its own. */
export interface Unit {
  source: string;
  unit_id: string;
  advertiser_id: string;
  category: string;
  unit_name: string;
  advertiser_name: string;
  owner: string;
}

/** The known units among `unitIds`, in one source or, if it is undefined, in all. */
export async function describeUnits(store: Store, source: string | undefined, unitIds: string[]): Promise<Unit[]> {
  const sql = `SELECT * FROM units
    WHERE unit_id IN {ids:Array(String)} ${source === undefined ? '' : 'AND source = {source:String}'}`;
  const chunks: Unit[][] = [];
  for (const ids of inChunks(new Set(unitIds))) chunks.push(await store.query(sql, { ids, source: source ?? '' }));
  return chunks.flat();
}

/** Roughly how many units a source has, and how many rows of reports and actions each has on some days. */
export async function bulkOf(store: Store, source: string, range: Range): Promise<{ units: number; rowsEach: number }> {
  const rows = (table: string): string =>
    `(SELECT count() FROM ${table} WHERE source = {source:String} AND day BETWEEN {from:Int32} AND {through:Int32})`;
  const [bulk] = await store.query<{ units: number; rowsEach: number }>(
    `SELECT uniq(unit_id) AS units, 1 + (${rows('reports')} + ${rows('actions')}) / greatest(1, units) AS rowsEach
     FROM unit_facts WHERE source = {source:String}`,
    { source, ...range },
  );
  return bulk;
}

export interface SourceSize {
  source: string;
  units: number;
  /** How many of the given ids it has. */
  shared: number;
}

export async function sourcesOf(store: Store, unitIds: string[]): Promise<SourceSize[]> {
  const sources = await store.query<SourceSize>(
    'SELECT source, uniqExact(unit_id) AS units, 0 AS shared FROM unit_facts GROUP BY source ORDER BY source',
  );
  const units = sources.length ? await describeUnits(store, undefined, unitIds) : [];
  return sources.map((size) => ({ ...size, shared: units.filter(({ source }) => source === size.source).length }));
}

/** After rows were deleted: runs the views again over what is left. */
export async function rebuildUnits(store: Store, sources: string[]): Promise<void> {
  const where = 'WHERE source IN {sources:Array(String)}';
  const views = await store.query<{ as_select: string }>(
    "SELECT as_select FROM system.tables WHERE database = currentDatabase() AND startsWith(name, 'facts_of_')",
  );
  await store.execute(`ALTER TABLE unit_facts DELETE ${where} SETTINGS mutations_sync = 2`, { sources });
  for (const view of views) {
    await store.execute(`INSERT INTO unit_facts SELECT * FROM (${view.as_select}) ${where}`, { sources });
  }
}
