/** Whom a treatment sways: a linear model of its effect, and the Qini curve by which a ranking is judged. */

import { commonest, indices, mean, sum } from '../base/numbers.ts';
import { rank } from '../base/statistics/classification.ts';
import { covariance, type Observation, surprises } from './effect.ts';

/** An absent feature is 0. */
export type Features = Record<string, number>;

export interface Example extends Observation {
  features: Features;
  /** How strong its treatment was, or would have been. The effect is in proportion to this. Unless set, 1. */
  strength?: number;
}

/** The commonest are kept, so that thousands of categories cost no more than a few. */
const MOST_FEATURES = 48;

/** Effects differ by far less than outcomes do. So each weight starts from zero, as if this many held out had shown it. */
const PRIOR_EXAMPLES = 500;

const treatedShare = (observations: Observation[]): number => mean(observations.map(({ treated }) => treated));

/** Turns features into a constant and standardised columns. */
function encoderFor(examples: Example[]): (features: Features) => number[] {
  const names = examples.flatMap(({ features }) => Object.keys(features));
  const columns = commonest(names, MOST_FEATURES)
    .map((name) => {
      const values = examples.map(({ features }) => features[name] ?? 0);
      return { name, centre: mean(values), spread: Math.sqrt(covariance(values)) };
    })
    .filter(({ spread }) => spread > 1e-9);
  return (features) => [1, ...columns.map(({ name, centre, spread }) => ((features[name] ?? 0) - centre) / spread)];
}

/** Least squares, with every weight but the first pulled towards zero. The normal equations need no pivoting. */
function ridge(rows: number[][], targets: number[], pull: number): number[] {
  const width = rows[0].length;
  const system = rows[0].map(() => new Float64Array(width + 1));
  rows.forEach((row, index) => {
    for (let line = 0; line < width; line++) {
      for (let column = 0; column < width; column++) system[line][column] += row[line] * row[column];
      system[line][width] += row[line] * targets[index];
    }
  });
  for (let line = 1; line < width; line++) system[line][line] += pull;
  system.forEach((pivot, line) => {
    for (const other of system.filter((other) => other !== pivot)) {
      const factor = other[line] / pivot[line];
      for (let column = line; column <= width; column++) other[column] -= factor * pivot[column];
    }
  });
  return system.map((equation, line) => equation[width] / equation[line]);
}

/** An R-learner: take out what the features predict of the outcome, then fit what is left to the luck of the draw. */
export function fitUplift(examples: Example[]): (features: Features) => number {
  const encode = encoderFor(examples);
  const rows = examples.map(({ features }) => encode(features));
  const outcomes = examples.map(({ outcome }) => outcome);
  const usual = ridge(rows, outcomes, 1);
  const share = treatedShare(examples);
  const effect = ridge(
    examples.map(({ treated, strength = 1 }, index) =>
      rows[index].map((value) => value * strength * (+treated - share)),
    ),
    rows.map((row, index) => outcomes[index] - sum(usual, row)),
    PRIOR_EXAMPLES,
  );
  return (features) => sum(effect, encode(features));
}

export interface Qini {
  /** The gain in the mean outcome from treating only the top of the ranking: none of it, a twentieth, and so on. */
  gains: number[];
  /** The mean height of that curve above the straight line of a random order. */
  area: number;
}

const QINI_STEPS = 20;

export function qini(observations: Observation[], scores: number[]): Qini {
  const share = treatedShare(observations);
  // Weighed by the chance of its arm, each outcome is an unbiased, if noisy, measure of that one treatment's effect.
  const effects = surprises(observations).map((value, row) => value / (observations[row].treated ? share : share - 1));
  const ranked = Array.from(rank(scores).order, (row) => effects[row] / effects.length);
  const gains = indices(QINI_STEPS + 1).map((step) => sum(ranked.slice(0, (step * ranked.length) / QINI_STEPS)));
  return { gains, area: mean(gains) - gains[QINI_STEPS] / 2 };
}
