import { countAuctions } from '../../auction/logs/store.ts';
import { sumOf } from '../../base/numbers.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import { deriveDays } from '../days/derive-jobs.ts';
import { changedSources } from '../days/store.ts';

interface ReportTotals {
  /** Unit-days, those with no cost too. */
  rows: number;
  units: number;
  first_day: string | null;
  last_day: string | null;
  cost: number;
}

export interface SourceStatus extends ReportTotals {
  source: string;
  closed_through: string | null;
  holes: number;
}

export interface StoreStatus {
  reports: ReportTotals;
  actions: { rows: number };
  auctions: { rows: number };
  /** The latest of any source. */
  closed_through: string | null;
  sources: SourceStatus[];
}

export async function storeStatus(store: Store): Promise<StoreStatus> {
  for (const source of await changedSources(store)) await deriveDays(store, source);
  const count = async (table: string): Promise<{ rows: number }> =>
    (await store.query<{ rows: number }>(`SELECT count() AS rows FROM ${table} FINAL`))[0];
  const totals = `sum(counted.rows) AS rows, sum(counted.cost) AS cost,
    minIfOrNull(toDate(day), counted.rows > 0) AS first_day, maxIfOrNull(toDate(day), counted.rows > 0) AS last_day,
    maxIfOrNull(toDate(day), state = 'closed') AS closed_through`;
  const [[{ closed_through, ...reports }], sources, sizes, actions, auctions] = await Promise.all([
    store.query<Omit<SourceStatus, 'source' | 'holes'>>(`SELECT ${totals} FROM days AS counted FINAL`),
    store.query<SourceStatus>(
      `SELECT source, ${totals}, countIf(state = 'hole') AS holes FROM days AS counted FINAL
       GROUP BY source HAVING rows > 0 OR closed_through IS NOT NULL ORDER BY source`,
    ),
    store.query<{ source: string; units: number }>(
      'SELECT source, uniqExact(cityHash64(unit_id)) AS units FROM unit_facts WHERE reported GROUP BY source',
    ),
    count('actions'),
    countAuctions(store),
  ]);
  const unitsOf = new Map(sizes.map(({ source, units }) => [source, units]));
  return {
    reports: { ...reports, units: sumOf(sizes, ({ units }) => units) },
    actions,
    auctions,
    closed_through,
    sources: sources.map((status) => ({ ...status, units: unitsOf.get(status.source) ?? 0 })),
  };
}
