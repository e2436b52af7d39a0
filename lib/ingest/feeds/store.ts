import type { Day } from '../../base/day.ts';
import type { Store } from '../../platform/clickhouse/store.ts';

/** When the first and the last of a day's streamed reports came, in milliseconds. */
export interface Arrival {
  day: Day;
  first: number;
  last: number;
}

/** In order of day. */
export function arrivals(store: Store, source: string, from: Day): Promise<Arrival[]> {
  return store.query(
    `SELECT day, intDiv(min(delivery), 1000) AS first, intDiv(max(delivery), 1000) AS last FROM reports
     WHERE source = {source:String} AND day >= {from:Int32} AND NOT from_file GROUP BY day ORDER BY day`,
    { source, from },
  );
}
