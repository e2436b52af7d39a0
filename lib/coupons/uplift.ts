/** Whom a treatment sways: a linear model of its effect, and the Qini curve by which a ranking is judged. */
import { rank, sum } from '../churn/metrics.ts';
import { covariance, mean, type Observation, surprises } from './effect.ts';

/** An absent feature is 0. */
export type Features = Record<string, number>;

export interface Example extends Observation {
  features: Features;
}

/** The commonest are kept, so that thousands of categories cost no more than a few. */
const MOST_FEATURES = 48;

/** Each weight starts from zero with the confidence of this many examples. A small holdout is mostly noise. */
const PRIOR_EXAMPLES = 25;

function dot(first: number[], second: number[]): number {
  let total = 0;
  for (let column = 0; column < first.length; column++) total += first[column] * second[column];
  return total;
}

/** Turns features into a constant and standardised columns. */
function encoderFor(examples: Example[]): (features: Features) => number[] {
  const counts = new Map<string, number>();
  for (const { features } of examples) for (const name in features) counts.set(name, (counts.get(name) ?? 0) + 1);
  const columns = [...counts]
    .sort(([, a], [, b]) => b - a)
    .slice(0, MOST_FEATURES)
    .map(([name]) => {
      const values = examples.map(({ features }) => features[name] ?? 0);
      return { name, centre: mean(values), spread: Math.sqrt(covariance(values)) };
    })
    .filter(({ spread }) => spread > 1e-9);
  return (features) => [1, ...columns.map(({ name, centre, spread }) => ((features[name] ?? 0) - centre) / spread)];
}

/** Least squares, with every weight but the first pulled towards zero. The normal equations need no pivoting. */
function ridge(rows: number[][], targets: number[]): number[] {
  const width = rows[0].length;
  const system = rows[0].map(() => new Float64Array(width + 1));
  rows.forEach((row, index) => {
    for (let line = 0; line < width; line++) {
      for (let column = 0; column < width; column++) system[line][column] += row[line] * row[column];
      system[line][width] += row[line] * targets[index];
    }
  });
  for (let line = 1; line < width; line++) system[line][line] += PRIOR_EXAMPLES;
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
  const usual = ridge(rows, outcomes);
  const share = mean(examples.map(({ treated }) => Number(treated)));
  const effect = ridge(
    rows.map((row, index) => row.map((value) => value * (Number(examples[index].treated) - share))),
    rows.map((row, index) => outcomes[index] - dot(usual, row)),
  );
  return (features) => dot(effect, encode(features));
}

export interface Qini {
  /** What treating the top of the ranking would gain, for none of the cost, a twentieth of it, and so on up to all. */
  gains: number[];
  /** The mean height of that curve above the straight line of a random order. */
  area: number;
}

const QINI_STEPS = 20;

export function qini(observations: Observation[], scores: number[], costs = scores.map(() => 1)): Qini {
  const share = mean(observations.map(({ treated }) => Number(treated)));
  // Weighed by the chance of its arm, each outcome is an unbiased, if noisy, measure of that one treatment's effect.
  const effects = surprises(observations).map((value, row) => value / (observations[row].treated ? share : share - 1));
  const total = sum(costs);
  const steps = new Array<number>(QINI_STEPS + 1).fill(0);
  let spent = 0;
  for (const row of rank(scores).order) {
    steps[Math.min(QINI_STEPS, 1 + Math.floor((QINI_STEPS * spent) / total))] += effects[row];
    spent += costs[row];
  }
  const gains = steps.map((_, step) => sum(steps.slice(0, step + 1)));
  return { gains, area: mean(gains) - gains[QINI_STEPS] / 2 };
}
