/** The objective, its floors, and the one number by which training compares mechanisms. */

import { sum } from '../../base/numbers.ts';
import { type AuctionMetrics, METRICS, type Metric, mapMetrics } from '../metrics.ts';
import { computeRatios, type Equilibrium, type Scenario } from './equilibrium.ts';
import { computeToleranceGap, computeUtilities } from './tolerance.ts';

export interface Goal {
  weights: AuctionMetrics;
  /** The lowest ratio to the benchmark at which training may leave a metric. */
  floors: Partial<AuctionMetrics>;
  tolerance: number;
}

/** A metric stands for its floor. */
export type Constraint = Metric | 'tolerance';

/** A point that is missing from a constraint costs this many points of the objective, which is more than it can earn. */
const PENALTY = 4;

export const computeObjective = (weights: AuctionMetrics, ratios: AuctionMetrics): number =>
  sum(METRICS.map((metric) => weights[metric] && weights[metric] * ratios[metric]));

/** What one unit of each metric adds to an auction's reward, which averages the sum of the weights under the benchmark. */
export const computeMetricValues = ({ benchmark }: Scenario, weights: AuctionMetrics): AuctionMetrics =>
  mapMetrics((metric) => (benchmark.metrics[metric] > 0 ? weights[metric] / benchmark.metrics[metric] : 0));

/** How far a metric is below its floor. It is negative above the floor, and 0 if there is none. */
export const computeFloorGap = ({ floors }: Goal, ratios: AuctionMetrics, metric: Metric): number =>
  (floors[metric] ?? Number.NaN) - ratios[metric] || 0;

export interface Merit {
  /** The objective less a penalty for each broken constraint, in the worst of the scenarios. */
  merit: number;
  /** The constraints that are broken in any scenario. */
  broken: Constraint[];
}

export function computeMerit(goal: Goal, scenarios: Scenario[], equilibria: Equilibrium[]): Merit {
  const broken: Constraint[] = [];
  const merits = scenarios.map((scenario, index) => {
    const ratios = computeRatios(scenario, equilibria[index]);
    const gaps = METRICS.map((metric): [Constraint, number] => [metric, computeFloorGap(goal, ratios, metric)]);
    if (goal.tolerance < 1) {
      gaps.push(['tolerance', computeToleranceGap(computeUtilities(scenario, equilibria[index], goal.tolerance))]);
    }
    broken.push(...gaps.filter(([, gap]) => gap > 0).map(([constraint]) => constraint));
    return computeObjective(goal.weights, ratios) - PENALTY * sum(gaps.map(([, gap]) => Math.max(0, gap)));
  });
  return { merit: Math.min(...merits), broken };
}
