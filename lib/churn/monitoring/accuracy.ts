/** Measures stored scores against what then happened. */

import { sum } from '../../base/numbers.ts';
import { auc } from '../../base/statistics/auc.ts';
import { bootstrapIntervals } from '../../base/statistics/bootstrap.ts';
import { calibrationError } from '../../base/statistics/calibration-error.ts';
import type { Estimate } from '../../base/statistics/intervals.ts';
import { rankScores } from '../../base/statistics/ranking.ts';

interface LabelledScore {
  advertiserId: string;
  stillSpending: boolean;
  risk: number;
  positive: boolean;
}

export interface Accuracy extends Record<'auc' | 'calibration_error' | 'predicted' | 'observed', Estimate> {
  windows: number;
  positives: number;
}

export type AccuracyByGroup = Record<'all' | 'still_spending', Accuracy>;

/** The intervals resample whole advertisers, because the units of one advertiser tend to churn together. */
function computeAccuracy(scores: LabelledScore[]): Accuracy {
  const risks = scores.map(({ risk }) => risk);
  const labels = scores.map(({ positive }) => positive);
  const advertisers = scores.map(({ advertiserId }) => advertiserId);
  const ranking = rankScores(risks);
  const estimates = bootstrapIntervals(advertisers, (weights) => {
    const count = weights ? sum(weights) : scores.length;
    return {
      auc: auc(ranking, labels, weights),
      calibration_error: calibrationError(risks, labels, weights),
      predicted: sum(risks, weights) / count,
      observed: sum(labels, weights) / count,
    };
  });
  return { windows: scores.length, positives: sum(labels), ...estimates };
}

export const computeAccuracyByGroup = (scores: LabelledScore[]): AccuracyByGroup => ({
  all: computeAccuracy(scores),
  still_spending: computeAccuracy(scores.filter(({ stillSpending }) => stillSpending)),
});
