/** Churn's CPU-heavy work, which runs in worker threads. Each task takes history as it was read from the store. */
import type { Day } from '../base/day.ts';
import type { Progress } from '../base/progress.ts';
import { computeBacktestMetrics } from './backtest/metrics.ts';
import type { ChurnModel } from './model/model.ts';
import type { ChurnSettings } from './model/settings.ts';
import { computeAccuracyByGroup } from './monitoring/accuracy.ts';
import { detectDrift } from './monitoring/drift.ts';
import { type ActionTimes, findLiveWarnings } from './scoring/live-scoring.ts';
import type { ScoringSeries } from './scoring/plan-scoring.ts';
import { type Piece, readParts, reuseScorer, scorePiece } from './scoring/score-piece.ts';
import { fitModel } from './training/fit-in-parallel.ts';
import { trainChallenger } from './training/gate.ts';
import { type PackedMarket, unpack } from './windows/unpack.ts';
import { buildLabelledWindows } from './windows/windows.ts';

interface HistoryInput {
  markets: PackedMarket[];
  through: Day;
  settings: ChurnSettings;
}

interface ModelInput {
  markets: PackedMarket[];
  model: ChurnModel;
}

interface LiveInput {
  market: PackedMarket;
  series: ScoringSeries;
  times: ActionTimes;
  firstUnscored: Day;
}

export const churnTasks = {
  trainChurn(input: HistoryInput & { champion?: ChurnModel }, progress: Progress) {
    const { through, settings, champion } = input;
    const markets = unpack(input.markets);
    return trainChallenger({ markets, through, settings, champion }, (day) =>
      fitModel(markets, settings, day, progress),
    );
  },

  async backtestChurn(input: HistoryInput & { cutoff: Day }, progress: Progress) {
    const { through, settings, cutoff } = input;
    const markets = unpack(input.markets);
    const model = await fitModel(markets, settings, cutoff, progress);
    progress('Testing', 0);
    return { threshold: model.threshold, weak: model.weak, ...computeBacktestMetrics(model, markets, cutoff, through) };
  },

  scoreChurn: (piece: Piece) => scorePiece(piece),

  findLiveWarnings({ market, series, times, firstUnscored }: LiveInput) {
    const reused = { ...series, scorer: reuseScorer(series.scorer) };
    const parts = readParts(market, Math.min(firstUnscored, series.lastClosed));
    return Array.from(parts, (part) => findLiveWarnings(part, reused, times, firstUnscored)).flat();
  },

  /** The import is lazy, because every worker loads this file and few need the clustering libraries. */
  async segmentIntents({ markets, model, testDays, segments }: ModelInput & { testDays: number; segments?: number }) {
    const { segmentMarkets } = await import('./intent/segmentation.ts');
    return segmentMarkets(model, unpack(markets), testDays, segments);
  },

  detectDrift: ({ markets, model, day }: ModelInput & { day: Day }) => detectDrift(model, unpack(markets), day),

  /** Labels the windows of the one day whose horizon ends on `through`. */
  labelDay: ({ markets, through, settings }: HistoryInput) =>
    buildLabelledWindows(unpack(markets), settings, through - settings.horizon, through).map(
      ({ unitId, advertiserId, stillSpending, positive }) => ({ unitId, advertiserId, stillSpending, positive }),
    ),

  computeAccuracyByGroup,
};
