/** Gathers the recent history of one subject, which is a unit or an advertiser. */
import type { Level } from '../../../schemas/generated.ts';
import { type Day, formatDay } from '../../base/day.ts';
import { UserError } from '../../base/errors.ts';
import { MEASURES } from '../../churn/features/indicators.ts';
import { HISTORY_DAYS } from '../../churn/windows/history.ts';
import { loadLastClosedDays } from '../../ingest/days/store.ts';
import type { Unit } from '../../ingest/units/store.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import type { Context } from '../../platform/process/context.ts';
import { listCalls, loadFirstReasons } from '../at-risk/store.ts';
import {
  type DailyTotals,
  findSubjects,
  listMemberUnits,
  loadDailyTotals,
  loadPastActions,
  loadPastRisks,
  type PastAction,
  type PastRisk,
} from './store.ts';
import { computeSpendLevels, type SpendLevels } from './trend.ts';

export interface SubjectHistory extends Unit {
  /** The daily figures run from this day to the last closed one. */
  first_day: string;
  daily: DailyTotals;
  /** The daily cost of all the advertiser's units. */
  advertiser_cost: DailyTotals['cost'];
  risks: PastRisk[];
  actions: Array<PastAction & { unit_name: string }>;
}

/** Finds a subject, and its source's last closed day. `source` may be left out when only one source has the id. */
export async function resolveSubject(
  store: Store,
  level: Level,
  id: string,
  source?: string,
): Promise<{ unit: Unit; lastClosed: Day }> {
  const [lastClosedDays, candidates] = await Promise.all([loadLastClosedDays(store), findSubjects(store, level, [id])]);
  const matches = candidates.filter(
    (unit) => lastClosedDays.has(unit.source) && (source === undefined || unit.source === source),
  );
  if (matches.length === 0) throw new UserError('not-found', `There is no ${level} "${id}".`);
  if (matches.length > 1) {
    const sources = matches.map((unit) => unit.source).join(', ');
    throw new UserError('ambiguous', `Several sources have ${level} "${id}". Name the source: ${sources}.`);
  }
  const [unit] = matches;
  return { unit, lastClosed: lastClosedDays.get(unit.source) as Day };
}

export async function loadHistory(
  { store }: Context,
  level: Level,
  id: string,
  source?: string,
): Promise<SubjectHistory> {
  const { unit, lastClosed: through } = await resolveSubject(store, level, id, source);
  const range = { from: Math.max(0, through + 1 - HISTORY_DAYS), through };
  const subjects = { source: unit.source, level, ids: [id] };
  const [[daily], [advertiserDaily], risks, actions, members] = await Promise.all([
    loadDailyTotals(store, subjects, range, MEASURES),
    level === 'unit'
      ? loadDailyTotals(store, { ...subjects, level: 'advertiser', ids: [unit.advertiser_id] }, range, ['cost'])
      : [],
    loadPastRisks(store, subjects, range),
    loadPastActions(store, subjects, range),
    listMemberUnits(store, subjects),
  ]);
  const names = new Map(members.map(({ unit_id, unit_name }) => [unit_id, unit_name]));
  // An advertiser is described as if it were a unit, so that clients can show both alike.
  const subject = level === 'unit' ? unit : { ...unit, unit_id: id, unit_name: unit.advertiser_name, category: '' };
  return {
    ...subject,
    first_day: formatDay(range.from),
    daily,
    advertiser_cost: (advertiserDaily ?? daily).cost,
    risks,
    actions: actions.map((action) => ({ ...action, unit_name: names.get(action.unit_id) ?? '' })),
  };
}

const UNIT_TREND_DAYS = 56;

export interface MemberUnit extends SpendLevels {
  source: string;
  unit_id: string;
  unit_name: string;
  /** The daily spend, up to the last closed day. */
  trend: DailyTotals['cost'];
  /** The chance that it stops altogether. It is null without a model, or if the unit spends too little to be scored. */
  churn_risk: number | null;
  at_risk: boolean;
  reason: string;
}

/** Lists some of an advertiser's units, scored or not. Those whose spend has dropped most come first. */
export async function listAdvertiserUnits(
  { store }: Context,
  id: string,
  { source: named, offset, limit }: { source?: string; offset: number; limit: number },
): Promise<MemberUnit[]> {
  const { unit, lastClosed } = await resolveSubject(store, 'advertiser', id, named);
  const { source } = unit;
  const members = await listMemberUnits(store, { source, level: 'advertiser', ids: [id] });
  const range = { from: lastClosed + 1 - UNIT_TREND_DAYS, through: lastClosed };
  const [totals, scores] = await Promise.all([
    loadDailyTotals(store, { source, level: 'unit', ids: members.map(({ unit_id }) => unit_id) }, range, ['cost']),
    listCalls(store, { level: 'unit', show: 'all', source, advertiser_id: id }, members.length),
  ]);
  const computeDrop = ({ usual, recent }: SpendLevels): number => Math.max(0, (usual ?? 0) - recent);
  const page = members
    .map((member, index) => ({ ...member, trend: totals[index].cost, ...computeSpendLevels(totals[index].cost) }))
    .sort((a, b) => computeDrop(b) - computeDrop(a) || b.recent - a.recent)
    .slice(offset, offset + limit);
  const reasons = await loadFirstReasons(
    store,
    source,
    page.map(({ unit_id }) => unit_id),
  );
  return page.map((member) => {
    const { churn_risk = null, units_at_risk = 0 } = scores.find(({ unit_id }) => unit_id === member.unit_id) ?? {};
    return { source, ...member, churn_risk, at_risk: units_at_risk > 0, reason: reasons.get(member.unit_id) ?? '' };
  });
}
