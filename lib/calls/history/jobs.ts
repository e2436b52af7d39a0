/** Gathers the recent history of one subject, which is a unit or an advertiser. */
import type { Level } from '../../../schemas/generated.ts';
import { formatDay } from '../../base/day.ts';
import { UserError } from '../../base/errors.ts';
import { MEASURES } from '../../churn/features/indicators.ts';
import { HISTORY_DAYS } from '../../churn/windows/history.ts';
import { loadLastClosedDays } from '../../ingest/days/store.ts';
import type { Unit } from '../../ingest/units/store.ts';
import type { Context } from '../../platform/process/context.ts';
import {
  type DailyTotals,
  findSubjects,
  loadDailyTotals,
  loadPastActions,
  loadPastRisks,
  type PastAction,
  type PastRisk,
} from './store.ts';

export interface SubjectHistory extends Unit {
  /** The daily figures run from this day to the last closed one. */
  first_day: string;
  daily: DailyTotals;
  /** The daily cost of all the advertiser's units. */
  advertiser_cost: DailyTotals['cost'];
  risks: PastRisk[];
  actions: PastAction[];
}

/** `source` may be left out when only one source has the id. */
export async function loadHistory(
  { store }: Context,
  level: Level,
  id: string,
  source?: string,
): Promise<SubjectHistory> {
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
  const through = lastClosedDays.get(unit.source) as number;
  const range = { from: Math.max(0, through + 1 - HISTORY_DAYS), through };
  const subjects = { source: unit.source, level, ids: [id] };
  const [[daily], [advertiserDaily], risks, actions] = await Promise.all([
    loadDailyTotals(store, subjects, range, MEASURES),
    loadDailyTotals(store, { ...subjects, level: 'advertiser', ids: [unit.advertiser_id] }, range, ['cost']),
    loadPastRisks(store, subjects, range),
    loadPastActions(store, subjects, range),
  ]);
  // An advertiser is described as if it were a unit, so that clients can show both alike.
  const subject = level === 'unit' ? unit : { ...unit, unit_id: id, unit_name: unit.advertiser_name, category: '' };
  return { ...subject, first_day: formatDay(range.from), daily, advertiser_cost: advertiserDaily.cost, risks, actions };
}
