/**
 * Scores a closed day into the store. The day is split into shards, which a cluster's replicas share. Each shard is
 * read and scored a piece at a time, so that memory does not grow with the market.
 */
import { Readable } from 'node:stream';
import { Semaphore, sumBy } from 'es-toolkit';
import { formatDay } from '../../base/day.ts';
import { sum } from '../../base/numbers.ts';
import { noProgress, type Progress } from '../../base/progress.ts';
import { listDays, loadLastClosedDays } from '../../ingest/days/store.ts';
import { estimateSourceSize } from '../../ingest/units/store.ts';
import type { Context } from '../../platform/process/context.ts';
import type { ServiceContext } from '../../platform/process/service.ts';
import { SCORING_THREADS, workerClient } from '../../platform/process/workers.ts';
import type { QueueWorker } from '../../platform/queue/job.ts';
import { type ChurnSettings, defaultSettings } from '../model/settings.ts';
import type { churnTasks } from '../tasks.ts';
import type { ChurnTarget } from '../training/card.ts';
import { loadChurnModel, requireClosedRanges } from '../training/store.ts';
import { foldOldActions } from '../windows/fold-store.ts';
import { historyRange } from '../windows/history.ts';
import { listShards, type Shard, splitShards } from '../windows/store.ts';
import { listTransferables, type PackedMarket } from '../windows/unpack.ts';
import type { PieceScoring } from './score-parts.ts';
import { RULE_ID, type Scorer } from './scorer.ts';
import { loadActiveScorer, loadChampionScorers } from './scorer-store.ts';
import { type DayRequest, type SourceDay, selectDays } from './select-days.ts';
import { markScored, type ScoringRun } from './store.ts';

const runInWorker = workerClient<typeof churnTasks>();

/** With pieces of this size, four threads fit in 2 GB. The rows are reports and actions. */
const MAX_PIECE_ROWS = 500_000;
const MAX_PIECE_UNITS = 8000;

/** A day has this many shards, unless they would be smaller than a piece or too large to list in memory. */
const SHARD_COUNT = 12;
const MAX_SHARD_UNITS = 500_000;

/** All that a replica needs, as plain JSON. It names its model, so a promotion half way cannot mix two in one day. */
export interface ScoringSpec extends ScoringRun {
  settings: ChurnSettings;
  pieceUnits: number;
}

/** Scores shards in this process's worker threads, and returns the number of scores. It is safe to repeat. */
async function scoreShards(
  { store }: Context,
  spec: ScoringSpec,
  shards: Shard[],
  threads: number,
  progress: Progress = noProgress,
): Promise<number> {
  const { day, run, hindsight, settings } = spec;
  const model = spec.model === RULE_ID ? undefined : await loadChurnModel(store, spec.model);
  const scorer = { id: spec.model, settings, model };
  const totalUnits = sumBy(shards, ({ units }) => units);
  let doneUnits = 0;
  let totalScored = 0;
  // Without this limit the pool would start another thread, which takes time and memory.
  const freeThreads = new Semaphore(threads);

  async function scorePiece(read: () => Promise<PackedMarket>): Promise<void> {
    const market = await read();
    await freeThreads.acquire();
    const { scored, rows } = await runInWorker(
      'scoreChurn',
      { market, day, scorer, run, hindsight },
      { transfer: listTransferables(market) },
    ).finally(() => freeThreads.release());
    await store.insert('scores', rows);
    doneUnits += market.units.id.length;
    totalScored += scored;
    progress(`Scoring ${formatDay(day)}`, Math.min(1, doneUnits / totalUnits));
  }

  // One extra piece is in flight, so that it is read while the others are scored.
  const pieces = splitShards(store, shards, historyRange(day, settings.window), spec.pieceUnits);
  await Readable.from(pieces).forEach(scorePiece, { concurrency: threads + 1 });
  return totalScored;
}

export const shardWorker: QueueWorker<[ScoringSpec, Shard]> = {
  name: 'shards',
  service: 'scorer',
  concurrency: SCORING_THREADS,
  run: (context, [spec, shard]) => scoreShards(context, spec, [shard], 1).finally(() => context.metrics.shards.inc()),
};

