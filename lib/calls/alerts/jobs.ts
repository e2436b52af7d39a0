/** Raises alerts about advertisers as days are scored and as actions arrive, and resolves them on recovery. */
import { chunk } from 'es-toolkit';
import type { Action } from '../../../schemas/generated.ts';
import { type AlertMode, formatEndOfDay } from '../../alerts/alert.ts';
import { raiseAlerts } from '../../alerts/jobs.ts';
import { endAlerts } from '../../alerts/store.ts';
import { type Day, formatDay } from '../../base/day.ts';
import { getTimeZone } from '../../base/time-zone.ts';
import { coalesceActions } from '../../churn/scoring/live-jobs.ts';
import { type ActionTimes, findRecentActions } from '../../churn/scoring/live-scoring.ts';
import { loadLastActionTimes } from '../../churn/scoring/store.ts';
import { HISTORY_DAYS } from '../../churn/windows/history.ts';
import { readMarketForUnits } from '../../churn/windows/store.ts';
import { loadRevision } from '../../ingest/days/revision-store.ts';
import { loadLastClosedDays } from '../../ingest/days/store.ts';
import { isBackfilling } from '../../ingest/feeds/jobs.ts';
import { loadReportingCurrency } from '../../platform/clickhouse/reporting-currency.ts';
import type { ServiceContext } from '../../platform/process/service.ts';
import type { Settings } from '../../platform/process/settings.ts';
import { loadDailyTotals } from '../history/store.ts';
import { getSubjectId } from '../list/call.ts';
import { wordCalls } from '../list/jobs.ts';
import { listCallScores, loadCallNames, type NamedCallScore } from '../list/store.ts';
import { buildSeries } from '../model/series.ts';
import { RECENT_DAYS, toFallSettings } from '../model/settings.ts';
import { type CallRun, loadCallRun } from '../model/store.ts';
import { USUAL_DAYS } from '../reasons/change-point.ts';
import { findActionLoss } from './action-loss.ts';
import {
  buildFallAlert,
  findUsualDailySpend,
  hasRecovered,
  isAlarming,
  RECOVERY_DAYS,
  startsEpisode,
} from './plan-alerts.ts';
import {
  listActiveEpisodes,
  listScoredDays,
  loadAlertCheckpoint,
  loadLastEpisodes,
  saveAlertCheckpoint,
} from './store.ts';

/** Actions are checked on the event loop, so a large batch is read this many units at a time. */
const CHUNK_UNITS = 250;

/** In a source whose calls are about units, `both` would otherwise alert twice on each. */
const isEnabled = ({ alertLevel }: Settings, { level }: CallRun): boolean =>
  alertLevel === 'advertiser' || (alertLevel === 'both' && level === 'advertiser');

interface Warning {
  score: NamedCallScore;
  day: Day;
  time: string;
  usualDailySpend: number;
}

async function raiseFallAlerts(
  context: ServiceContext,
  run: CallRun,
  warnings: Warning[],
  { cause, mode }: { cause: 'score' | 'action'; mode: AlertMode },
): Promise<void> {
  if (warnings.length === 0) return;
  const { store } = context;
  const scores = warnings.map(({ score }) => score);
  const [episodes, calls, currency] = await Promise.all([
    loadLastEpisodes(store, run, scores.map(getSubjectId)),
    wordCalls(store, run, scores),
    loadReportingCurrency(store),
  ]);
  const alerts = warnings.flatMap((warning, index) => {
    const last = episodes.get(getSubjectId(warning.score));
    if (!startsEpisode(last, warning.day, cause)) return [];
    return buildFallAlert(
      { ...calls[index], as_of: formatDay(warning.day) },
      { ...warning, model: run.model, currency },
      last,
    );
  });
  await raiseAlerts(context, alerts, mode);
}

/** Resolves the alerts of those who are off the list and spending as they did before. */
async function resolveRecovered({ store }: ServiceContext, run: CallRun, listed: NamedCallScore[]): Promise<void> {
  const { source, level, day } = run;
  const listedIds = new Set(listed.map(getSubjectId));
  const episodes = (await listActiveEpisodes(store, run, day - HISTORY_DAYS)).filter(([id]) => !listedIds.has(id));
  if (episodes.length === 0) return;
  const range = { from: day + 1 - RECOVERY_DAYS, through: day };
  const totals = await loadDailyTotals(store, { source, level, ids: episodes.map(([id]) => id) }, range, ['cost']);
  const recovered = episodes.flatMap(([, episode], index) =>
    hasRecovered(episode, day, totals[index].cost) ? episode.id : [],
  );
  await endAlerts(store, recovered, 'resolved');
}

