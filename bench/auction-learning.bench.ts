/** Measures what the learned auction earns in simulated markets of manual bidders, at their true rates, on requests that it never saw. */

import { memoize } from 'es-toolkit';
import type { Mechanism } from '../lib/auction/mechanism/mechanism.ts';
import { fitResponseModel, type LoggedAuction, predictRates } from '../lib/auction/mechanism/response-model.ts';
import { createMechanism, type MechanismModel } from '../lib/auction/mechanism/spec.ts';
import { mapMetrics } from '../lib/auction/metrics.ts';
import { auditMechanism } from '../lib/auction/training/audit.ts';
import { tuneBestBaseline } from '../lib/auction/training/baselines.ts';
import { computeRatios, createScenarios, type Scenario, settleMechanism } from '../lib/auction/training/equilibrium.ts';
import { trainChallenger } from '../lib/auction/training/gate.ts';
import { computeObjective } from '../lib/auction/training/objective.ts';
import { sampleReplay } from '../lib/auction/training/replay.ts';
import { type AuctionSettings, DEFAULT_AUCTION_SETTINGS, parseWeights } from '../lib/auction/training/settings.ts';
import { formatDecimal, formatPercent } from '../lib/base/format.ts';
import { formatTable } from '../lib/base/text-table.ts';
import { createBiasedMarket } from '../lib/simulator/auctions/biased-market.ts';
import { type AuctionMarket, buildTrueScenario, simulateAuctionLogs } from '../lib/simulator/auctions/market.ts';
import { myersonAuction, myersonMarket } from '../lib/simulator/auctions/myerson-market.ts';
import { compare, type Row } from './harness.ts';

const TRAINING_LOGS = 40_000;
const TEST_LOGS = 20_000;
const TUNING_ADS = 40_000;
const TUNING_TRIALS = 100;
const SEEDS = [1, 2, 3];
const GOALS = { 'rpm=1,cvr=1': 1.1, 'rpm=1,gpm=1': 1.07 };
const PAPER_WEIGHTS = [
  'rpm=1',
  'rpm=1,ctr=1',
  'rpm=1,acr=1',
  'rpm=1,cvr=1',
  'rpm=1,gpm=1',
  'rpm=6,ctr=1,acr=1,cvr=1,gpm=1',
];

const simulateLogs = (market: AuctionMarket, seed = 1): LoggedAuction[] => [
  ...simulateAuctionLogs(market, TRAINING_LOGS, { seed }),
];
const buildTestScenario = (market: AuctionMarket): Scenario =>
  buildTrueScenario(market, [...simulateAuctionLogs(market, TEST_LOGS, { seed: 99 })]);
const train = (logs: LoggedAuction[], weights: string, settings: Partial<AuctionSettings>, champion?: MechanismModel) =>
  trainChallenger(
    logs,
    { ...DEFAULT_AUCTION_SETTINGS, weights: parseWeights(weights), protect: [], ...settings },
    champion,
  );
const evaluate = (test: Scenario, mechanism: Mechanism, weights: string): number =>
  computeObjective(parseWeights(weights), computeRatios(test, settleMechanism(test, mechanism)));
const printTable = (title: string, rows: Array<Record<string, string | number>>): void =>
  console.error(`\n${title} (simulated)\n${formatTable(rows)}\n`);

/** Tunes GSP and uGSP with the true rates, which our mechanism never gets, and with a longer search than training's. */
function tuneBaseline(test: Scenario): (weights: string) => number {
  const sample = createScenarios(test.replay, sampleReplay(test.replay, TUNING_ADS));
  return memoize((weights: string) => {
    const model = tuneBestBaseline({ weights: parseWeights(weights), floors: {}, tolerance: 1 }, sample, TUNING_TRIALS);
    return evaluate(test, createMechanism({ model }), weights);
  });
}

function withCorrectedRates({ replay: test }: Scenario, history: LoggedAuction[]): Scenario {
  const response = fitResponseModel(history, history);
  const { click, conversion } = predictRates(response, test.logs);
  const logs = test.logs.map((log, auction) => ({
    ...log,
    candidates: log.candidates.map((ad, index) =>
      Object.assign({}, ad, {
        pctr: click[test.starts[auction] + index],
        pcvr: conversion[test.starts[auction] + index],
      }),
    ),
  }));
  return createScenarios({ ...test, logs })[0];
}

function compareWithMyerson(): Row[] {
  const test = buildTestScenario(myersonMarket);
  const all = SEEDS.map((seed) =>
    evaluate(test, createMechanism(train(simulateLogs(myersonMarket, seed), 'rpm=1', { tolerance: 1, seed })), 'rpm=1'),
  );
  const name = 'Auction revenue, one slot, worst of 3 seeds (simulated)';
  const figures = { ours: Math.min(...all), "Myerson's optimum": evaluate(test, myersonAuction, 'rpm=1') };
  return compare({ name, unit: '× second price', goal: null }, figures);
}

