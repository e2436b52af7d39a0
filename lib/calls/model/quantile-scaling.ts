/** Replaces each feature by its rank among the training rows, so that no outlier or heavy tail can sway the network. */
import { indices } from '../../base/numbers.ts';
import { quantiles } from '../../base/statistics/quantiles.ts';

/** A piecewise linear map from a feature's distinct quantiles to their ranks, which run from −RANK_RANGE to RANK_RANGE. */
export interface QuantileScale {
  values: number[];
  ranks: number[];
  /** The median's rank, which a missing value gets. A rare signal that is missing then counts as not set. */
  missing: number;
}

const KNOTS = 17;
/** Ranks that are spread evenly over this range have a variance of 1. */
export const RANK_RANGE = Math.sqrt(3);
/** Quantiles are estimated from about this many rows. */
const SAMPLE_ROWS = 3000;
/** A value this large stands in for infinity, which JSON cannot hold. */
const MAX_VALUE = 1e12;

/** Returns undefined for a column that never varies. */
export function fitQuantileScale(rows: Float32Array, width: number, column: number): QuantileScale | undefined {
  const sample: number[] = [];
  const stride = Math.ceil(rows.length / width / SAMPLE_ROWS) * width;
  for (let cell = column; cell < rows.length; cell += stride) {
    if (!Number.isNaN(rows[cell])) sample.push(Math.max(-MAX_VALUE, Math.min(MAX_VALUE, rows[cell])));
  }
  const knots = quantiles(
    sample,
    indices(KNOTS).map((knot) => knot / (KNOTS - 1)),
  );
  const values = [...new Set(knots)];
  if (values.length < 2) return undefined;
  // Tied knots share their mean rank.
  const ranks = values.map(
    (value) => RANK_RANGE * ((knots.indexOf(value) + knots.lastIndexOf(value)) / (KNOTS - 1) - 1),
  );
  return { values, ranks, missing: ranks[values.indexOf(knots[(KNOTS - 1) / 2])] };
}

export function applyQuantileScale({ values, ranks, missing }: QuantileScale, value: number): number {
  if (Number.isNaN(value)) return missing;
  if (value <= values[0]) return ranks[0];
  let upper = 1;
  while (upper < values.length && values[upper] < value) upper++;
  if (upper === values.length) return ranks[upper - 1];
  const share = (value - values[upper - 1]) / (values[upper] - values[upper - 1]);
  return ranks[upper - 1] + share * (ranks[upper] - ranks[upper - 1]);
}