/**
 * Lets another feature that must read the same day score the units along the way. It stores their scores and returns
 * how many there were, or returns undefined if it has nothing to read.
 */
export type SharedPass = (source: string, scoring: PieceScoring, progress?: Progress) => Promise<number | undefined>;

interface ScoreDayOptions extends SourceDay, Partial<ChurnTarget> {
  /** The default is the target's active scorer. */
  scorer?: Scorer;
  /** Whether the day is known to have closed after the model was trained. */
  isUnseen?: boolean;
  sharedPass?: SharedPass;
  progress?: Progress;
}

/** Scores one source's day: on all the replicas in a cluster's service, and otherwise in this process. */
export async function scoreDay(
  context: Context & Pick<ServiceContext, 'distribute'>,
  options: ScoreDayOptions,
): Promise<ScoringSpec> {
  const { source, day, progress } = options;
  const { id, settings, model } = options.scorer ?? (await loadActiveScorer(context, options));
  const { level, task } = settings;
  // `trainedThrough` is the last day of any source, so it says nothing of a source that lags and has no later day.
  const hasLaterDays = day < ((await loadLastClosedDays(context.store)).get(source) ?? day);
  const hindsight = model !== undefined && model.trainedThrough > day && hasLaterDays && !options.isUnseen;
  const { units, rowsEach } = await estimateSourceSize(context.store, source, historyRange(day, settings.window));
  const pieceUnits = Math.min(MAX_PIECE_UNITS, Math.ceil(MAX_PIECE_ROWS / rowsEach));
  const spec = { level, task, source, day, model: id, hindsight, run: Date.now(), settings, pieceUnits };
  const shardUnits = Math.min(MAX_SHARD_UNITS, Math.max(pieceUnits, units / SHARD_COUNT));

  async function scoreAllShards(): Promise<number> {
    const shards = await listShards(context.store, source, day, shardUnits, level === 'advertiser');
    if (!context.distribute) return scoreShards(context, spec, shards, SCORING_THREADS, progress);
    const tasks = shards.map((shard) => [spec, shard]);
    return sum(await context.distribute<number>(shardWorker.name, tasks));
  }

  // Sharing saves nothing worth having in a small market, and a cluster shares the work among its replicas instead.
  const isShared = units > pieceUnits && level === 'unit' && !context.distribute;
  const scoring = { day, run: spec.run, hindsight, scorer: { id, settings, model } };
  const shared = isShared ? await options.sharedPass?.(source, scoring, progress) : undefined;
  const scored = shared ?? (await scoreAllShards());

  // Epsilon defines a model's labels, but the rule has none. So the rule ranks even an account that is too small for it.
  if (scored === 0 && !model && settings.epsilon > 0) {
    spec.settings = { ...settings, epsilon: 0 };
    await scoreAllShards();
  }
  await markScored(context.store, spec);
  return spec;
}

/** Folds the actions that are older than the history that any champion, or the call list, reads on this day. */
export async function foldActions({ store }: Context, { source, day }: SourceDay): Promise<void> {
  const windows = (await loadChampionScorers(store)).map(({ settings }) => settings.window);
  await foldOldActions(store, source, historyRange(day, Math.max(defaultSettings().window, ...windows)).from);
}

/** Returns a list of sources for each requested day. With no request, one list holds every source's last closed day. */
export async function resolveScoringDays({ store }: Context, { asOf, through }: DayRequest): Promise<SourceDay[][]> {
  const ranges = await requireClosedRanges(store);
  const first = asOf ?? through;
  if (first === undefined) return [ranges.map(({ source, last }) => ({ source, day: last }))];
  const closed = (await listDays(store))
    .filter(({ state }) => state === 'closed')
    .map(({ source, day }) => ({ source, day }));
  return selectDays(closed, first, through ?? first);
}

export async function scoreSourceDays(
  context: Context,
  sourceDays: SourceDay[],
  scorer: Scorer,
  progress?: Progress,
  sharedPass?: SharedPass,
): Promise<ScoringSpec[]> {
  const specs: ScoringSpec[] = [];
  for (const sourceDay of sourceDays)
    specs.push(await scoreDay(context, { ...sourceDay, scorer, progress, sharedPass }));
  return specs;
}
