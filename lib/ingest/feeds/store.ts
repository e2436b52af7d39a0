/** When reports arrived. A delivery's id is its time of arrival in microseconds. */
import type { Day } from '../../base/day.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import type { Arrival } from './health.ts';

/** Lists the streamed days from `from` on, in order. */
export function listArrivals(store: Store, source: string, from: Day): Promise<Arrival[]> {
  return store.query(
    `SELECT day, intDiv(min(delivery), 1000) AS first, intDiv(max(delivery), 1000) AS last FROM reports
     WHERE source = {source:String} AND day >= {from:Int32} AND NOT from_file GROUP BY day ORDER BY day`,
    { source, from },
  );
}

export async function hasReportsWithin(store: Store, source: string, seconds: number): Promise<boolean> {
  const rows = await store.query(
    'SELECT 1 FROM reports WHERE source = {source:String} AND delivery > {since:Int64} LIMIT 1',
    { source, since: Math.round(1000 * (Date.now() - 1000 * seconds)) },
  );
  return rows.length > 0;
}
