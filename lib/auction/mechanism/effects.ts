/**
 * How outcomes differ from what was expected, as a product of effects: one column's, or two columns' together.
 * Sales are rare, so each effect's weights are shrunk as far as the data asks, and an effect joins only when it raises
 * the marginal likelihood (sparse Bayesian learning, Tipping and Faul 2003). Pure noise gives no effects.
 */

import { bestOf, clamp, indices, sum } from '../../base/numbers.ts';
import { addressOf, CONSTANT, cellAt, FIRST_FEATURE, MOST_PARAMETERS, type Table } from './feature-table.ts';

type Pair = [number, number];

/** A factor of `exp(weight · value · value)`, with a weight for each pair of the two columns' levels. */
export interface Effect {
  columns: Pair;
  weights: number[];
}

/** Leaves in the table's `column`, for each row, the log of the effects' product. */
export function sumEffects(effects: Effect[], table: Table): void {
  const { ads, sizes, firstInputs, kernels, column, parameters } = table;
  column.fill(0, 0, ads.length);
  for (const { columns, weights } of effects) {
    const [first, second] = columns;
    parameters.set(weights);
    // biome-ignore format: one array a line
    kernels.addEffect(
      column.byteOffset, ads.length,
      addressOf(table, 0, first), addressOf(table, 0, second), 4 * table.width,
      parameters.byteOffset, sizes[second], firstInputs[first] * sizes[second] + firstInputs[second],
    );
  }
}

export interface Observations {
  /** Counts vary as Poisson's do, and amounts in proportion to their size. */
  kind: 'count' | 'amount';
  table: Table;
  rows: number[];
  observed: number[];
  expected: number[];
}

const PRIOR_VARIANCES = [0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3];
const MOST_EFFECTS = 24;
/** There are many more pairs than columns, so a pair needs more evidence. */
const PAIR_PENALTY = 2.5;

/** One column's cells, for the observed rows. */
interface Column {
  size: number;
  levels: Uint8Array;
  values: Float32Array;
}

function columnsOf(table: Table, rows: number[]): Column[] {
  const { cells, sizes, firstInputs } = table;
  const columns = sizes.map((size) => ({
    size,
    levels: new Uint8Array(rows.length),
    values: new Float32Array(rows.length),
  }));
  rows.forEach((row, at) => {
    columns.forEach(({ levels, values }, column) => {
      levels[at] = cells[cellAt(table, row, column)] - firstInputs[column];
      values[at] = cells[cellAt(table, row, column) + 1];
    });
  });
  return columns;
}

/** The slope and the curvature of the log likelihood in each of an effect's weights, from those in each row. */
function gather(first: Column, second: Column, residuals: Float64Array, precisions: Float64Array): Float64Array[] {
  const slopes = new Float64Array(first.size * second.size);
  const curvatures = new Float64Array(slopes.length);
  for (let row = 0; row < residuals.length; row++) {
    const level = first.levels[row] * second.size + second.levels[row];
    const value = first.values[row] * second.values[row];
    slopes[level] += value * residuals[row];
    curvatures[level] += value * value * precisions[row];
  }
  return [slopes, curvatures];
}

function applySteps(first: Column, second: Column, steps: Float64Array, expected: Float64Array): void {
  for (let row = 0; row < expected.length; row++) {
    const step = steps[first.levels[row] * second.size + second.levels[row]];
    expected[row] *= Math.exp(step * first.values[row] * second.values[row]);
  }
}

/** The effects whose evidence, as the log of a Bayes factor, is over `threshold`. */
export function fitEffects(given: Observations, threshold: number): Effect[] {
  const cells = columnsOf(given.table, given.rows);
  const [sizes, rows] = [given.table.sizes, given.rows.length];
  const observed = Float64Array.from(given.rows, (row) => given.observed[row]);
  const expected = Float64Array.from(given.rows, (row) => given.expected[row]);

  const [residuals, precisions] = [new Float64Array(rows), new Float64Array(rows)];
  let dispersion = 1;
  function measure(): void {
    let squares = 0;
    for (let row = 0; row < rows; row++) {
      precisions[row] = given.kind === 'count' ? expected[row] : 1;
      residuals[row] = given.kind === 'count' ? observed[row] - expected[row] : observed[row] / expected[row] - 1;
      squares += residuals[row] ** 2;
    }
    dispersion = Math.max(1e-3, squares / sum(precisions));
  }

  /** One Newton step for an effect, under the prior variance that explains the data best. */
  function propose({ columns, weights }: Effect): { evidence: number; steps: number[] } {
    const [slopes, curvatures] = gather(cells[columns[0]], cells[columns[1]], residuals, precisions);
    const terms = weights.map((weight, level) => {
      const curvature = curvatures[level] / dispersion;
      return { curvature, pull: slopes[level] / dispersion + curvature * weight };
    });
    const evidenceOf = (prior: number): number =>
      sum(terms.map(({ pull, curvature }) => pull ** 2 / (1 / prior + curvature) - Math.log1p(prior * curvature))) / 2;
    const prior = bestOf(PRIOR_VARIANCES, evidenceOf);
    const steps = terms.map(({ pull, curvature }, level) => pull / (1 / prior + curvature) - weights[level]);
    return { evidence: evidenceOf(prior), steps: steps.map((step) => clamp(step, 1)) };
  }

  function refit(effect: Effect): void {
    const { steps } = propose(effect);
    effect.weights = effect.weights.map((weight, level) => weight + steps[level]);
    applySteps(cells[effect.columns[0]], cells[effect.columns[1]], Float64Array.from(steps), expected);
    measure();
  }

  const blank = (columns: Pair): Effect => ({ columns, weights: Array(sizes[columns[0]] * sizes[columns[1]]).fill(0) });
  const overall = blank([CONSTANT, CONSTANT]);
  const chosen: Effect[] = [];
  function choose(pairs: Pair[], least: number): void {
    let waiting = pairs.filter(([first, second]) => sizes[first] * sizes[second] <= MOST_PARAMETERS).map(blank);
    while (chosen.length < MOST_EFFECTS) {
      const [best, ...others] = waiting
        .map((effect) => ({ effect, evidence: propose(effect).evidence }))
        .filter(({ evidence }) => evidence > least)
        .sort((one, other) => other.evidence - one.evidence);
      if (!best) return;
      chosen.push(best.effect);
      for (const effect of [best.effect, overall, ...chosen]) refit(effect);
      waiting = others.map(({ effect }) => effect);
    }
  }

  measure();
  const isOff = rows > 0 && propose(overall).evidence > threshold;
  for (let step = 0; isOff && step < 4; step++) refit(overall);
  const columns = indices(sizes.length);
  const features = columns.slice(FIRST_FEATURE);
  const alone = columns.slice(1).map((column): Pair => [column, CONSTANT]);
  const together = features.flatMap((first, at) => features.slice(at).map((second): Pair => [first, second]));
  choose(alone, threshold);
  choose(together, threshold + PAIR_PENALTY);
  choose(alone, threshold + PAIR_PENALTY);
  if (!isOff && chosen.length === 0) return [];
  for (let sweep = 0; sweep < 4; sweep++) for (const effect of [overall, ...chosen]) refit(effect);
  return [overall, ...chosen];
}
