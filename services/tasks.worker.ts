/** The heavy halves of the jobs, from bytes read to results to store. Here they stall nothing else. */
import type { MessagePort } from 'node:worker_threads';
import { auctionTasks } from '../lib/auction/training/tasks.ts';
import type { Day } from '../lib/base/day.ts';
import { UserError } from '../lib/base/errors.ts';
import type { Progress } from '../lib/base/progress.ts';
import { backtestFigures } from '../lib/churn/backtest/figures.ts';
import type { ChurnModel } from '../lib/churn/model/model.ts';
import type { ChurnSettings } from '../lib/churn/model/settings.ts';
import { accuracyOf, type Ripened, shiftsOn } from '../lib/churn/monitoring/drift.ts';
import { encodeScores } from '../lib/churn/scoring/rows-store.ts';
import { type Scorer, scoreWith } from '../lib/churn/scoring/scorer.ts';
import { fitModel } from '../lib/churn/training/fit-in-parallel.ts';
import { challenge } from '../lib/churn/training/gate.ts';
import { type PackedMarket, unpack, unpackInParts } from '../lib/churn/windows/unpack.ts';
import { labelledWindows, windowsOn } from '../lib/churn/windows/windows.ts';
import { findingsOf } from '../lib/coupons/evidence.ts';
import { reusedMemory } from '../lib/platform/clickhouse/native-format.ts';
import type { EncodedRows } from '../lib/platform/clickhouse/row-binary.ts';

interface Sample {
  markets: PackedMarket[];
  model: ChurnModel;
}

interface Past {
  markets: PackedMarket[];
  through: Day;
  settings: ChurnSettings;
}

/** A loaded model holds WebAssembly memory, so a worker keeps the one that it has for as long as it is asked for. */
const loaded = new Map<string, Scorer>();

/** How many units are unpacked and scored at a time: with their advertisers' last few, about one pass of a network. */
const PART_UNITS = 56;
const memory = reusedMemory();

const tasks = {
  /** Does nothing, so that a thread is ready by the time that it is needed. */
  warmUp(_: object) {},

  ...auctionTasks,
  findingsOf,

  train({ through, settings, champion, ...past }: Past & { champion?: ChurnModel }, progress: Progress) {
    const markets = unpack(past.markets);
    return challenge({ markets, through, champion }, (day, step) =>
      fitModel(markets, settings, day, step ? (_, share) => progress(step, share) : progress),
    );
  },

  async backtest({ through, settings, cutoff, ...past }: Past & { cutoff: Day }, progress: Progress) {
    const markets = unpack(past.markets);
    const model = await fitModel(markets, settings, cutoff, progress);
    progress('Testing', 0);
    return { threshold: model.threshold, weak: model.weak, ...backtestFigures(model, markets, cutoff, through) };
  },

  score({ markets: [market], day, scorer, run }: { markets: PackedMarket[]; day: Day; scorer: Scorer; run: number }) {
    if (scorer.model && !loaded.has(scorer.id)) loaded.set(scorer.id, scorer);
    const parts: EncodedRows[] = [];
    let units = 0;
    for (const part of unpackInParts(market, PART_UNITS, day, memory)) {
      const scores = scoreWith(loaded.get(scorer.id) ?? scorer, windowsOn(part, day, scorer.settings));
      parts.push(encodeScores(scores, run));
      units += scores.length;
    }
    return { units, rows: { ...parts[0], bytes: Buffer.concat(parts.map(({ bytes }) => bytes)) } };
  },

  /** Every worker loads this file, and few need the clustering libraries. */
  intents: async ({ markets, model, testDays, segments }: Sample & { testDays: number; segments?: number }) =>
    (await import('../lib/churn/intent/segmentation.ts')).segmentMarkets(model, unpack(markets), testDays, segments),

  shifts: ({ markets, day, model }: Sample & { day: Day }) => shiftsOn(model, unpack(markets), day),

  /** Of the one day whose horizon ends on `through`. */
  labels: ({ markets, through, settings }: Past) =>
    labelledWindows(unpack(markets), settings, through - settings.horizon, through).map(
      ({ unitId, advertiserId, stillSpending, positive }) => ({ unitId, advertiserId, stillSpending, positive }),
    ),

  accuracy: (ripened: Ripened[]) => ({
    all: accuracyOf(ripened),
    still_spending: accuracyOf(ripened.filter(({ stillSpending }) => stillSpending)),
  }),
};

export type Tasks = typeof tasks;

/** An error loses its class on the way out of a worker, so a UserError travels as data. */
export default async function work({ task, input, port }: { task: keyof Tasks; input: never; port: MessagePort }) {
  try {
    return { result: await tasks[task](input, (step, share) => port.postMessage([step, share])) };
  } catch (error) {
    if (error instanceof UserError) return { refusal: { code: error.code, message: error.message } };
    throw error;
  }
}
