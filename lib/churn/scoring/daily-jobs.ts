/** The daily job, which scores each day as it closes and raises its alerts. `planScoring` makes its decisions. */
import { formatEndOfDay } from '../../alerts/alert.ts';
import { type Day, formatDay } from '../../base/day.ts';
import { loadRevision } from '../../ingest/days/revision-store.ts';
import { listClosedRanges, listDays } from '../../ingest/days/store.ts';
import type { Context } from '../../platform/process/context.ts';
import type { ServiceContext } from '../../platform/process/service.ts';
import { formatModelKey } from '../../registry/models.ts';
import { hasUnitAlerts, raiseChurnAlerts } from '../episodes/jobs.ts';
import type { EpisodeModes } from '../episodes/plan-alerts.ts';
import { UNIT_CHURN } from '../training/card.ts';
import { loadCheckpoint, saveCheckpoint } from './checkpoint-store.ts';
import { type SharedPass, scoreDay } from './jobs.ts';
import { rescoreUnits } from './live-jobs.ts';
import { findFirstUnscoredDay, isUpToDate, planScoring, type ScoringSeries } from './plan-scoring.ts';
import { loadActiveScorer, loadChampionScorers } from './scorer-store.ts';
import { loadLastActionTimes, type ScoringRun, streamScoresAtRisk } from './store.ts';
import { withdrawResults } from './withdraw-jobs.ts';

/** Pairs every source with every champion. Until unit churn has a champion, the rule takes its place. */
async function listSeries(context: Context): Promise<ScoringSeries[]> {
  const [ranges, scorers] = await Promise.all([listClosedRanges(context.store), loadChampionScorers(context.store)]);
  if (!scorers.some(({ settings }) => formatModelKey(settings) === formatModelKey(UNIT_CHURN))) {
    scorers.push(await loadActiveScorer(context, UNIT_CHURN));
  }
  return ranges.flatMap(({ source, last }) => scorers.map((scorer) => ({ source, lastClosed: last, scorer })));
}

async function loadClosedDays({ store }: Context, source: string): Promise<Set<Day>> {
  const days = await listDays(store, source);
  return new Set(days.filter(({ state }) => state === 'closed').map(({ day }) => day));
}

async function raiseDailyAlerts(context: ServiceContext, run: ScoringRun, modes: EpisodeModes): Promise<void> {
  const { source, level, day } = run;
  const time = formatEndOfDay(day, context.settings.timeZone);
  for await (const scores of streamScoresAtRisk(context.store, run)) {
    const warnings = scores.map((score) => ({ score, time, earliestEnd: day + 1 }));
    await raiseChurnAlerts(context, { source, level, lastClosed: day, modes }, warnings);
  }
}

async function updateSeries(context: ServiceContext, series: ScoringSeries, sharedPass?: SharedPass): Promise<void> {
  const { store, log, metrics } = context;
  const { source, lastClosed, scorer } = series;
  const revision = await loadRevision(store, source);
  if (revision === undefined) return;
  const state = { series, revision, checkpoint: await loadCheckpoint(store, series) };
  if (state.checkpoint) metrics.scoredAt.set(source, state.checkpoint.at);
  if (isUpToDate(state)) return;
  const plan = planScoring(state, await loadClosedDays(context, source));
  if (!plan) return;
  const isAlerting = hasUnitAlerts(context.settings);

  for (const { day, alertModes, isUnseen, checkpoint } of plan.steps) {
    const run = await scoreDay(context, { source, day, scorer, isUnseen, sharedPass });
    if (alertModes && isAlerting) await raiseDailyAlerts(context, run, alertModes);
    if (checkpoint) await saveCheckpoint(store, series, checkpoint);
    log.info({ source, day: formatDay(day), model: scorer.id }, 'day scored');
  }
  if (plan.rescoreActions && isAlerting)
    await rescoreUnits(context, series, await loadLastActionTimes(store, source, lastClosed));
  await saveCheckpoint(store, series, plan.checkpoint);
}

export async function scoreDueDays(context: ServiceContext, sharedPass?: SharedPass): Promise<void> {
  await withdrawResults(context);
  for (const series of await listSeries(context)) await updateSeries(context, series, sharedPass);
}

/** Whether any model has closed days that it has yet to score. */
export async function hasUnscoredDays(context: Context): Promise<boolean> {
  for (const series of await listSeries(context)) {
    if (!series.scorer.model) continue;
    if (findFirstUnscoredDay(series, await loadCheckpoint(context.store, series)) <= series.lastClosed) return true;
  }
  return false;
}
