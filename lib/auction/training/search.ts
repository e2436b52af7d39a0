/** Tunes a mechanism's few settings by direct search, settling the bidders at each point that is tried. */

import { argMax } from '../../base/collections.ts';
import { mean } from '../../base/numbers.ts';
import type { AffineScores } from '../mechanism/mechanism.ts';
import { type Equilibrium, type Scenario, settle } from './equilibrium.ts';
import { computeMerit, type Goal, type Merit } from './objective.ts';

export interface Trial extends Merit {
  point: number[];
  /** There is one for each scenario. */
  equilibria: Equilibrium[];
}

/** Settles every scenario under these scores, starting from an earlier trial's multipliers. */
export function runTrial(
  goal: Goal,
  scenarios: Scenario[],
  scores: AffineScores[],
  nearby?: Pick<Trial, 'equilibria'>,
): Omit<Trial, 'point'> {
  const equilibria = scenarios.map((scenario, index) =>
    settle(scenario, scores, nearby?.equilibria[index].multipliers),
  );
  return { ...computeMerit(goal, scenarios, equilibria), equilibria };
}

interface SearchSpace {
  /** It is the origin unless given. */
  start?: number[];
  /** The size of the first step along each axis. */
  steps: number[];
  trials: number;
  score(point: number[]): AffineScores[];
  nearby?: Pick<Trial, 'equilibria'>;
  onTrial?(trial: Trial): void;
}

/** The search ends early once its points' merits are this close. */
const MERIT_PRECISION = 0.0005;

/** The Nelder-Mead method, which needs no gradient and can follow the ridge that a constraint makes. */
export function search(goal: Goal, scenarios: Scenario[], space: SearchSpace): Trial {
  const { steps, start = steps.map(() => 0), trials, score, onTrial } = space;
  const simplex: Trial[] = [];
  const byMerit = ({ merit }: Trial): number => merit;
  let tried = 0;
  function tryPoint(point: number[]): Trial {
    tried++;
    const nearby = simplex.length > 0 ? argMax(simplex, byMerit) : space.nearby;
    const trial = { point, ...runTrial(goal, scenarios, score(point), nearby) };
    onTrial?.(trial);
    return trial;
  }

  simplex.push(tryPoint(start));
  for (const [axis, step] of steps.entries()) {
    const { point } = argMax(simplex, byMerit);
    simplex.push(tryPoint(point.with(axis, point[axis] + step)));
  }
  while (tried < trials) {
    simplex.sort((one, other) => other.merit - one.merit);
    const worst = simplex.pop() as Trial;
    if (simplex[0].merit - worst.merit < MERIT_PRECISION) break;
    const centre = start.map((_, axis) => mean(simplex.map(({ point }) => point[axis])));
    const tryAlong = (distance: number): Trial =>
      tryPoint(centre.map((middle, axis) => middle + distance * (middle - worst.point[axis])));
    const reflected = tryAlong(1);
    if (reflected.merit > simplex[0].merit) simplex.push(argMax([reflected, tryAlong(2)], byMerit));
    else if (reflected.merit > simplex[simplex.length - 1].merit) simplex.push(reflected);
    // A contraction is always accepted. Shrinking the whole simplex would spend too many of the few trials.
    else simplex.push(tryAlong(reflected.merit > worst.merit ? 0.5 : -0.5));
  }
  return argMax(simplex, byMerit);
}
