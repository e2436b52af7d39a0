/** Completes the call list for its readers: a page with names, reasons and trends, or the whole list as CSV. */
import type { Level } from '../../../schemas/generated.ts';
import { type Handling, listInbox } from '../../alerts/inbox/store.ts';
import { parseDay } from '../../base/day.ts';
import { BYTE_ORDER_MARK, formatCsvLine } from '../../base/spreadsheet.ts';
import { loadUnits, type Unit } from '../../ingest/units/store.ts';
import type { Context } from '../../platform/process/context.ts';
import { loadDailyTotals } from '../history/store.ts';
import {
  type AtRiskRow,
  type CallFilter,
  type LatestScoring,
  loadFirstReasons,
  type NamedCall,
  streamCalls,
} from './store.ts';

const TREND_DAYS = 28;
/** Alerts are read newest first, and this many for each unit of a page are enough to reach each one's latest. */
const ALERTS_PER_UNIT = 20;

export interface DescribedCall extends NamedCall {
  /** The daily spend, up to the day that was scored. */
  trend: (number | null)[];
  /** The state of a unit's latest alert, while the unit is still at risk or the alert is of the day that was scored. */
  alert: Handling['state'] | null;
}

async function describeSourceCalls(
  { store }: Context,
  level: Level,
  calls: AtRiskRow[],
  { source, as_of }: LatestScoring,
): Promise<DescribedCall[]> {
  const ids = calls.map(({ id }) => id);
  const unitIds = calls.map(({ unit_id }) => unit_id);
  const through = parseDay(as_of);
  const [units, reasons, trends, alerts] = await Promise.all([
    loadUnits(store, source, unitIds),
    loadFirstReasons(store, source, unitIds),
    loadDailyTotals(store, { source, level, ids }, { from: through + 1 - TREND_DAYS, through }, ['cost']),
    level === 'unit' ? listInbox(store, { source, unit_id: ids }, ALERTS_PER_UNIT * ids.length) : [],
  ]);
  return calls.map((call, index) => {
    const alert = alerts.find(({ unit_id }) => unit_id === call.id);
    const isCurrent = alert && (call.units_at_risk > 0 || (alert.as_of ?? '') >= as_of);
    return {
      ...(units.find(({ unit_id }) => unit_id === call.unit_id) as Unit),
      ...call,
      reason: reasons.get(call.unit_id) ?? '',
      trend: trends[index].cost,
      alert: isCurrent ? alert.state : null,
    };
  });
}

/** Adds names, reasons, trends and alerts to a page of the list, and keeps its order. */
export async function describeCalls(
  context: Context,
  level: Level,
  calls: AtRiskRow[],
  scorings: LatestScoring[],
): Promise<DescribedCall[]> {
  const described: DescribedCall[] = [];
  for (const scoring of scorings) {
    const sourceCalls = calls.filter(({ source }) => source === scoring.source);
    if (sourceCalls.length > 0) described.push(...(await describeSourceCalls(context, level, sourceCalls, scoring)));
  }
  return calls.flatMap((call) => described.find(({ source, id }) => source === call.source && id === call.id) ?? []);
}

const COMMON_COLUMNS = ['owner', 'spend_at_risk', 'churn_risk', 'window_cost', 'reason', 'source'] as const;
const CSV_COLUMNS: Record<Level, (keyof NamedCall)[]> = {
  unit: ['unit_id', 'unit_name', 'advertiser_id', 'advertiser_name', 'category', ...COMMON_COLUMNS],
  advertiser: ['advertiser_id', 'advertiser_name', 'units', 'units_at_risk', ...COMMON_COLUMNS],
};

export async function* streamCallsAsCsv({ store }: Context, filter: CallFilter): AsyncGenerator<string> {
  const columns = CSV_COLUMNS[filter.level];
  yield BYTE_ORDER_MARK + formatCsvLine(columns);
  for await (const calls of streamCalls(store, filter)) {
    yield calls.map((call) => formatCsvLine(columns.map((name) => call[name]))).join('');
  }
}
