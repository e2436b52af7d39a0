/** The call list's CPU-heavy work, which runs in worker threads. Each task takes history as it was read from the store. */
import type { Level } from '../../schemas/generated.ts';
import type { Day } from '../base/day.ts';
import { type PackedMarket, unpack } from '../churn/windows/unpack.ts';
import { encodeCallScores } from './model/encode-scores.ts';
import { type MarketSeries, summarizeMarket } from './model/market.ts';
import { type CallScorer, scoreCalls } from './model/score.ts';
import { buildSeries } from './model/series.ts';

interface ScoringInput {
  markets: PackedMarket[];
  source: string;
  day: Day;
  level: Level;
  run: number;
  scorer: CallScorer;
  /** Without this, the market is summarized from the advertisers at hand. */
  market?: MarketSeries;
}

export const callTasks = {
  /** Returns the scores as encoded rows, which are ready to insert. */
  scoreCalls(input: ScoringInput) {
    const { day, level, scorer } = input;
    const everyone = unpack(input.markets).flatMap((history) => buildSeries(history, day, level, scorer.settings));
    const market = input.market ?? summarizeMarket(everyone, scorer.settings);
    return { market, rows: encodeCallScores(scoreCalls(scorer, everyone, market), input) };
  },
};
