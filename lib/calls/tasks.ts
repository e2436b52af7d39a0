/** The call list's CPU-heavy work, which runs in worker threads. Each task takes history as it was read from the store. */
import type { Level } from '../../schemas/generated.ts';
import { groupBy } from '../base/collections.ts';
import type { Day } from '../base/day.ts';
import { openPiece, type Piece, type PieceResult, scorePiece } from '../churn/scoring/score-piece.ts';
import { type PackedMarket, unpack } from '../churn/windows/unpack.ts';
import { backtestCalls } from './backtest/backtest.ts';
import { encodeCallScores } from './model/encode-scores.ts';
import type { CallHistory } from './model/examples.ts';
import { type MarketSeries, summarizeMarket } from './model/market.ts';
import type { CallModel } from './model/model.ts';
import { type CallScorer, scoreCalls } from './model/score.ts';
import { buildSeries } from './model/series.ts';
import type { FallSettings } from './model/settings.ts';
import { trainCallModel } from './model/train.ts';

/** What to score each piece of a day's calls with. */
export interface CallScoring {
  level: Level;
  run: number;
  scorer: CallScorer;
  market: MarketSeries;
}

interface HistoryInput {
  markets: PackedMarket[];
  /** Whom each source's calls are about. */
  levels: Map<string, Level>;
  through: Day;
  settings: FallSettings;
}

/** Joins each source's shards, because the market's move is measured across all of its advertisers. */
function unpackSources({ markets, levels }: HistoryInput): CallHistory[] {
  return [...groupBy(unpack(markets), ({ source }) => source)].map(([source, shards]) => ({
    ...shards[0],
    advertisers: shards.flatMap(({ advertisers }) => advertisers),
    level: levels.get(source) ?? 'advertiser',
  }));
}

export const callTasks = {
  trainCalls: (input: HistoryInput & { champion?: CallModel }) =>
    trainCallModel(unpackSources(input), input.settings, input.through, input.champion),

  backtestCalls: (input: HistoryInput & { cutoff?: Day }) =>
    backtestCalls(unpackSources(input), input.settings, input.through, input.cutoff),

  summarizeMarket(input: { markets: PackedMarket[]; day: Day; level: Level; settings: FallSettings }) {
    const { day, level, settings } = input;
    const everyone = unpack(input.markets).flatMap((history) => buildSeries(history, day, level, settings));
    return summarizeMarket(everyone, settings);
  },

  scoreCalls(input: Piece & CallScoring): PieceResult {
    const { packed, day, level, run, scorer, market } = input;
    const read = openPiece(packed, day);
    const { scored, tables } = scorePiece(input, read);
    const everyone = buildSeries(read([{ first: 0, until: packed.units.id.length }]), day, level, scorer.settings);
    const rows = encodeCallScores(scoreCalls(scorer, everyone, market), { source: packed.source, day, run });
    return { scored, tables: { ...tables, call_scores: rows } };
  },
};
