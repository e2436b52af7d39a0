/** Scores a closed day's advertisers into the store. A large market is read a piece at a time, to bound memory. */
import { Readable } from 'node:stream';
import type { SourceDay } from '../../churn/scoring/select-days.ts';
import { loadSample } from '../../churn/training/store.ts';
import { listShards, splitShards } from '../../churn/windows/store.ts';
import { listTransferables, type PackedMarket } from '../../churn/windows/unpack.ts';
import { estimateSourceSize } from '../../ingest/units/store.ts';
import type { Context } from '../../platform/process/context.ts';
import { SCORING_THREADS, workerClient } from '../../platform/process/workers.ts';
import type { callTasks } from '../tasks.ts';
import type { MarketSeries } from './market.ts';
import { type CallScorer, createRuleScorer } from './score.ts';
import { SERIES_DAYS } from './series.ts';
import { toFallSettings } from './settings.ts';
import { type CallRun, loadCallLevel, loadCallRun, loadInputsVersion, saveCallRun } from './store.ts';

const runInWorker = workerClient<typeof callTasks>();

/** The most reports and actions in one piece. The market's series is estimated from a sample of one piece's size. */
const MAX_PIECE_ROWS = 500_000;
const SHARD_UNITS = 200_000;

async function scoreCallDay(
  { store }: Context,
  { source, day }: SourceDay,
  scorer: CallScorer,
  inputs: string,
): Promise<CallRun> {
  const run = Date.now();
  const range = { from: day + 1 - SERIES_DAYS, through: day };
  const [level, size] = await Promise.all([
    loadCallLevel(store, source, day),
    estimateSourceSize(store, source, range),
  ]);
  const pieceUnits = Math.ceil(MAX_PIECE_ROWS / size.rowsEach);
  const scorePiece = (markets: PackedMarket[], market?: MarketSeries) =>
    runInWorker(
      'scoreCalls',
      { markets, source, day, level, run, scorer, market },
      { transfer: markets.flatMap(listTransferables) },
    );

  const isSmall = size.units <= pieceUnits;
  const sample = await loadSample(store, { source, level }, range, isSmall ? 2 * pieceUnits : pieceUnits, Infinity);
  const { market, rows } = await scorePiece(sample);
  if (isSmall) await store.insert('call_scores', rows);
  else {
    const shards = await listShards(store, source, day, SHARD_UNITS, level === 'advertiser');
    await Readable.from(splitShards(store, shards, range, pieceUnits)).forEach(
      async (read) => store.insert('call_scores', (await scorePiece([await read()], market)).rows),
      { concurrency: SCORING_THREADS },
    );
  }
  const { id: model, tier, settings } = scorer;
  const callRun = { source, day, run, level, model, tier, horizon: settings.horizon, hindsight: false, inputs, market };
  await saveCallRun(store, callRun);
  return callRun;
}

/** Returns the run that holds a closed day's scores. It scores the day first, unless its stored scores are current. */
export async function ensureCallScores(context: Context, { source, day }: SourceDay): Promise<CallRun> {
  const { store } = context;
  const scorer = createRuleScorer(toFallSettings(context.settings));
  const [stored, inputs] = await Promise.all([loadCallRun(store, source, day), loadInputsVersion(store, source, day)]);
  if (stored?.model === scorer.id && stored.inputs === inputs) return stored;
  return scoreCallDay(context, { source, day }, scorer, inputs);
}
