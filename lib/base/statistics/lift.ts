/** Cumulative gain and lift, which measure how much of an outcome the top of a ranking holds. */
import { type Numbers, sum } from '../numbers.ts';
import { type Ranking, sumTieGroup, toRanking } from './ranking.ts';
import type { Labels, SampleWeights } from './samples.ts';

const TOP_DECILE = 0.1;

/** The share of all `values`, such as lost spend, in the top of the ranking. A tie at the cut-off counts pro rata. */
export function cumulativeGain(
  scores: Numbers | Ranking,
  values: Labels,
  topShare: number = TOP_DECILE,
  weights?: SampleWeights,
): number {
  const ranking = toRanking(scores);
  let rowsLeft = topShare * (weights ? sum(weights) : values.length);
  let gain = 0;
  for (let group = 0; group < ranking.tieEnds.length && rowsLeft > 0; group++) {
    const { rows, value } = sumTieGroup(ranking, group, values, weights);
    gain += value * Math.min(1, rowsLeft / rows);
    rowsLeft -= rows;
  }
  return gain / sum(values, weights);
}

/** How many times more common the event is in the top of the ranking than overall. */
export const lift = (
  scores: Numbers | Ranking,
  labels: Labels,
  topShare: number = TOP_DECILE,
  weights?: SampleWeights,
): number => cumulativeGain(scores, labels, topShare, weights) / topShare;