function compareWithTuned(title: string, market: AuctionMarket, seeds: number[], hasGoal: boolean): Row[] {
  const test = buildTestScenario(market);
  const best = tuneBaseline(test);
  const corrected = tuneBaseline(withCorrectedRates(test, simulateLogs(market)));
  const runs = seeds.flatMap((seed) => {
    const logs = simulateLogs(market, seed);
    return Object.keys(GOALS).map((weights) => {
      const mechanism = createMechanism(train(logs, weights, { tolerance: 1, seed }));
      return { seed, weights, ours: evaluate(test, mechanism, weights) };
    });
  });
  printTable(
    `Gain over the best GSP or uGSP, ${title}`,
    runs.map(({ seed, weights, ours }) => ({
      Seed: seed,
      Weights: weights,
      Ours: formatPercent(ours / best(weights) - 1, 1),
      'Those on corrected rates': formatPercent(corrected(weights) / best(weights) - 1, 1),
    })),
  );
  return Object.entries(GOALS).flatMap(([weights, goal]) => {
    const ours = Math.min(...runs.filter((run) => run.weights === weights).map((run) => run.ours));
    const name = `Auction objective ${weights}, ${title} (simulated)`;
    return compare({ name, unit: '× GSP', goal: hasGoal ? goal : null }, { ours, 'best GSP or uGSP': best(weights) });
  });
}

function printPaperTables(market: AuctionMarket): void {
  const logs = simulateLogs(market);
  const test = buildTestScenario(market);
  const buildRow = (weights: string, settings: Partial<AuctionSettings>) => {
    const { model, verdict } = train(logs, weights, settings);
    const { metrics, advertisers, ...checks } = auditMechanism(
      test,
      createMechanism({ model }),
      settings.tolerance ?? 0.1,
    );
    return {
      Objective: formatDecimal(computeObjective(parseWeights(weights), metrics)),
      ...mapMetrics((metric) => formatPercent(metrics[metric] - 1, 1)),
      Utility: formatDecimal(advertisers.kept),
      Below: formatPercent(advertisers.share_below),
      T_m: formatDecimal(checks.monotonicity),
      PER: formatDecimal(checks.price_error_ratio),
      'i-SIC': formatDecimal(checks.incentive_compatibility.value, 2),
      Gate: verdict.passed ? 'passed' : 'refused',
    };
  };
  printTable(
    "The paper's six weight settings",
    PAPER_WEIGHTS.map((Weights) => ({ Weights, ...buildRow(Weights, {}) })),
  );
  printTable("The paper's form", [buildRow('rpm=1,gpm=1', { form: 'paper' })]);
  printTable(
    'Smooth transition, for revenue',
    [0, 0.2, 0.4, 1].map((tolerance) => ({ ε: tolerance, ...buildRow('rpm=1', { tolerance }) })),
  );
}

/** The champion serves the shifted market, and is challenged on the growing buffer every 20,000 auctions. */
function measureRecovery(before: AuctionMarket, after: AuctionMarket): Row[] {
  const weights = 'rpm=1,gpm=1';
  const settings = { tolerance: 1 };
  const test = buildTestScenario(after);
  const buffer = simulateLogs(before);
  let champion = train(buffer, weights, settings).model;
  const stages = [{ Auctions: 0, Objective: evaluate(test, createMechanism({ model: champion }), weights) }];
  for (const seed of SEEDS.slice(1)) {
    for (const log of simulateAuctionLogs(after, 20_000, { seed, mechanism: createMechanism({ model: champion }) })) {
      buffer.push(Object.assign(log, { served: { mechanism: 'learned' } }));
    }
    const { model, verdict } = train(buffer, weights, settings, champion);
    if (verdict.passed) champion = model;
    stages.push({
      Auctions: buffer.length - TRAINING_LOGS,
      Objective: evaluate(test, createMechanism({ model: champion }), weights),
    });
  }
  printTable(
    'After the true rates shift',
    stages.map((stage) => ({ ...stage, Objective: formatDecimal(stage.Objective) })),
  );
  const retrained = evaluate(test, createMechanism(train(simulateLogs(after), weights, settings)), weights);
  const figures = {
    ours: stages[stages.length - 1].Objective,
    'left frozen': stages[0].Objective,
    'trained afresh': retrained,
  };
  return compare(
    { name: 'Auction objective 40,000 auctions after a shift (simulated)', unit: '× GSP', goal: null },
    figures,
  );
}

/** ADKEEP_BENCH_PARTS, such as myerson,shift, picks some of these. */
const PARTS: Record<string, (market: AuctionMarket) => Row[]> = {
  baselines: (market) => [
    ...compareWithTuned('worst of 3 seeds', market, SEEDS, true),
    ...compareWithTuned('half the bias', createBiasedMarket(1, { bias: 0.3 }), [1], false),
  ],
  myerson: compareWithMyerson,
  shift: (market) => measureRecovery(market, createBiasedMarket(1, { era: 1 })),
  paper(market) {
    printPaperTables(market);
    return [];
  },
};

export default async function (): Promise<Row[]> {
  const chosen = process.env.ADKEEP_BENCH_PARTS?.split(',') ?? Object.keys(PARTS);
  return chosen.flatMap((part) => PARTS[part](createBiasedMarket(1)));
}
