/** Scores a piece of a market a few units at a time, which keeps them in the processor's cache. Workers run it. */
import { chunk } from 'es-toolkit';
import type { Day } from '../../base/day.ts';
import { type EncodedRows, Output } from '../../platform/clickhouse/row-binary.ts';
import { encodeUnitWindows, type UnitWindow } from '../windows/encode-windows.ts';
import { MAX_SIBLINGS, type MarketHistory } from '../windows/history.ts';
import { createWorkspace, type PackedMarket, type ReadListener, unpackInParts } from '../windows/unpack.ts';
import { buildWindows } from '../windows/windows.ts';
import { appendScores, createScoreBlock, type RunStamp } from './encode-scores.ts';
import { type Scorer, scoreWith } from './scorer.ts';

/** A part also takes the rest of its last advertiser's units, which brings it to about one inference batch. */
const UNITS_PER_PART = 110;

/** What to give the units their churn scores with. */
export interface UnitScoring extends RunStamp {
  scorer: Scorer;
}

export interface Piece {
  packed: PackedMarket;
  day: Day;
  units?: UnitScoring;
  /** The id of the checkpoint to write the units' windows for, if one is due. */
  checkpoint?: number;
}

export interface PieceResult {
  /** The number of churn scores. */
  scored: number;
  /** The rows to insert, by table. */
  tables: Record<string, EncodedRows>;
  transfer: ArrayBufferLike[];
}

/** All pieces reuse this memory. */
const workspace = createWorkspace();
const scoreBlock = createScoreBlock();
const windowOutput = new Output();

/** Yields a piece's parts, for scores of the day `since` or later. Each is valid only until the next is taken. */
export const readParts = (packed: PackedMarket, since: Day, onRead?: ReadListener): Generator<MarketHistory> =>
  unpackInParts(packed, { size: UNITS_PER_PART, since, workspace, onRead });

const cachedScorers = new Map<string, object>();

/** Each request brings a new copy of its model. Reusing the first copy keeps its weights in WebAssembly memory. */
export function reuseScorer<Any extends { id: string; model?: object }>(scorer: Any): Any {
  if (scorer.model && !cachedScorers.has(scorer.id)) cachedScorers.set(scorer.id, scorer);
  return (cachedScorers.get(scorer.id) as Any | undefined) ?? scorer;
}

/** A very large advertiser that was read whole is split as the store would split it for unit scores. */
export const splitLargeAdvertisers = (market: MarketHistory): MarketHistory => ({
  ...market,
  advertisers: market.advertisers.flatMap((advertiser) =>
    advertiser.units.length > MAX_SIBLINGS
      ? chunk(advertiser.units, MAX_SIBLINGS).map((units) => ({ ...advertiser, units }))
      : advertiser,
  ),
});

/** `visit` lets another feature use each part of the piece while it is decoded. */
export function scorePiece(
  { packed, day, units, checkpoint }: Piece,
  visit?: (part: MarketHistory) => void,
): PieceResult {
  const tables: Record<string, EncodedRows> = {};
  scoreBlock.clear();
  windowOutput.at = 0;
  let scored = 0;
  function keepWindows(histories: UnitWindow[]): void {
    if (checkpoint) tables.windows = encodeUnitWindows(histories, packed, checkpoint, windowOutput);
  }
  for (const part of readParts(packed, day, keepWindows)) {
    visit?.(part);
    if (!units) continue;
    const scorer = reuseScorer(units.scorer);
    const market = scorer.settings.level === 'unit' ? splitLargeAdvertisers(part) : part;
    const partScores = scoreWith(scorer, buildWindows(market, day, scorer.settings));
    appendScores(scoreBlock, partScores, units);
    scored += partScores.length;
  }
  // The output is reused, so a copy of its rows is sent.
  if (tables.windows) tables.windows.bytes = new Uint8Array(tables.windows.bytes);
  tables.scores = { ...scoreBlock.encode(), keepsDuplicates: true };
  return { scored, tables, transfer: tables.windows ? [tables.windows.bytes.buffer] : [] };
}