async function alertOnScores(context: ServiceContext, run: CallRun, mode: AlertMode): Promise<void> {
  const { day, market, horizon } = run;
  const listed = await listCallScores(context.store, run, {});
  await resolveRecovered(context, run, listed);
  if (!isEnabled(context.settings, run)) return;
  const time = formatEndOfDay(day, context.settings.timeZone);
  const warnings = listed
    .filter((score) => isAlarming(score, market))
    .map((score) => ({ score, day, time, usualDailySpend: findUsualDailySpend(score, horizon) }));
  await raiseFallAlerts(context, run, warnings, { cause: 'score', mode });
}

/** `run` may be a day or more behind, since it gives only the market's scale. */
async function alertOnUnits(context: ServiceContext, run: CallRun, lastClosed: Day, times: ActionTimes): Promise<void> {
  const { store, settings } = context;
  const { source, level, market, horizon } = run;
  if (times.size === 0 || !isEnabled(settings, run)) return;
  // Until there is a model, old actions may be history that is still being loaded.
  if (run.tier === 'rule' && (await isBackfilling(context, source, lastClosed))) return;
  for (const unitIds of chunk([...times.keys()], CHUNK_UNITS)) {
    // The range runs on past the last closed day, to include a unit that was created today.
    const range = { from: lastClosed - USUAL_DAYS, through: lastClosed + RECENT_DAYS };
    const history = await readMarketForUnits(store, source, unitIds, range, true);
    const losses = buildSeries(history, lastClosed, level, toFallSettings(settings)).flatMap((series) => {
      const [time] = series.units
        .flatMap(({ history: { id } }) => times.get(id) ?? [])
        .sort()
        .reverse();
      const loss = time && findActionLoss(series, market, horizon);
      return loss ? { ...loss, time, id: series.id } : [];
    });
    const names = await loadCallNames(
      store,
      run,
      losses.map(({ id }) => id),
    );
    const warnings = losses.map((loss) => ({
      ...loss,
      score: { advertiser_name: '', owner: '', ...names.get(loss.id), ...loss.score },
    }));
    await raiseFallAlerts(context, run, warnings, { cause: 'action', mode: 'notify' });
  }
}

const canTakeSpendAway = ({ target, action }: Action): boolean =>
  target === 'budget' || (target === 'unit' && (action === 'pause' || action === 'delete'));

const alertOnHarmfulActions = coalesceActions(async (context, harmful) => {
  const { store, settings } = context;
  for (const [source, lastClosed] of await loadLastClosedDays(store)) {
    const times = findRecentActions(harmful, source, lastClosed, getTimeZone(settings.timeZone));
    if (times.size === 0) continue;
    const scored = (await listScoredDays(store, source, lastClosed - HISTORY_DAYS, lastClosed)).at(-1);
    const run = scored && (await loadCallRun(store, source, scored.day));
    if (run) await alertOnUnits(context, run, lastClosed, times);
  }
});

/** The actions must already be stored. */
export async function alertOnActions(context: ServiceContext, actions: Action[]): Promise<void> {
  const harmful = actions.filter(canTakeSpendAway);
  if (harmful.length > 0 && context.settings.alertLevel !== 'unit') await alertOnHarmfulActions(context, harmful);
}

async function updateSourceAlerts(context: ServiceContext, source: string, lastClosed: Day): Promise<void> {
  const { store } = context;
  const revision = await loadRevision(store, source);
  if (revision === undefined) return;
  let checkpoint = await loadAlertCheckpoint(store, source);
  const from = Math.min(lastClosed, checkpoint?.day ?? lastClosed - RECENT_DAYS);
  for (const scored of await listScoredDays(store, source, from, lastClosed)) {
    const isDone = scored.run === checkpoint?.run;
    if (isDone && (scored.day < lastClosed || checkpoint?.revision === revision)) continue;
    const run = await loadCallRun(store, source, scored.day);
    if (!run) continue;
    // A model's first day has everyone who is in trouble at all, and an alert that is a week late is no alert.
    const isNews = (checkpoint?.tier ?? 'rule') !== 'rule' && run.day + RECENT_DAYS >= lastClosed;
    if (!isDone) await alertOnScores(context, run, isNews ? 'notify' : 'record');
    // Actions that came in a file have not been checked yet.
    if (run.day === lastClosed)
      await alertOnUnits(context, run, lastClosed, await loadLastActionTimes(store, source, lastClosed));
    checkpoint = { day: run.day, run: run.run, tier: run.tier, revision };
    await saveAlertCheckpoint(store, source, checkpoint);
  }
}

/** Goes through the days that have been scored since it last ran. It is safe to repeat. */
export async function updateCallAlerts(context: ServiceContext): Promise<void> {
  for (const [source, lastClosed] of await loadLastClosedDays(context.store)) {
    await updateSourceAlerts(context, source, lastClosed);
  }
}
