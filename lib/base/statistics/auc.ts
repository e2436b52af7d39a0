/** The area under the ROC curve, computed as the Mann-Whitney statistic. */
import type { Numbers } from '../numbers.ts';
import { type Ranking, sumTieGroup, toRanking } from './ranking.ts';
import type { Labels, SampleWeights } from './samples.ts';

/** The probability that a positive row scores higher than a negative one. A tie counts half. */
export function auc(scores: Numbers | Ranking, labels: Labels, weights?: SampleWeights): number {
  const ranking = toRanking(scores);
  let positives = 0;
  let negatives = 0;
  let concordantPairs = 0;
  for (let group = 0; group < ranking.tieEnds.length; group++) {
    const { rows, value: tiedPositives } = sumTieGroup(ranking, group, labels, weights);
    const tiedNegatives = rows - tiedPositives;
    concordantPairs += tiedNegatives * (positives + tiedPositives / 2);
    positives += tiedPositives;
    negatives += tiedNegatives;
  }
  return concordantPairs / (positives * negatives);
}
