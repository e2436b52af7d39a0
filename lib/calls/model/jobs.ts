/** Scores a closed day's advertisers into the store. A large market is read a piece at a time, to bound memory. */
import { Readable } from 'node:stream';
import { type Day, formatDay } from '../../base/day.ts';
import type { Progress } from '../../base/progress.ts';
import { defaultSettings } from '../../churn/model/settings.ts';
import type { SharedPass } from '../../churn/scoring/jobs.ts';
import type { PieceScoring } from '../../churn/scoring/score-parts.ts';
import type { SourceDay } from '../../churn/scoring/select-days.ts';
import { loadSample, loadTrainingHistory } from '../../churn/training/store.ts';
import { HISTORY_DAYS } from '../../churn/windows/history.ts';
import { listShards, splitShards } from '../../churn/windows/store.ts';
import { listTransferables, type PackedMarket } from '../../churn/windows/unpack.ts';
import { loadRevision } from '../../ingest/days/revision-store.ts';
import { loadLastClosedDays } from '../../ingest/days/store.ts';
import { estimateSourceSize } from '../../ingest/units/store.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import type { Context } from '../../platform/process/context.ts';
import { SCORING_THREADS, workerClient } from '../../platform/process/workers.ts';
import { listCards, loadModel, loadPromotions } from '../../registry/store.ts';
import type { callTasks } from '../tasks.ts';
import { CALL_MODEL, type CallCard } from './card.ts';
import type { MarketSeries } from './market.ts';
import type { CallModel } from './model.ts';
import { type CallScorer, createScorer } from './score.ts';
import { SERIES_DAYS } from './series.ts';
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

/** The most reports and actions in one piece. The market's series is estimated from a sample of one piece's size. */
const MAX_PIECE_ROWS = 500_000;
const MAX_PIECE_UNITS = 8000;
const SHARD_UNITS = 200_000;

/** A request to give the units their churn scores in the same pass. `scored` is set if that was done. */
interface UnitScoring {
  scoring: PieceScoring;
  progress?: Progress;
  scored?: number;
}

async function scoreCallDay(
  { store }: Context,
  { source, day }: SourceDay,
  scorer: CallScorer,
  inputs: string,
  units?: UnitScoring,
): Promise<CallRun> {
  const run = Date.now();
  const window = Math.max(defaultSettings().window, units?.scoring.scorer.settings.window ?? 0);
  const range = { from: day + 1 - Math.max(SERIES_DAYS, HISTORY_DAYS + window), through: day };
  const [level, size] = await Promise.all([
    loadCallLevel(store, source, day),
    estimateSourceSize(store, source, range),
  ]);
  const pieceUnits = Math.min(MAX_PIECE_UNITS, Math.ceil(MAX_PIECE_ROWS / size.rowsEach));
  const scorePiece = (markets: PackedMarket[], market?: MarketSeries, scoring?: PieceScoring) =>
    runInWorker(
      'scoreCalls',
      { markets, source, day, level, run, scorer, market, units: scoring },
      { transfer: markets.flatMap(listTransferables) },
    );

  async function scoreInPieces(market: MarketSeries): Promise<void> {
    const shards = await listShards(store, source, day, SHARD_UNITS, level === 'advertiser');
    let doneUnits = 0;
    let scored = 0;
    async function storePiece(read: () => Promise<PackedMarket>): Promise<void> {
      const piece = await read();
      const result = await scorePiece([piece], market, units?.scoring);
      await Promise.all([store.insert('call_scores', result.rows), store.insert('scores', result.units?.rows ?? [])]);
      scored += result.units?.scored ?? 0;
      doneUnits += piece.units.id.length;
      units?.progress?.(`Scoring ${formatDay(day)}`, Math.min(1, doneUnits / size.units));
    }
    const pieces = splitShards(store, shards, range, pieceUnits);
    await Readable.from(pieces).forEach(storePiece, { concurrency: SCORING_THREADS });
    if (units) units.scored = scored;
  }

  const isSmall = size.units <= pieceUnits;
  const sample = await loadSample(store, { source, level }, range, isSmall ? 2 * pieceUnits : pieceUnits, Infinity);
  const { market, rows } = await scorePiece(sample);
  await (isSmall ? store.insert('call_scores', rows) : scoreInPieces(market));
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
  units?: UnitScoring,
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
    units,
  );
  if (stored) await deleteRunsBefore(store, stored);
  return callRun;
}

/**
 * Makes the latest call list in the pass that scores the units, so that each is read and decoded once. The day before
 * must have its list, unless no day has: alerts follow the lists in order, and would pass over one that came later.
 */
export function shareCallPass(context: Context): SharedPass {
  return async (source, scoring, progress) => {
    const { day } = scoring;
    const [lastClosedDays, lastListed] = await Promise.all([
      loadLastClosedDays(context.store),
      loadLastListedDay(context.store, source),
    ]);
    if (day !== lastClosedDays.get(source) || (lastListed ?? day) < day - 1) return undefined;
    const units: UnitScoring = { scoring, progress };
    await ensureCallScores(context, { source, day }, units);
    return units.scored;
  };
}
