/** How good a ranking or a probability is. Each figure is NaN where it has no meaning, such as an AUC with one class. */
import { type Estimate, type Numbers, sum } from '../numbers.ts';
import { type Random, seeded } from '../random.ts';

/** True or 1 for the event, such as churn. */
export type Labels = ArrayLike<number | boolean>;

/** How many times each row counts. A resample is a set of weights, so a ranking is sorted once for all of them. */
type Weights = Numbers | undefined;

export interface Ranking {
  /** Row numbers, highest score first. */
  order: Uint32Array;
  /** The place after each run of equal scores. A run is taken whole, so ties never depend on order. */
  ends: Uint32Array;
}

export function rank(scores: Numbers): Ranking {
  const order = new Uint32Array(scores.length).map((_, row) => row).sort((a, b) => scores[b] - scores[a]);
  return {
    order,
    ends: order.map((_, place) => place + 1).filter((end) => scores[order[end]] !== scores[order[end - 1]]),
  };
}

const ranked = (scores: Numbers | Ranking): Ranking => ('order' in scores ? scores : rank(scores));

/** How many rows one run of equal scores has, and the sum of their values. */
function runOf(
  { order, ends }: Ranking,
  run: number,
  values: Labels,
  weights: Weights,
): { rows: number; value: number } {
  let rows = 0;
  let value = 0;
  for (let place = run > 0 ? ends[run - 1] : 0; place < ends[run]; place++) {
    const times = weights ? weights[order[place]] : 1;
    rows += times;
    value += times * +values[order[place]];
  }
  return { rows, value };
}

/** The chance that a positive row outscores a negative one. A tie counts half. */
export function auc(scores: Numbers | Ranking, labels: Labels, weights?: Weights): number {
  const ranking = ranked(scores);
  let [positives, negatives, wins] = [0, 0, 0];
  for (let run = 0; run < ranking.ends.length; run++) {
    const { rows, value: positive } = runOf(ranking, run, labels, weights);
    wins += (rows - positive) * (positives + positive / 2);
    positives += positive;
    negatives += rows - positive;
  }
  return wins / (positives * negatives);
}

/** The share of all `values`, such as lost spend, that lies in the `top` share of the ranking. */
export function caught(scores: Numbers | Ranking, values: Labels, top = 0.1, weights?: Weights): number {
  const ranking = ranked(scores);
  let [room, total, inTop] = [0, 0, 0];
  for (let row = 0; row < values.length; row++) {
    room += weights ? weights[row] : 1;
    total += (weights ? weights[row] : 1) * +values[row];
  }
  room *= top;
  for (let run = 0; run < ranking.ends.length && room > 0; run++) {
    const { rows, value } = runOf(ranking, run, values, weights);
    inTop += value * Math.min(1, room / rows);
    room -= rows;
  }
  return inTop / total;
}

/** How many times more common the event is in the top of the ranking than overall. */
export const lift = (scores: Numbers | Ranking, labels: Labels, top = 0.1, weights?: Weights): number =>
  caught(scores, labels, top, weights) / top;

export function precisionRecall(
  flagged: Labels,
  labels: Labels,
  weights?: Weights,
): { precision: number; recall: number } {
  let [hits, flags, positives] = [0, 0, 0];
  for (let row = 0; row < labels.length; row++) {
    const times = weights ? weights[row] : 1;
    hits += times * +flagged[row] * +labels[row];
    flags += times * +flagged[row];
    positives += times * +labels[row];
  }
  return { precision: hits / flags, recall: hits / positives };
}

export interface CalibrationBin {
  rows: number;
  predicted: number;
  observed: number;
}

/** Predicted and observed rates in ten equally wide bands of probability. Empty bands are left out. */
export function calibrationBins(probabilities: Numbers, labels: Labels, weights?: Weights): CalibrationBin[] {
  const bins = Array.from({ length: 10 }, () => ({ rows: 0, predicted: 0, observed: 0 }));
  for (let row = 0; row < labels.length; row++) {
    const times = weights ? weights[row] : 1;
    const bin = bins[Math.min(9, Math.floor(probabilities[row] * 10))];
    bin.rows += times;
    bin.predicted += times * probabilities[row];
    bin.observed += times * +labels[row];
  }
  return bins
    .filter(({ rows }) => rows > 0)
    .map(({ rows, predicted, observed }) => ({ rows, predicted: predicted / rows, observed: observed / rows }));
}

/** The expected calibration error: how far the observed rate is from the predicted one, averaged over the rows. */
export function calibrationError(probabilities: Numbers, labels: Labels, weights?: Weights): number {
  const bins = calibrationBins(probabilities, labels, weights);
  const rows = bins.map((bin) => bin.rows);
  const gaps = bins.map((bin) => Math.abs(bin.predicted - bin.observed));
  return sum(gaps, rows) / sum(rows);
}

/** With very many rows the intervals are narrow, and a rougher measure of them will do. */
const resamplesFor = (rows: number): number => Math.max(60, Math.min(200, Math.round(5e6 / rows)));

/**
 * Every figure that `measure` gives, with a bootstrap interval. `units` names each row's unit. A unit's windows
 * overlap and so move together: resampling them one by one would make the intervals far too narrow.
 */
export function withIntervals<Name extends string>(
  units: ArrayLike<string | number>,
  measure: (weights: Weights) => Record<Name, number>,
  { resamples = resamplesFor(units.length), random = seeded(0) }: { resamples?: number; random?: Random } = {},
): Record<Name, Estimate> {
  const numbers = new Map<string | number, number>();
  const unitOfRow = Uint32Array.from(units, (unit) => {
    if (!numbers.has(unit)) numbers.set(unit, numbers.size);
    return numbers.get(unit) as number;
  });
  const weights = new Uint32Array(units.length);
  const draws = Array.from({ length: resamples }, () => {
    const times = new Uint32Array(numbers.size);
    for (let draw = 0; draw < times.length; draw++) times[Math.floor(random() * times.length)]++;
    for (let row = 0; row < weights.length; row++) weights[row] = times[unitOfRow[row]];
    return measure(weights);
  });
  const estimates = Object.entries<number>(measure(undefined)).map(([name, value]) => {
    const sorted = Float64Array.from(draws.map((draw) => draw[name as Name]).filter(Number.isFinite)).sort();
    const quantile = (share: number): number => sorted[Math.round(share * (sorted.length - 1))] ?? NaN;
    return [name, { value, low: quantile(0.025), high: quantile(0.975) }];
  });
  return Object.fromEntries(estimates);
}
