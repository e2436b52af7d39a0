/** Forecasts what a mechanism earns in a full rollout, on logs that it was not trained on. */

import { zipWith } from 'es-toolkit';
import { indices, mean } from '../../base/numbers.ts';
import { seededRandom } from '../../base/random.ts';
import type { Estimate } from '../../base/statistics/intervals.ts';
import { gsp, type Mechanism } from '../mechanism/mechanism.ts';
import { type LoggedAuction, predictRates } from '../mechanism/response-model.ts';
import { type AuctionMetrics, divideMetrics, type Metric, mapMetrics } from '../metrics.ts';
import {
  allocateAt,
  computeRatios,
  createScenario,
  createScenarios,
  type Scenario,
  scoreLogs,
  settle,
  settleMechanism,
} from './equilibrium.ts';
import type { Judge } from './judge.ts';
import { computeObjective } from './objective.ts';
import { buildReplay, computeBatchMetrics, computeMetrics } from './replay.ts';
import type { AuctionSettings } from './settings.ts';
import { type AdvertiserImpact, computeUtilities, summarizeImpact } from './tolerance.ts';

export interface HeldOut {
  judge: Judge;
  scenarios: Scenario[];
}

/** A mechanism's settled outcome in one scenario. Every figure is a ratio to the benchmark. */
export interface Outcome {
  objective: number;
  metrics: AuctionMetrics;
  advertisers: AdvertiserImpact;
}

export interface Forecast extends Omit<Outcome, 'objective'> {
  /** The 95% intervals include the error of the rates. They span both scenarios, where there are two. */
  objective: Estimate;
  intervals: Record<Metric, Estimate>;
  /** The outcome if the ads with no `bid_strategy` keep their bids. It is null if every ad has one. */
  if_frozen: Outcome | null;
  /** What a test split by request would show, with a share near 0 and near 1. Its arms share their bidders. */
  request_split: Record<'small' | 'large', AuctionMetrics>;
}

export interface Evaluation {
  /** These two have an entry for each scenario. */
  outcomes: Outcome[];
  equilibria: Array<ReturnType<typeof settleMechanism>>;
}

const RATE_DRAWS = 8;
/** The error of the rates is estimated from few draws, so this is Student's t and not the normal quantile. */
const T_95 = 2.31;
const BATCHES = 20;
/** Real bidders do not settle just as the replay's do. This share of their effect counts as one standard error. */
const REACTION_ERROR = 0.1;

export const buildHeldOut = (logs: LoggedAuction[], judge: Judge): HeldOut => ({
  judge,
  scenarios: createScenarios(buildReplay(logs, judge.response)),
});

export function evaluate(
  scenarios: Scenario[],
  mechanism: Mechanism,
  { weights, tolerance }: Pick<AuctionSettings, 'weights' | 'tolerance'>,
): Evaluation {
  const equilibria = scenarios.map((scenario) => settleMechanism(scenario, mechanism));
  const outcomes = scenarios.map((scenario, index) => {
    const metrics = computeRatios(scenario, equilibria[index]);
    const advertisers = summarizeImpact(computeUtilities(scenario, equilibria[index], tolerance));
    return { objective: computeObjective(weights, metrics), metrics, advertisers };
  });
  return { outcomes, equilibria };
}

/** Adds intervals to an evaluation, from the sampling of auctions, the error of the rates and that of the reactions. */
export function buildForecast(
  { judge, scenarios }: HeldOut,
  { outcomes, equilibria }: Evaluation,
  weights: AuctionMetrics,
): Forecast {
  const [main] = scenarios;
  const gspScores = scoreLogs(main.replay, gsp());
  const [small, large] = [main.benchmark, equilibria[0]].map(({ multipliers }) => {
    const [ours, control] = [equilibria[0].scores, gspScores].map((scores) =>
      computeMetrics(main.replay, allocateAt(main, scores, multipliers)),
    );
    return divideMetrics(ours, control);
  });

  const draws = indices(RATE_DRAWS).map((draw) => {
    const replay = { ...main.replay, rates: predictRates(judge.draw(seededRandom(draw)), main.replay.logs) };
    return scenarios.map(({ bidders }, index) => {
      const scenario = createScenario(replay, bidders);
      return computeRatios(scenario, settle(scenario, equilibria[index].scores, equilibria[index].multipliers));
    });
  });
  // Each batch of auctions is paired with its benchmark, which removes most of the variance.
  const batches = scenarios.map(({ replay, benchmark }, index) =>
    zipWith(
      computeBatchMetrics(replay, equilibria[index].allocation, BATCHES),
      computeBatchMetrics(replay, benchmark.allocation, BATCHES),
      divideMetrics,
    ),
  );

  function estimate(read: (ratios: AuctionMetrics) => number): Estimate {
    const bounds = outcomes.flatMap(({ metrics }, index) => {
      const value = read(metrics);
      const meanSquare = (all: AuctionMetrics[]): number => mean(all.map((ratios) => (read(ratios) - value) ** 2));
      const rateVariance = meanSquare(draws.map((draw) => draw[index]));
      const reactionVariance = index === 0 ? (REACTION_ERROR * (value - read(small))) ** 2 : 0;
      const halfWidth = T_95 * Math.sqrt(rateVariance + meanSquare(batches[index]) / BATCHES + reactionVariance);
      return [value - halfWidth, value + halfWidth];
    });
    return { value: read(outcomes[0].metrics), low: Math.min(...bounds), high: Math.max(...bounds) };
  }

  return {
    ...outcomes[0],
    objective: estimate((ratios) => computeObjective(weights, ratios)),
    intervals: mapMetrics((metric) => estimate((ratios) => ratios[metric])),
    if_frozen: outcomes[1] ?? null,
    request_split: { small, large },
  };
}
