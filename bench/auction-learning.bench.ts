/** What the learned auction earns in simulated markets, at their true rates, on requests that it never saw. */

import { type LearnedModel, learned } from '../lib/auction/mechanism/deep-gsp.ts';
import type { Mechanism } from '../lib/auction/mechanism/mechanism.ts';
import { expectedRates, indexOfShown, type Log, type Response } from '../lib/auction/mechanism/response.ts';
import { audit } from '../lib/auction/training/audit.ts';
import { baselineGrid, ratiosUnder } from '../lib/auction/training/baselines.ts';
import { challenge } from '../lib/auction/training/gate.ts';
import { allocate, objectiveOf, type Replay, ratiosOf, sampleOf } from '../lib/auction/training/replay.ts';
import {
  type AuctionSettings,
  DEFAULT_AUCTION_SETTINGS,
  eachMetric,
  type Metrics,
  parseWeights,
} from '../lib/auction/training/settings.ts';
import { decimal, percent } from '../lib/base/format.ts';
import { bestOf } from '../lib/base/numbers.ts';
import { table } from '../lib/base/text-table.ts';
import {
  type AuctionMarket,
  auctionLogs,
  biasedMarket,
  myersonAuction,
  myersonMarket,
  trueReplay,
} from '../lib/simulator/auctions.ts';
import { compare, type Row } from './harness.ts';

const [LOGS, TESTS, TUNING_ADS] = [40_000, 20_000, 40_000];
const SEEDS = [1, 2, 3, 4, 5];
const GOALS = { 'rpm=1,cvr=1': 1.1, 'rpm=1,gpm=1': 1.07 };
const PAPER_WEIGHTS = [
  'rpm=1',
  'rpm=1,ctr=1',
  'rpm=1,acr=1',
  'rpm=1,cvr=1',
  'rpm=1,gpm=1',
  'rpm=6,ctr=1,acr=1,cvr=1,gpm=1',
];

const logsOf = (market: AuctionMarket, seed = 1): Log[] => [...auctionLogs(market, LOGS, { seed })];
const testOf = (market: AuctionMarket): Replay => trueReplay(market, [...auctionLogs(market, TESTS, { seed: 99 })]);
const train = (logs: Log[], weights: string, settings: Partial<AuctionSettings>, champion?: LearnedModel) =>
  challenge(logs, { ...DEFAULT_AUCTION_SETTINGS, weights: parseWeights(weights), ...settings }, champion);
const earned = (test: Replay, mechanism: Mechanism, weights: string): number =>
  objectiveOf(parseWeights(weights), ratiosOf(test, allocate(test, mechanism)));
const show = (title: string, rows: Array<Record<string, string | number>>): void =>
  console.error(`\n${title} (simulated)\n${table(rows)}\n`);

/** The best GSP or uGSP of the grid. It is chosen with the true rates, which our mechanism never gets. */
function bestBaseline(test: Replay): (weights: string) => number {
  const grid = baselineGrid(sampleOf(test, TUNING_ADS));
  return (weights) => {
    const worth = (ratios: Metrics): number => objectiveOf(parseWeights(weights), ratios);
    return worth(
      ratiosUnder(
        test,
        bestOf(grid, ({ ratios }) => worth(ratios)),
      ),
    );
  };
}

function withCorrectedRates(test: Replay, response: Response): Replay {
  const { click, conversion } = expectedRates(response, test.logs);
  const logs = test.logs.map((log, auction) => ({
    ...log,
    candidates: log.candidates.map((ad, index) =>
      Object.assign({}, ad, {
        pctr: click[test.starts[auction] + index],
        pcvr: conversion[test.starts[auction] + index],
      }),
    ),
  }));
  return { ...test, logs };
}

/** Logs whose outcomes are their exact chances, as endless feedback would reveal them. */
function withoutNoise(market: AuctionMarket, logs: Log[]): Log[] {
  const replay = trueReplay(market, logs);
  const { click, conversion, sale } = replay.rates;
  return logs.map((log, auction) => {
    const shown = log.shown.map((ad, place) => {
      const row = replay.starts[auction] + indexOfShown(log, ad);
      const clicked = click[row] * replay.slotWeight(log, place);
      return { ...ad, clicked, converted: clicked * conversion[row], gmv: sale[row] } as unknown as typeof ad;
    });
    return { ...log, shown };
  });
}

function myerson(): Row[] {
  const test = testOf(myersonMarket);
  const all = SEEDS.map((seed) =>
    earned(test, learned(train(logsOf(myersonMarket, seed), 'rpm=1', { tolerance: 1, seed }).model), 'rpm=1'),
  );
  const name = 'Auction revenue, one slot, worst of 5 seeds (simulated)';
  const figures = { ours: Math.min(...all), "Myerson's optimum": earned(test, myersonAuction, 'rpm=1') };
  return compare({ name, unit: '× second price', goal: 0.98 }, figures);
}

