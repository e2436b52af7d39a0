/** Precision and recall of yes-or-no predictions. */
import { sum } from '../numbers.ts';
import type { Labels, SampleWeights } from './samples.ts';

export function precisionRecall(
  flagged: Labels,
  labels: Labels,
  weights?: SampleWeights,
): { precision: number; recall: number } {
  let truePositives = 0;
  for (let row = 0; row < labels.length; row++) {
    truePositives += (weights ? weights[row] : 1) * +flagged[row] * +labels[row];
  }
  return { precision: truePositives / sum(flagged, weights), recall: truePositives / sum(labels, weights) };
}
