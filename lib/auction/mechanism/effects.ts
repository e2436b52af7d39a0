/**
 * A log-linear model of how outcomes differ from their predictions: a product of main effects and pairwise interactions.
 * Sales are rare, so each effect's weights are shrunk by empirical Bayes, and an effect is added only if it raises the
 * marginal likelihood (sparse Bayesian learning, Tipping and Faul 2003). Pure noise therefore yields no effects.
 */

import { argMax } from '../../base/collections.ts';
import { clampMagnitude, indices, sum } from '../../base/numbers.ts';
import { CONSTANT, cellAddress, cellIndex, type FeatureTable, FIRST_FEATURE, MAX_PARAMETERS } from './feature-table.ts';

type Pair = [number, number];

/** A factor of `exp(weight · value · value)`, with a weight for each pair of the two columns' levels. */
export interface Effect {
  columns: Pair;
  weights: number[];
}

/** Writes the log of the effects' product, for each row, to the table's `scratchColumn`. */
export function sumEffects(effects: Effect[], table: FeatureTable): void {
  const { ads, sizes, firstInputs, kernels, scratchColumn: column, parameters } = table;
  column.fill(0, 0, ads.length);
  for (const { columns, weights } of effects) {
    const [first, second] = columns;
    parameters.set(weights);
    // biome-ignore format: one array a line
    kernels.addEffect(
      column.byteOffset, ads.length,
      cellAddress(table, 0, first), cellAddress(table, 0, second), 4 * table.width,
      parameters.byteOffset, sizes[second], firstInputs[first] * sizes[second] + firstInputs[second],
    );
  }
}

export interface Observations {
  /** A count is Poisson distributed. An amount has a standard deviation in proportion to its mean, as in a gamma model. */
  kind: 'count' | 'amount';
  table: FeatureTable;
  rows: number[];
  observed: number[];
  expected: number[];
}

const PRIOR_VARIANCES = [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3];
const MAX_EFFECTS = 24;
/** There are many more pairs than columns, so a pair needs more evidence. */
const PAIR_PENALTY = 2.5;
const MIN_DISPERSION = 1e-3;
const MAX_NEWTON_STEP = 1;
const NEWTON_ITERATIONS = 4;

/** One column's cells, for the observed rows. */
interface Column {
  size: number;
  levels: Uint8Array;
  values: Float32Array;
}

function readColumns(table: FeatureTable, rows: number[]): Column[] {
  const { cells, sizes, firstInputs } = table;
  const columns = sizes.map((size) => ({
    size,
    levels: new Uint8Array(rows.length),
    values: new Float32Array(rows.length),
  }));
  rows.forEach((row, index) => {
    columns.forEach(({ levels, values }, column) => {
      levels[index] = cells[cellIndex(table, row, column)] - firstInputs[column];
      values[index] = cells[cellIndex(table, row, column) + 1];
    });
  });
  return columns;
}

/** Sums the rows' residuals and precisions into the gradient and curvature of the log likelihood for each weight. */
function sumDerivatives(
  first: Column,
  second: Column,
  residuals: Float64Array,
  precisions: Float64Array,
): Float64Array[] {
  const gradients = new Float64Array(first.size * second.size);
  const curvatures = new Float64Array(gradients.length);
  for (let row = 0; row < residuals.length; row++) {
    const level = first.levels[row] * second.size + second.levels[row];
    const value = first.values[row] * second.values[row];
    gradients[level] += value * residuals[row];
    curvatures[level] += value * value * precisions[row];
  }
  return [gradients, curvatures];
}

function applySteps(first: Column, second: Column, steps: Float64Array, expected: Float64Array): void {
  for (let row = 0; row < expected.length; row++) {
    const step = steps[first.levels[row] * second.size + second.levels[row]];
    expected[row] *= Math.exp(step * first.values[row] * second.values[row]);
  }
}

