/**
 * Makes one pass over a source's day. The day is split into shards, which a cluster's replicas share. Each shard is read
 * and scored a piece at a time, so that memory does not grow with the market. When a checkpoint is due, the pass also
 * stores the windows that it has read.
 */
import { clamp, sumBy } from 'es-toolkit';
import { type DayRange, formatDay } from '../../base/day.ts';
import { sum } from '../../base/numbers.ts';
import { noProgress, type Progress } from '../../base/progress.ts';
import { estimateSourceSize } from '../../ingest/units/store.ts';
import { concatRows, type EncodedRows } from '../../platform/clickhouse/row-binary.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import type { Context } from '../../platform/process/context.ts';
import { logProgress, type ServiceContext } from '../../platform/process/service.ts';
import { SCORING_THREADS, workerClient } from '../../platform/process/workers.ts';
import type { QueueWorker } from '../../platform/queue/job.ts';
import { defaultSettings } from '../model/settings.ts';
import { beginCheckpoint, finishCheckpoint } from '../windows/checkpoint-store.ts';
import { historyRange } from '../windows/history.ts';
import { listShards, type Shard, splitShards } from '../windows/store.ts';
import type { PackedMarket } from '../windows/unpack.ts';
import { mapPieces } from './piece-jobs.ts';
import type { Piece, PieceResult } from './score-piece.ts';
import { loadChampionScorers } from './scorer-store.ts';
import type { SourceDay } from './select-days.ts';

export type PassContext = Context & Partial<Pick<ServiceContext, 'distribute' | 'log'>>;

const runInWorker = workerClient<Record<string, (piece: Piece) => PieceResult>>();

/** With pieces of this size, two threads fit in 1 GB. The rows are reports and actions. */
const MAX_PIECE_ROWS = 320_000;
const MAX_PIECE_UNITS = 8000;

/** Rows are inserted this many bytes at a time. Smaller inserts leave ClickHouse far more to merge. */
const INSERT_BYTES = 2 ** 23;

/** A day has this many shards, unless they would be smaller than a piece or too large to list in memory. */
const SHARD_COUNT = 12;
const MAX_SHARD_UNITS = 50_000;

/** What a pass reads. */
export interface PassPlan {
  source: string;
  range: DayRange;
  /** About how many units the source has, and how many of them make a piece. */
  units: number;
  pieceUnits: number;
}

/** The range is long enough for every champion, so that all of them can use the windows that any pass stores. */
export async function planPass(store: Store, { source, day }: SourceDay, window = 0): Promise<PassPlan> {
  const windows = (await loadChampionScorers(store)).map(({ settings }) => settings.window);
  const range = historyRange(day, Math.max(window, defaultSettings().window, ...windows));
  const { units, rowsEach } = await estimateSourceSize(store, source, range);
  return { source, range, units, pieceUnits: Math.min(MAX_PIECE_UNITS, Math.ceil(MAX_PIECE_ROWS / rowsEach)) };
}

/** All that a replica needs, as plain JSON. It holds its models, so a promotion half way cannot mix two in one day. */
interface Pass extends PassPlan {
  /** The name of a worker's task, which takes each piece together with `input`. */
  task: string;
  input: object;
  checkpoint?: number;
}

/** Scores shards in this process's worker threads, and returns the number of churn scores. It is safe to repeat. */
async function scoreShards(
  store: Store,
  pass: Pass,
  shards: Shard[],
  threads: number,
  progress = noProgress,
): Promise<number> {
  const { task, input, range, checkpoint } = pass;
  const day = range.through;
  const totalUnits = sumBy(shards, ({ units }) => units);
  const step = `Scoring ${formatDay(day)}${checkpoint ? ' and storing its windows' : ''}`;
  let doneUnits = 0;
  let totalScored = 0;

  const unsaved = new Map<string, EncodedRows[]>();
  async function save(minBytes: number): Promise<void> {
    const due = [...unsaved].filter(([, parts]) => sumBy(parts, ({ bytes }) => bytes.length) >= minBytes);
    for (const [table] of due) unsaved.delete(table);
    await Promise.all(due.map(([table, parts]) => store.insert(table, concatRows(parts))));
  }

  async function scorePiece(packed: PackedMarket): Promise<PieceResult> {
    const result = await runInWorker(task, { ...input, packed, day, checkpoint });
    doneUnits += packed.units.id.length;
    totalScored += result.scored;
    progress(step, Math.min(1, doneUnits / totalUnits));
    return result;
  }
  function keep({ tables }: PieceResult): Promise<void> {
    for (const [table, rows] of Object.entries(tables)) {
      if (rows.bytes.length > 0) unsaved.set(table, [...(unsaved.get(table) ?? []), rows]);
    }
    return save(INSERT_BYTES);
  }
  progress(step, 0);
  await mapPieces(splitShards(store, shards, range, pass.pieceUnits), threads, scorePiece).forEach(keep);
  await save(0);
  return totalScored;
}

export const shardWorker: QueueWorker<[Pass, Shard]> = {
  name: 'shards',
  service: 'scorer',
  concurrency: SCORING_THREADS,
  run: ({ store, metrics }, [pass, shard]) => scoreShards(store, pass, [shard], 1).finally(() => metrics.shards.inc()),
};

interface PassOptions extends Pick<Pass, 'task' | 'input'> {
  /** If true, no advertiser is split into parts. */
  whole: boolean;
  progress?: Progress;
}

/** Runs on all the replicas in a cluster's service, and otherwise in this process. It returns the number of churn scores. */
export async function runPass(
  { store, distribute, log }: PassContext,
  plan: PassPlan,
  { whole, progress, ...work }: PassOptions,
): Promise<number> {
  const { source, range, units, pieceUnits } = plan;
  const checkpoint = await beginCheckpoint(store, source, range);
  const pass = { ...plan, ...work, checkpoint: checkpoint?.id };
  const shardUnits = clamp(units / SHARD_COUNT, distribute ? pieceUnits : MAX_SHARD_UNITS, MAX_SHARD_UNITS);
  const shards = await listShards(store, source, range.through, shardUnits, whole);
  const tasks = shards.map((shard) => [pass, shard]);
  const scored = distribute
    ? sum(await distribute<number>(shardWorker.name, tasks))
    : await scoreShards(store, pass, shards, SCORING_THREADS, progress ?? (log && logProgress(log)));
  if (checkpoint) {
    await finishCheckpoint(store, source, checkpoint);
    log?.info({ source, day: formatDay(range.through) }, 'windows stored');
  }
  return scored;
}
