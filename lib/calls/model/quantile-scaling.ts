/**
 * Replaces each feature by the logit of its rank among the training rows. No outlier can then sway the network, and yet
 * a rare value, such as a declined card, stands well apart from the common ones.
 */
import { indices } from '../../base/numbers.ts';
import { quantiles } from '../../base/statistics/quantiles.ts';
import { sigmoid } from '../../churn/model/calibration.ts';

/** A piecewise linear map from a feature's distinct quantiles to their scaled ranks. */
export interface QuantileScale {
  values: number[];
  ranks: number[];
  /** The median's rank, which a missing value gets. A rare signal that is missing then counts as not set. */
  missing: number;
}

/** The quantiles that are kept. They are evenly spaced in logits, from about 1% to about 99%. */
const SHARES = indices(17).map((knot) => sigmoid((knot - 8) * 0.6));
/** The standard deviation of the logit of a uniform rank. */
const LOGIT_DEVIATION = Math.PI / Math.sqrt(3);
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
  const knots = quantiles(sample, SHARES);
  const values = [...new Set(knots)];
  if (values.length < 2) return undefined;
  const ranks = values.map((value) => {
    // Tied knots share their middle rank.
    const share = (SHARES[knots.indexOf(value)] + SHARES[knots.lastIndexOf(value)]) / 2;
    return Math.log(share / (1 - share)) / LOGIT_DEVIATION;
  });
  return { values, ranks, missing: ranks[values.indexOf(knots[SHARES.indexOf(0.5)])] };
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
