/** Summarises the reports and actions that are stored, in all and for each source. */
import { sumBy } from 'es-toolkit';
import { putState, readState } from '../../platform/clickhouse/key-value.ts';
import { loadReportingCurrency } from '../../platform/clickhouse/reporting-currency.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import { deriveDays } from '../days/derive-jobs.ts';
import { listChangedSources } from '../days/store.ts';

interface ReportTotals {
  /** The number of unit-days, including those with no cost. */
  rows: number;
  units: number;
  first_day: string | null;
  last_day: string | null;
  cost: number;
}

interface SourceStatus extends ReportTotals {
  source: string;
  closed_through: string | null;
  holes: number;
}

export interface StoreStatus {
  /** The reporting currency, which all money is in. It is null while none has been named. */
  currency: string | null;
  reports: ReportTotals;
  actions: { rows: number };
  /** The last closed day of any source. */
  closed_through: string | null;
  sources: SourceStatus[];
}

const TOTALS = `sum(counted.rows) AS rows, sum(counted.cost) AS cost,
  minIfOrNull(toDate(day), counted.rows > 0) AS first_day, maxIfOrNull(toDate(day), counted.rows > 0) AS last_day,
  maxIfOrNull(toDate(day), state = 'closed') AS closed_through`;

export async function loadStoreStatus(store: Store): Promise<StoreStatus> {
  for (const source of await listChangedSources(store)) await deriveDays(store, source);
  const [[{ closed_through, ...reports }], sources, unitCounts, [actions]] = await Promise.all([
    store.query<Omit<SourceStatus, 'source' | 'holes' | 'units'>>(`SELECT ${TOTALS} FROM days AS counted FINAL`),
    store.query<Omit<SourceStatus, 'units'>>(
      `SELECT source, ${TOTALS}, countIf(state = 'hole') AS holes FROM days AS counted FINAL
       GROUP BY source HAVING rows > 0 OR closed_through IS NOT NULL ORDER BY source`,
    ),
    store.query<{ source: string; units: number }>(
      'SELECT source, uniqExact(cityHash64(unit_id)) AS units FROM unit_facts WHERE reported GROUP BY source',
    ),
    store.query<{ rows: number }>('SELECT count() AS rows FROM actions FINAL'),
  ]);
  const unitsBySource = new Map(unitCounts.map(({ source, units }) => [source, units]));
  return {
    currency: await loadReportingCurrency(store),
    reports: { ...reports, units: sumBy(unitCounts, ({ units }) => units) },
    actions,
    closed_through,
    sources: sources.map((status) => ({ ...status, units: unitsBySource.get(status.source) ?? 0 })),
  };
}

const NOTICE_KEY = 'notice';

/** A notice stands above every page of the console, until it is replaced with null. */
export const putNotice = (store: Store, notice: string | null): Promise<void> => putState(store, NOTICE_KEY, notice);

export const loadNotice = async (store: Store): Promise<string | null> =>
  (await readState<string>(store, NOTICE_KEY)) ?? null;
