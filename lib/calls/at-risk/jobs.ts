/** What an account manager reads: the list of whom to call, and the story of one of them. */
import type { Level } from '../../../schemas/generated.ts';
import { type Handling, listInbox } from '../../alerts/inbox/store.ts';
import { formatDay, parseDay } from '../../base/day.ts';
import { UserError } from '../../base/errors.ts';
import { csvLine, SPREADSHEET_START } from '../../base/spreadsheet.ts';
import { MEASURES } from '../../churn/features/indicators.ts';
import { HISTORY_DAYS } from '../../churn/windows/history.ts';
import { lastClosedDays } from '../../ingest/days/store.ts';
import { describeUnits, type Unit } from '../../ingest/units/store.ts';
import type { Ports } from '../../platform/process/context.ts';
import {
  type Daily,
  dailyTotals,
  describeSubjects,
  type PastAction,
  type PastRisk,
  pastActions,
  pastRisks,
} from '../history/store.ts';
import { type Call, type CallFilter, firstReasons, type NamedCall, streamCalls } from './store.ts';

const TREND_DAYS = 28;

export interface DescribedCall extends NamedCall {
  /** Daily spend, up to the day scored. */
  trend: (number | null)[];
  /** What became of a unit's alert, while its episode lasts. */
  alert: Handling['state'] | null;
}

/** Adds names, reasons and trends to a page of the list. */
export async function describeCalls(
  { store }: Ports,
  level: Level,
  calls: Call[],
  days: { source: string; as_of: string }[],
): Promise<DescribedCall[]> {
  const described = new Map<Call, DescribedCall>();
  for (const { source, as_of } of days) {
    const own = calls.filter((call) => call.source === source);
    if (own.length === 0) continue;
    const [ids, unitIds, through] = [own.map(({ id }) => id), own.map(({ unit_id }) => unit_id), parseDay(as_of)];
    const [units, reasons, trends, alerts] = await Promise.all([
      describeUnits(store, source, unitIds),
      firstReasons(store, source, unitIds),
      dailyTotals(store, { source, level, ids }, { from: through + 1 - TREND_DAYS, through }, ['cost']),
      level === 'unit' ? listInbox(store, { source, unit_id: ids }, 20 * ids.length) : [],
    ]);
    for (const [place, call] of own.entries()) {
      const alert = alerts.find(({ unit_id }) => unit_id === call.id);
      described.set(call, {
        ...(units.find(({ unit_id }) => unit_id === call.unit_id) as Unit),
        ...call,
        reason: reasons.get(call.unit_id) ?? '',
        trend: trends[place].cost,
        alert: alert && (call.units_at_risk > 0 || (alert.as_of ?? '') >= as_of) ? alert.state : null,
      });
    }
  }
  return calls.flatMap((call) => described.get(call) ?? []);
}

const FIGURES = ['owner', 'spend_at_risk', 'churn_risk', 'window_cost', 'reason', 'source'] as const;
const COLUMNS: Record<Level, (keyof NamedCall)[]> = {
  unit: ['unit_id', 'unit_name', 'advertiser_id', 'advertiser_name', 'category', ...FIGURES],
  advertiser: ['advertiser_id', 'advertiser_name', 'units', 'units_at_risk', ...FIGURES],
};

export async function* callsAsCsv({ store }: Ports, filter: CallFilter): AsyncGenerator<string> {
  const columns = COLUMNS[filter.level];
  yield SPREADSHEET_START + csvLine(columns);
  for await (const calls of streamCalls(store, filter)) {
    yield calls.map((call) => csvLine(columns.map((name) => call[name]))).join('');
  }
}

export interface Story extends Unit {
  /** The daily figures run from this day to the last closed one. */
  first_day: string;
  daily: Daily;
  advertiser_cost: Daily['cost'];
  risks: PastRisk[];
  actions: PastAction[];
}

export async function storyOf({ store }: Ports, level: Level, id: string, source?: string): Promise<Story> {
  const [closed, known] = await Promise.all([lastClosedDays(store), describeSubjects(store, level, [id])]);
  const found = known.filter((unit) => closed.has(unit.source) && unit.source === (source ?? unit.source));
  if (found.length === 0) throw new UserError('not-found', `There is no ${level} "${id}".`);
  if (found.length > 1) {
    const names = found.map((unit) => unit.source).join(', ');
    throw new UserError('ambiguous', `Several sources have ${level} "${id}". Name the source: ${names}.`);
  }

  const [unit] = found;
  const through = closed.get(unit.source) as number;
  const range = { from: Math.max(0, through + 1 - HISTORY_DAYS), through };
  const subjects = { source: unit.source, level, ids: [id] };
  const [[daily], [whole], risks, actions] = await Promise.all([
    dailyTotals(store, subjects, range, MEASURES),
    dailyTotals(store, { ...subjects, level: 'advertiser', ids: [unit.advertiser_id] }, range, ['cost']),
    pastRisks(store, subjects, range),
    pastActions(store, subjects, range),
  ]);
  const own = level === 'unit' ? unit : { ...unit, unit_id: id, unit_name: unit.advertiser_name, category: '' };
  return { ...own, first_day: formatDay(range.from), daily, advertiser_cost: whole.cost, risks, actions };
}
