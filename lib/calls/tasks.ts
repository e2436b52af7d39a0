/** The call list's CPU-heavy work, which runs in worker threads. Each task takes history as it was read from the store. */
import { mapValues } from 'es-toolkit';
import type { Level } from '../../schemas/generated.ts';
import { groupBy } from '../base/collections.ts';
import type { Day } from '../base/day.ts';
import { toUnboxed } from '../base/numbers.ts';
import { type Piece, type PieceResult, readParts, reuseScorer, scorePiece } from '../churn/scoring/score-piece.ts';
import { type PackedMarket, unpack } from '../churn/windows/unpack.ts';
import { backtestCalls } from './backtest/backtest.ts';
import { encodeCallScores } from './model/encode-scores.ts';
import type { CallHistory } from './model/examples.ts';
import { type MarketSeries, summarizeMarket } from './model/market.ts';
import type { CallModel } from './model/model.ts';
import { type CallScore, type CallScorer, scoreEach } from './model/score.ts';
import { buildSeries } from './model/series.ts';
import type { FallSettings } from './model/settings.ts';
import { trainCallModel } from './model/train.ts';
import { shortenList } from './model/worth-a-call.ts';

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
    // Only each part's totals are kept. If its histories all survived, V8 would allocate later ones in its slow old space.
    const everyone = input.markets.flatMap((packed) =>
      Array.from(readParts(packed, day), (part) =>
        buildSeries(part, day, level, settings).map(({ daily, baseline }) => ({ daily, baseline })),
      ).flat(),
    );
    return summarizeMarket(everyone, settings);
  },

  scoreCalls(input: Piece & CallScoring): PieceResult {
    const { packed, day, level, run } = input;
    const scorer = reuseScorer(input.scorer);
    const market = { ...input.market, index: mapValues(input.market.index, toUnboxed) };
    const scores: CallScore[] = [];
    const result = scorePiece(input, (part) => {
      scores.push(...scoreEach(scorer, buildSeries(part, day, level, scorer.settings), market));
    });
    const rows = encodeCallScores(shortenList(scores, market), { source: packed.source, day, run });
    return { ...result, tables: { ...result.tables, call_scores: rows } };
  },
};
