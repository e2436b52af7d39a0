/** What is known about units. Materialized views gather it from reports and actions as they are stored. */

import type { DayRange } from '../../base/day.ts';
import { chunkIds } from '../../platform/clickhouse/engine.ts';
import type { Store } from '../../platform/clickhouse/store.ts';

/** An absent field is empty, except that a unit with no advertiser is its own advertiser. */
export interface Unit {
  source: string;
  unit_id: string;
  advertiser_id: string;
  category: string;
  unit_name: string;
  advertiser_name: string;
  owner: string;
}

/** Loads the known units among `unitIds` from one source, or from all if `source` is undefined. */
export async function loadUnits(store: Store, source: string | undefined, unitIds: string[]): Promise<Unit[]> {
  const sql = `SELECT * FROM units
    WHERE unit_id IN {ids:Array(String)} ${source === undefined ? '' : 'AND source = {source:String}'}`;
  const chunks: Unit[][] = [];
  for (const ids of chunkIds(new Set(unitIds))) chunks.push(await store.query(sql, { ids, source: source ?? '' }));
  return chunks.flat();
}

/** Estimates how many units a source has, and how many reports and actions each of them has in a range of days. */
export async function estimateSourceSize(
  store: Store,
  source: string,
  range: DayRange,
): Promise<{ units: number; rowsEach: number }> {
  const countSql = (table: string): string =>
    `(SELECT count() FROM ${table} WHERE source = {source:String} AND day BETWEEN {from:Int32} AND {through:Int32})`;
  const [size] = await store.query<{ units: number; rowsEach: number }>(
    `SELECT uniq(unit_id) AS units, 1 + (${countSql('reports')} + ${countSql('actions')}) / greatest(1, units) AS rowsEach
     FROM unit_facts WHERE source = {source:String}`,
    { source, ...range },
  );
  return size;
}

export interface SourceSize {
  source: string;
  units: number;
}

/** Lists every source that has units, in alphabetical order. */
export const listSources = (store: Store): Promise<SourceSize[]> =>
  store.query('SELECT source, uniqExact(unit_id) AS units FROM unit_facts GROUP BY source ORDER BY source');

/** A materialized view does not see deletions, so after an undo this runs the views again over the remaining rows. */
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
