/** Tunes the mechanisms that need no training, GSP and uGSP, with their reserves. */

import { argMax } from '../../base/collections.ts';
import { mean } from '../../base/numbers.ts';
import { FORMAT_VERSIONS } from '../../base/stored-formats.ts';
import { createMechanism, type Formula, type TunedModel } from '../mechanism/spec.ts';
import type { AuctionMetrics } from '../metrics.ts';
import { computeRatios, type Scenario, scoreLogs } from './equilibrium.ts';
import { computeObjective, type Goal } from './objective.ts';
import { findLoggedWinners } from './replay.ts';
import { search } from './search.ts';

/** One setting that was tried, with its settled outcome and its merit for the goal that it was tried for. */
export interface Baseline {
  model: TunedModel;
  point: number[];
  merit: number;
  ratios: AuctionMetrics;
}

/** A point's axes are in units of the average winner's price and score, so that one set of steps suits any market. */
const RESERVE_STEP = 0.5;
const SQUASH_STEP = 0.25;
const TERM_STEP = 0.4;

/** Returns every setting that was tried. The search for each goal starts from the best that the earlier ones found. */
export function tuneBaselines(
  goals: Goal[],
  scenarios: Scenario[],
  trials: number,
  onProgress?: (share: number) => void,
): Record<'gsp' | 'ugsp', Baseline[]> {
  const [{ replay, benchmark }] = scenarios;
  const winners = replay.logs.flatMap((log) => findLoggedWinners(log).map(({ index }) => log.candidates[index]));
  const price = benchmark.metrics.rpm / benchmark.metrics.ctr;
  const pctr = mean(winners.map((ad) => ad.pctr));
  const pcvr = mean(winners.map((ad) => ad.pcvr ?? 0));

  let searches = 0;
  function tune(formulaSteps: number[], toFormula: (settings: number[]) => Formula): Baseline[] {
    function toModel([priceReserve, scoreReserve, ...settings]: number[]): TunedModel {
      const formula = toFormula(settings);
      const score = price * pctr ** ('squash' in formula ? formula.squash : 1);
      const reserve = { price: price * Math.max(0, priceReserve), score: score * Math.max(0, scoreReserve) };
      return { format: FORMAT_VERSIONS.mechanism, formula, reserve };
    }
    const steps = [RESERVE_STEP, RESERVE_STEP, ...formulaSteps];
    const tried: Baseline[] = [];
    for (const goal of goals) {
      // Each goal is searched for twice, with GSP and with uGSP.
      onProgress?.(searches++ / (2 * goals.length));
      const best = tried.length > 0 ? argMax(tried, ({ ratios }) => computeObjective(goal.weights, ratios)) : undefined;
      search(goal, scenarios, {
        start: best?.point,
        steps,
        trials,
        score: (point) => scoreLogs(replay, createMechanism({ model: toModel(point) })),
        onTrial: ({ point, merit, equilibria }) =>
          tried.push({ model: toModel(point), point, merit, ratios: computeRatios(scenarios[0], equilibria[0]) }),
      });
    }
    return tried;
  }

  return {
    gsp: tune([SQUASH_STEP], ([squash]) => ({ squash: Math.max(0, 1 + squash) })),
    ugsp: tune([TERM_STEP, TERM_STEP], ([clicks, conversions]) => ({
      lambdas: [1, price * Math.max(0, clicks), pcvr && (price * pctr * Math.max(0, conversions)) / pcvr],
    })),
  };
}

export const tuneBestBaseline = (goal: Goal, scenarios: Scenario[], trials: number): TunedModel =>
  argMax(Object.values(tuneBaselines([goal], scenarios, trials)).flat(), ({ merit }) => merit).model;