/** Forward selection: adds the effects whose evidence, which is the log of a Bayes factor, exceeds `threshold`. */
export function fitEffects(observations: Observations, threshold: number): Effect[] {
  const cells = readColumns(observations.table, observations.rows);
  const { sizes } = observations.table;
  const rows = observations.rows.length;
  const observed = Float64Array.from(observations.rows, (row) => observations.observed[row]);
  const expected = Float64Array.from(observations.rows, (row) => observations.expected[row]);

  const residuals = new Float64Array(rows);
  const precisions = new Float64Array(rows);
  let dispersion = 1;
  function updateResiduals(): void {
    let squares = 0;
    for (let row = 0; row < rows; row++) {
      precisions[row] = observations.kind === 'count' ? expected[row] : 1;
      residuals[row] =
        observations.kind === 'count' ? observed[row] - expected[row] : observed[row] / expected[row] - 1;
      squares += residuals[row] ** 2;
    }
    dispersion = Math.max(MIN_DISPERSION, squares / sum(precisions));
  }

  /** One Newton step for an effect, under the prior variance that explains the data best. */
  function newtonStep({ columns, weights }: Effect): { evidence: number; steps: number[] } {
    const [gradients, curvatures] = sumDerivatives(cells[columns[0]], cells[columns[1]], residuals, precisions);
    const terms = weights.map((weight, level) => {
      const curvature = curvatures[level] / dispersion;
      return { curvature, signal: gradients[level] / dispersion + curvature * weight };
    });
    const computeEvidence = (prior: number): number =>
      sum(terms.map(({ signal, curvature }) => signal ** 2 / (1 / prior + curvature) - Math.log1p(prior * curvature))) /
      2;
    const prior = argMax(PRIOR_VARIANCES, computeEvidence);
    const steps = terms.map(({ signal, curvature }, level) => signal / (1 / prior + curvature) - weights[level]);
    return { evidence: computeEvidence(prior), steps: steps.map((step) => clampMagnitude(step, MAX_NEWTON_STEP)) };
  }

  function refit(effect: Effect): void {
    const { steps } = newtonStep(effect);
    effect.weights = effect.weights.map((weight, level) => weight + steps[level]);
    applySteps(cells[effect.columns[0]], cells[effect.columns[1]], Float64Array.from(steps), expected);
    updateResiduals();
  }

  const zeroEffect = (columns: Pair): Effect => ({
    columns,
    weights: Array(sizes[columns[0]] * sizes[columns[1]]).fill(0),
  });
  const intercept = zeroEffect([CONSTANT, CONSTANT]);
  const chosen: Effect[] = [];
  function selectEffects(pairs: Pair[], minEvidence: number): void {
    let remaining = pairs.filter(([first, second]) => sizes[first] * sizes[second] <= MAX_PARAMETERS).map(zeroEffect);
    while (chosen.length < MAX_EFFECTS) {
      const [best, ...others] = remaining
        .map((effect) => ({ effect, evidence: newtonStep(effect).evidence }))
        .filter(({ evidence }) => evidence > minEvidence)
        .sort((one, other) => other.evidence - one.evidence);
      if (!best) return;
      chosen.push(best.effect);
      for (const effect of [best.effect, intercept, ...chosen]) refit(effect);
      remaining = others.map(({ effect }) => effect);
    }
  }

  updateResiduals();
  const isBiased = rows > 0 && newtonStep(intercept).evidence > threshold;
  for (let step = 0; isBiased && step < NEWTON_ITERATIONS; step++) refit(intercept);
  const columns = indices(sizes.length);
  const features = columns.slice(FIRST_FEATURE);
  const mainEffects = columns.slice(1).map((column): Pair => [column, CONSTANT]);
  const interactions = features.flatMap((first, index) => features.slice(index).map((second): Pair => [first, second]));
  selectEffects(mainEffects, threshold);
  selectEffects(interactions, threshold + PAIR_PENALTY);
  selectEffects(mainEffects, threshold + PAIR_PENALTY);
  if (!isBiased && chosen.length === 0) return [];
  for (let sweep = 0; sweep < NEWTON_ITERATIONS; sweep++) for (const effect of [intercept, ...chosen]) refit(effect);
  return [intercept, ...chosen];
}