function againstTheGrid(title: string, market: AuctionMarket, seeds: number[], hasGoal: boolean): Row[] {
  const test = testOf(market);
  const best = bestBaseline(test);
  const runs = [...seeds, 0].flatMap((seed) => {
    const logs = seed ? logsOf(market, seed) : withoutNoise(market, logsOf(market));
    let corrected: typeof best | undefined;
    return Object.keys(GOALS).map((weights) => {
      const start = process.cpuUsage();
      const { model } = train(logs, weights, { tolerance: 1, seed });
      const seconds = process.cpuUsage(start).user / 1e6;
      corrected ??= bestBaseline(withCorrectedRates(test, model.response));
      return { seed, weights, seconds, ours: earned(test, learned(model), weights), corrected: corrected(weights) };
    });
  });
  show(
    `Gain over the best of the grid, ${title}`,
    runs.map(({ seed, weights, seconds, ours, corrected }) => ({
      Seed: seed || 'true rates',
      Weights: weights,
      Ours: percent(ours / best(weights) - 1, 1),
      'The grid on corrected rates': percent(corrected / best(weights) - 1, 1),
      'CPU seconds': decimal(seconds, 1),
    })),
  );
  return Object.entries(GOALS).flatMap(([weights, goal]) => {
    const ours = Math.min(...runs.filter((run) => run.seed && run.weights === weights).map((run) => run.ours));
    const name = `Auction objective ${weights}, ${title} (simulated)`;
    return compare({ name, unit: '× GSP', goal: hasGoal ? goal : null }, { ours, 'best GSP or uGSP': best(weights) });
  });
}

function paperTables(market: AuctionMarket): void {
  const [logs, test] = [logsOf(market), testOf(market)];
  const rowOf = (weights: string, settings: Partial<AuctionSettings>) => {
    const { model, verdict } = train(logs, weights, settings);
    const { metrics, advertisers, ...checks } = audit(test, learned(model), settings.tolerance ?? 0.1);
    return {
      Objective: decimal(objectiveOf(parseWeights(weights), metrics)),
      ...eachMetric((metric) => percent(metrics[metric] - 1, 1)),
      Utility: decimal(advertisers.kept),
      Below: percent(advertisers.share_below),
      T_m: decimal(checks.monotonicity),
      PER: decimal(checks.price_error_ratio),
      'i-SIC': decimal(checks.incentive_compatibility.value, 2),
      Gate: verdict.passed ? 'passed' : 'refused',
    };
  };
  show(
    "The paper's six weight settings",
    PAPER_WEIGHTS.map((Weights) => ({ Weights, ...rowOf(Weights, {}) })),
  );
  show("The paper's form", [rowOf('rpm=1,gpm=1', { form: 'paper' })]);
  show(
    'Smooth transition, for revenue',
    [0, 0.1, 0.2, 0.4, 0.6, 1].map((tolerance) => ({ ε: tolerance, ...rowOf('rpm=1', { tolerance }) })),
  );
}

/** The champion serves the shifted market, and is challenged on the growing buffer every 10,000 auctions. */
function recovery(before: AuctionMarket, after: AuctionMarket): Row[] {
  const [weights, settings, test] = ['rpm=1,gpm=1', { tolerance: 1 }, testOf(after)];
  const buffer = logsOf(before);
  let champion = train(buffer, weights, settings).model;
  const stages = [{ Auctions: 0, Objective: earned(test, learned(champion), weights) }];
  for (const seed of SEEDS.slice(1)) {
    for (const log of auctionLogs(after, 10_000, { seed, mechanism: learned(champion) })) {
      buffer.push(Object.assign(log, { served: { mechanism: 'learned' } }));
    }
    const { model, verdict } = train(buffer, weights, settings, champion);
    if (verdict.passed) champion = model;
    stages.push({ Auctions: buffer.length - LOGS, Objective: earned(test, learned(champion), weights) });
  }
  show(
    'After the true rates shift',
    stages.map((stage) => ({ ...stage, Objective: decimal(stage.Objective) })),
  );
  const afresh = earned(test, learned(train(logsOf(after), weights, settings).model), weights);
  const figures = {
    ours: stages[stages.length - 1].Objective,
    'left frozen': stages[0].Objective,
    'trained afresh': afresh,
  };
  return compare(
    { name: 'Auction objective 40,000 auctions after a shift (simulated)', unit: '× GSP', goal: null },
    figures,
  );
}

export default async function (): Promise<Row[]> {
  const market = biasedMarket(1);
  const rows = [
    ...againstTheGrid('worst of 5 seeds', market, SEEDS, true),
    ...againstTheGrid('half the bias', biasedMarket(1, { bias: 0.3 }), [1], false),
    ...againstTheGrid('another market', biasedMarket(2), [1], false),
    ...myerson(),
    ...recovery(market, biasedMarket(1, { era: 1 })),
  ];
  paperTables(market);
  return rows;
}
