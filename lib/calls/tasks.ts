/** The call list's CPU-heavy work, which runs in worker threads. Each task takes history as it was read from the store. */
import type { Level } from '../../schemas/generated.ts';
import { groupBy } from '../base/collections.ts';
import type { Day } from '../base/day.ts';
import { type PieceScoring, scoreParts, splitIntoParts } from '../churn/scoring/score-parts.ts';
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

interface ScoringInput {
  markets: PackedMarket[];
  source: string;
  day: Day;
  level: Level;
  run: number;
  scorer: CallScorer;
  /** Without this, the market is summarized from the advertisers at hand. */
  market?: MarketSeries;
  /** With this, the units get their churn scores from the same histories. */
  units?: PieceScoring;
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

  /** Returns the scores as encoded rows, which are ready to insert. */
  scoreCalls(input: ScoringInput) {
    const { day, level, scorer } = input;
    const histories = unpack(input.markets);
    const units = input.units && scoreParts(splitIntoParts(histories), input.units);
    const everyone = histories.flatMap((history) => buildSeries(history, day, level, scorer.settings));
    const market = input.market ?? summarizeMarket(everyone, scorer.settings);
    return { market, units, rows: encodeCallScores(scoreCalls(scorer, everyone, market), input) };
  },
};
