/** The reliability diagram and the expected calibration error, which compare probabilities with what happened. */
import { type Numbers, sum } from '../numbers.ts';
import type { Labels, SampleWeights } from './samples.ts';

const BIN_COUNT = 10;

export interface CalibrationBin {
  rows: number;
  predicted: number;
  observed: number;
}

/** The predicted and observed rates in equally wide bins of probability. Empty bins are left out. */
export function calibrationBins(probabilities: Numbers, labels: Labels, weights?: SampleWeights): CalibrationBin[] {
  const bins = Array.from({ length: BIN_COUNT }, () => ({ rows: 0, predicted: 0, observed: 0 }));
  for (let row = 0; row < labels.length; row++) {
    const weight = weights ? weights[row] : 1;
    const bin = bins[Math.min(BIN_COUNT - 1, Math.floor(probabilities[row] * BIN_COUNT))];
    bin.rows += weight;
    bin.predicted += weight * probabilities[row];
    bin.observed += weight * +labels[row];
  }
  return bins
    .filter(({ rows }) => rows > 0)
    .map(({ rows, predicted, observed }) => ({ rows, predicted: predicted / rows, observed: observed / rows }));
}

/** The expected calibration error: how far the observed rate is from the predicted one, averaged over the rows. */
export function calibrationError(probabilities: Numbers, labels: Labels, weights?: SampleWeights): number {
  const bins = calibrationBins(probabilities, labels, weights);
  const rows = bins.map((bin) => bin.rows);
  const gaps = bins.map((bin) => Math.abs(bin.predicted - bin.observed));
  return sum(gaps, rows) / sum(rows);
}
