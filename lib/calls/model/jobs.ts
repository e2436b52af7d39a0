/** Scores a closed day's advertisers into the store. */
import { type Day, formatDay } from '../../base/day.ts';
import type { Progress } from '../../base/progress.ts';
import { defaultSettings } from '../../churn/model/settings.ts';
import type { SharedPass } from '../../churn/scoring/jobs.ts';
import { type PassContext, planPass, runPass } from '../../churn/scoring/pass-jobs.ts';
import type { UnitScoring } from '../../churn/scoring/score-piece.ts';
import type { SourceDay } from '../../churn/scoring/select-days.ts';
import { loadTrainingHistory } from '../../churn/training/store.ts';
import { listShards, sampleShards, splitShards } from '../../churn/windows/store.ts';
import { listTransferables, type PackedMarket } from '../../churn/windows/unpack.ts';
import { loadRevision } from '../../ingest/days/revision-store.ts';
import { loadLastClosedDays } from '../../ingest/days/store.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import type { Context } from '../../platform/process/context.ts';
import { workerClient } from '../../platform/process/workers.ts';
import { listCards, loadModel, loadPromotions } from '../../registry/store.ts';
import type { CallScoring, callTasks } from '../tasks.ts';
import { CALL_MODEL, type CallCard } from './card.ts';
import type { CallModel } from './model.ts';
import { type CallScorer, createScorer } from './score.ts';
import { type FallSettings, toFallSettings } from './settings.ts';
import {
  type CallRun,
  deleteRunsBefore,
  loadCallLevel,
  loadCallRun,
  loadLastListedDay,
  loadReportsVersion,
  saveCallRun,
} from './store.ts';
import { isTrainedFor } from './tiers.ts';
import { fitInWorker } from './training-jobs.ts';

const runInWorker = workerClient<typeof callTasks>();

/** A request to give the units their churn scores in the same pass. `scored` is set if that was done. */
interface SharedScoring {
  units: UnitScoring;
  scored?: number;
}

async function scoreCallDay(
  context: PassContext,
  { source, day }: SourceDay,
  scorer: CallScorer,
  inputs: string,
  progress?: Progress,
  shared?: SharedScoring,
): Promise<CallRun> {
  const { store } = context;
  const run = Date.now();
  const [level, plan] = await Promise.all([
    loadCallLevel(store, source, day),
    planPass(store, { source, day }, shared?.units.scorer.settings.window),
  ]);
  const whole = level === 'advertiser';

  // The market's series is estimated from a sample of one piece's size. A smaller market is taken whole.
  const sample = await (plan.units <= plan.pieceUnits
    ? listShards(store, source, day, 2 * plan.pieceUnits, whole)
    : sampleShards(store, source, day, plan.pieceUnits, whole));
  const markets: PackedMarket[] = [];
  for await (const read of splitShards(store, sample, plan.range, Infinity)) markets.push(await read());
  const market = await runInWorker(
    'summarizeMarket',
    { markets, day, level, settings: scorer.settings },
    { transfer: markets.flatMap(listTransferables) },
  );

  const input = { ...({ level, run, scorer, market } satisfies CallScoring), units: shared?.units };
  // Only the daily job has the replicas' help. A list that someone is waiting for is made here.
  const workers = shared ? context : { ...context, distribute: undefined };
  const scored = await runPass(workers, plan, { task: 'scoreCalls', input, whole, progress });
  if (shared) shared.scored = scored;
  const { id: model, tier, settings } = scorer;
  const callRun = { source, day, run, level, model, tier, horizon: settings.horizon, inputs, market };
  await saveCallRun(store, callRun);
  return callRun;
}

/**
 * Chooses a scorer that knows nothing from after the day: the champion, or else the last one before it that was trained
 * by then. It is undefined if there are models, but none of them will do.
 */
async function findScorer(store: Store, requested: FallSettings, day: Day): Promise<CallScorer | undefined> {
  const promotions = await loadPromotions(store, CALL_MODEL);
  if (!promotions.at(-1)?.model) return createScorer(requested);
  const cards = (await listCards(store)) as CallCard[];
  const usable = new Set(
    cards
      .filter(({ task }) => task === CALL_MODEL.task)
      .filter(({ last_day, fall }) => last_day <= formatDay(day) && isTrainedFor(fall, requested))
      .map(({ id }) => id),
  );
  const id = promotions.findLast(({ model }) => usable.has(model))?.model;
  return id ? createScorer(requested, await loadModel<CallModel>(store, id)) : undefined;
}

/** Trains the model that there would have been on a past day. It is used once, and the registry does not keep it. */
async function trainScorerFor(context: Context, requested: FallSettings, day: Day): Promise<CallScorer> {
  const { markets } = await loadTrainingHistory(context.store, defaultSettings());
  const trained = await fitInWorker(context, { markets, through: day });
  return createScorer(requested, typeof trained !== 'string' && trained.verdict.passed ? trained.model : undefined);
}

/** Returns the run that holds a closed day's scores. It scores the day first, unless its stored scores are current. */
export async function ensureCallScores(
  context: Context,
  { source, day }: SourceDay,
  progress?: Progress,
  shared?: SharedScoring,
): Promise<CallRun> {
  const { store } = context;
  const requested = toFallSettings(context.settings);
  const [stored, reports, revision, lastClosedDays, found] = await Promise.all([
    loadCallRun(store, source, day),
    loadReportsVersion(store, source, day),
    loadRevision(store, source),
    loadLastClosedDays(store),
    findScorer(store, requested, day),
  ]);
  const ofPastDay = `${requested.horizon}/${requested.fallShare}/${reports}/`;
  const inputs = `${ofPastDay}${revision}`;
  // The latest list follows every change. An earlier one stays as it was, unless the reports behind it have changed.
  const isLatest = day === lastClosedDays.get(source);
  const isCurrent = isLatest ? stored?.inputs === inputs : stored?.inputs.startsWith(ofPastDay);
  const isByRightScorer = stored?.model === found?.id || (stored?.tier !== 'rule' && !(isLatest && found));
  if (stored && isCurrent && isByRightScorer) return stored;
  const callRun = await scoreCallDay(
    context,
    { source, day },
    found ?? (await trainScorerFor(context, requested, day)),
    inputs,
    progress,
    shared,
  );
  if (stored) await deleteRunsBefore(store, stored);
  return callRun;
}

/**
 * Makes the latest call list in the pass that scores the units, so that each is read and decoded once. The day before
 * must have its list, unless no day has: alerts follow the lists in order, and would pass over one that came later.
 */
export function shareCallPass(context: Context): SharedPass {
  return async ({ source, day }, units, progress) => {
    const [lastClosedDays, lastListed] = await Promise.all([
      loadLastClosedDays(context.store),
      loadLastListedDay(context.store, source),
    ]);
    if (day !== lastClosedDays.get(source) || (lastListed ?? day) < day - 1) return undefined;
    const shared: SharedScoring = { units };
    await ensureCallScores(context, { source, day }, progress, shared);
    return shared.scored;
  };
}
