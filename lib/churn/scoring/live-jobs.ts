/** Rescores units as their actions arrive. There is no queue: a batch is acknowledged once its alerts are stored. */
import { chunk, clamp } from 'es-toolkit';
import type { Action } from '../../../schemas/generated.ts';
import type { Day } from '../../base/day.ts';
import { getTimeZone } from '../../base/time-zone.ts';
import { sortUnitsByStorageOrder } from '../../ingest/actions/store.ts';
import { loadLastClosedDays } from '../../ingest/days/store.ts';
import { appendActions, ingestActions } from '../../ingest/jobs.ts';
import type { StoreCounts } from '../../platform/inputs/input.ts';
import type { Context } from '../../platform/process/context.ts';
import type { ServiceContext } from '../../platform/process/service.ts';
import { hasUnitAlerts, raiseChurnAlerts } from '../episodes/jobs.ts';
import type { EpisodeModes } from '../episodes/plan-alerts.ts';
import { historyRange, type MarketHistory } from '../windows/history.ts';
import { readMarketForUnits } from '../windows/store.ts';
import { loadCheckpoint } from './checkpoint-store.ts';
import { coalesce } from './coalesce.ts';
import { type ActionTimes, findLiveWarnings, findRecentActions, MAX_CATCH_UP_DAYS } from './live-scoring.ts';
import { findFirstUnscoredDay, type ScoringSeries } from './plan-scoring.ts';
import { loadChampionScorers } from './scorer-store.ts';

/** Live scoring runs on the event loop, so a large batch is scored this many units at a time. */
const CHUNK_UNITS = 250;

/** An action did not cause the risk of a unit that has always been at risk, so the daily job raises that alert. */
const LIVE_MODES: EpisodeModes = { newlyAtRisk: 'notify', alwaysAtRisk: 'skip' };

/** Loads the history that scores of these units need, on the days from `firstDay` to the last closed one. */
export function loadLiveHistory(
  { store }: Context,
  { source, lastClosed, scorer }: ScoringSeries,
  unitIds: string[],
  firstDay: Day = lastClosed,
): Promise<MarketHistory> {
  const { window, level } = scorer.settings;
  const range = { from: historyRange(firstDay, window).from, through: lastClosed };
  return readMarketForUnits(store, source, unitIds, range, level === 'advertiser');
}

/** Rescores the units that have acted, and raises an alert for each that is newly at risk. */
export async function rescoreUnits(context: ServiceContext, series: ScoringSeries, times: ActionTimes): Promise<void> {
  const { store } = context;
  const { source, lastClosed, scorer } = series;
  const alertContext = { source, level: scorer.settings.level, lastClosed, modes: LIVE_MODES };
  let unitIds = [...times.keys()];
  // In any other order, each chunk of a large batch would read a little of every block in the store.
  if (unitIds.length > CHUNK_UNITS) unitIds = await sortUnitsByStorageOrder(store, source, unitIds);
  for (const ids of chunk(unitIds, CHUNK_UNITS)) {
    const firstUnscored = findFirstUnscoredDay(series, await loadCheckpoint(store, series));
    const firstDay = clamp(firstUnscored, lastClosed - MAX_CATCH_UP_DAYS, lastClosed);
    const market = await loadLiveHistory(context, series, ids, firstDay);
    const chunkTimes = new Map(ids.map((id) => [id, times.get(id) as string]));
    const warnings = findLiveWarnings(market, series, chunkTimes, firstUnscored);
    await raiseChurnAlerts(context, alertContext, warnings);
  }
}

/** The actions must already be stored. */
async function rescoreAfterActions(context: ServiceContext, actions: Action[]): Promise<void> {
  const { store, settings } = context;
  const [lastClosedDays, scorers] = await Promise.all([loadLastClosedDays(store), loadChampionScorers(store)]);
  const churnScorers = scorers.filter((scorer) => scorer.settings.task === 'churn');
  for (const [source, lastClosed] of lastClosedDays) {
    const times = findRecentActions(actions, source, lastClosed, getTimeZone(settings.timeZone));
    for (const scorer of churnScorers) await rescoreUnits(context, { source, lastClosed, scorer }, times);
  }
}

const coalescers = new WeakMap<ServiceContext, (actions: Action[]) => Promise<void>>();

/** Small batches that arrive during one rescoring share the next. A large batch goes alone, so as not to delay them. */
function rescoreCoalesced(context: ServiceContext, actions: Action[]): Promise<void> {
  if (actions.length > CHUNK_UNITS) return rescoreAfterActions(context, actions);
  const rescore = coalescers.get(context) ?? coalesce((gathered: Action[]) => rescoreAfterActions(context, gathered));
  coalescers.set(context, rescore);
  return rescore(actions);
}

/** Stores a batch of actions, rescores their units and raises the alerts. */
export async function receiveActions(
  context: ServiceContext,
  actions: Action[],
  transport: 'http' | 'kafka',
): Promise<StoreCounts> {
  let counts = { stored: actions.length, duplicate: 0 };
  if (transport === 'http') counts = await ingestActions(context, actions);
  else await appendActions(context, actions);
  // Duplicates are rescored too, because their first delivery may have been killed between storing and rescoring.
  if (hasUnitAlerts(context.settings)) await rescoreCoalesced(context, actions);
  return counts;
}
