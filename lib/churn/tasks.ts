/** Churn's CPU-heavy work, which runs in worker threads. Each task takes history as it was read from the store. */
import type { Day } from '../base/day.ts';
import type { Progress } from '../base/progress.ts';
import { reusingAllocator } from '../platform/clickhouse/native-format.ts';
import type { EncodedRows } from '../platform/clickhouse/row-binary.ts';
import { computeBacktestMetrics } from './backtest/metrics.ts';
import type { ChurnModel } from './model/model.ts';
import type { ChurnSettings } from './model/settings.ts';
import { computeAccuracyByGroup } from './monitoring/accuracy.ts';
import { detectDrift } from './monitoring/drift.ts';
import { encodeScores, type RunStamp } from './scoring/encode-scores.ts';
import { type Scorer, scoreWith } from './scoring/scorer.ts';
import { fitModel } from './training/fit-in-parallel.ts';
import { trainChallenger } from './training/gate.ts';
import { type PackedMarket, unpack, unpackInParts } from './windows/unpack.ts';
import { buildLabelledWindows, buildWindows } from './windows/windows.ts';

interface HistoryInput {
  markets: PackedMarket[];
  through: Day;
  settings: ChurnSettings;
}

interface ModelInput {
  markets: PackedMarket[];
  model: ChurnModel;
}

/** Each request brings a new copy of its model. Reusing the first copy keeps its weights in WebAssembly memory. */
const cachedScorers = new Map<string, Scorer>();

/** A part also takes the rest of its last advertiser's units, which brings it to about one inference batch. */
const UNITS_PER_PART = 56;
const allocator = reusingAllocator();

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

  /** Returns the scores as encoded rows, which are ready to insert. */
  scoreChurn({ market, day, scorer, ...run }: { market: PackedMarket; day: Day; scorer: Scorer } & RunStamp) {
    if (scorer.model && !cachedScorers.has(scorer.id)) cachedScorers.set(scorer.id, scorer);
    const parts: EncodedRows[] = [];
    let scored = 0;
    for (const part of unpackInParts(market, UNITS_PER_PART, day, allocator)) {
      const scores = scoreWith(cachedScorers.get(scorer.id) ?? scorer, buildWindows(part, day, scorer.settings));
      parts.push(encodeScores(scores, run));
      scored += scores.length;
    }
    return { scored, rows: { ...parts[0], bytes: Buffer.concat(parts.map(({ bytes }) => bytes)) } };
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
