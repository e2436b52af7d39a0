/** Rescores units as their actions arrive. There is no queue: a batch is acknowledged once its alerts are stored. */
import { clamp } from 'es-toolkit';
import type { Action } from '../../../schemas/generated.ts';
import { getTimeZone } from '../../base/time-zone.ts';
import { sortUnitsByStorageOrder } from '../../ingest/actions/store.ts';
import { loadLastClosedDays } from '../../ingest/days/store.ts';
import { appendActions, ingestActions } from '../../ingest/jobs.ts';
import type { StoreCounts } from '../../platform/inputs/input.ts';
import type { Context } from '../../platform/process/context.ts';
import type { ServiceContext } from '../../platform/process/service.ts';
import { SCORING_THREADS, workerClient } from '../../platform/process/workers.ts';
import { hasUnitAlerts, raiseChurnAlerts } from '../episodes/jobs.ts';
import type { EpisodeModes, Warning } from '../episodes/plan-alerts.ts';
import type { churnTasks } from '../tasks.ts';
import { historyRange, type MarketHistory } from '../windows/history.ts';
import { readMarketForUnits, splitMarketForUnits } from '../windows/store.ts';
import type { PackedMarket } from '../windows/unpack.ts';
import { loadCheckpoint } from './checkpoint-store.ts';
import { coalesce } from './coalesce.ts';
import { type ActionTimes, findLiveWarnings, findRecentActions, MAX_CATCH_UP_DAYS } from './live-scoring.ts';
import { mapPieces } from './piece-jobs.ts';
import { findFirstUnscoredDay, type ScoringSeries } from './plan-scoring.ts';
import { loadChampionScorers } from './scorer-store.ts';

const runInWorker = workerClient<typeof churnTasks>();

/** A batch of up to this many units is scored on the event loop, which spares it the wait for a worker. */
const MAX_INLINE_UNITS = 250;
/** A larger batch goes to the workers in pieces of about this many units, siblings included. */
const PIECE_UNITS = 6000;

/** An action did not cause the risk of a unit that has always been at risk, so the daily job raises that alert. */
const LIVE_MODES: EpisodeModes = { newlyAtRisk: 'notify', alwaysAtRisk: 'skip' };

/** Loads the history that scores of these units' last closed day need. */
export function loadLiveHistory({ store }: Context, series: ScoringSeries, unitIds: string[]): Promise<MarketHistory> {
  const { source, lastClosed, scorer } = series;
  const { window, level } = scorer.settings;
  return readMarketForUnits(store, source, unitIds, historyRange(lastClosed, window), level === 'advertiser');
}

/** Rescores the units that have acted, and returns those at risk. */
async function listLiveWarnings({ store }: Context, series: ScoringSeries, times: ActionTimes): Promise<Warning[]> {
  const { source, lastClosed, scorer } = series;
  const firstUnscored = findFirstUnscoredDay(series, await loadCheckpoint(store, series));
  const firstDay = clamp(firstUnscored, lastClosed - MAX_CATCH_UP_DAYS, lastClosed);
  const range = { from: historyRange(firstDay, scorer.settings.window).from, through: lastClosed, since: firstDay };
  const whole = scorer.settings.level === 'advertiser';
  if (times.size <= MAX_INLINE_UNITS) {
    const market = await readMarketForUnits(store, source, [...times.keys()], range, whole);
    return findLiveWarnings(market, series, times, firstUnscored);
  }

  function scorePiece(market: PackedMarket): Promise<Warning[]> {
    const acted = market.units.id.filter((id) => times.has(id));
    const input = { market, series, times: new Map(acted.map((id) => [id, times.get(id) as string])), firstUnscored };
    return runInWorker('findLiveWarnings', input);
  }
  // In any other order, each piece would read a little of every block in the store.
  const unitIds = await sortUnitsByStorageOrder(store, source, [...times.keys()]);
  const pieces = splitMarketForUnits(store, source, unitIds, range, { whole, size: PIECE_UNITS });
  return (await mapPieces(pieces, SCORING_THREADS, scorePiece).toArray()).flat();
}

/** Rescores the units that have acted, and raises an alert for each that is newly at risk. */
export async function rescoreUnits(context: ServiceContext, series: ScoringSeries, times: ActionTimes): Promise<void> {
  if (times.size === 0) return;
  const { source, lastClosed, scorer } = series;
  const alertContext = { source, level: scorer.settings.level, lastClosed, modes: LIVE_MODES };
  await raiseChurnAlerts(context, alertContext, await listLiveWarnings(context, series, times));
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

type ActionHandler = (context: ServiceContext, actions: Action[]) => Promise<void>;

/** Small batches that arrive during one call share the next. A large batch goes alone, so as not to delay them. */
export function coalesceActions(handle: ActionHandler): ActionHandler {
  const coalescers = new WeakMap<ServiceContext, (actions: Action[]) => Promise<void>>();
  return (context, actions) => {
    if (actions.length > MAX_INLINE_UNITS) return handle(context, actions);
    const submit = coalescers.get(context) ?? coalesce((gathered: Action[]) => handle(context, gathered));
    coalescers.set(context, submit);
    return submit(actions);
  };
}

const rescoreCoalesced = coalesceActions(rescoreAfterActions);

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
