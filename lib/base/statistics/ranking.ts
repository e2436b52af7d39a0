/** Rows sorted by score, with their ties. The ranking metrics share it, so that a bootstrap sorts only once. */
import type { Numbers } from '../numbers.ts';
import type { Labels, SampleWeights } from './samples.ts';

export interface Ranking {
  /** Row numbers, highest score first. */
  order: Uint32Array;
  /**
   * The position in `order` after each group of equal scores. Metrics take a group whole, so row order never matters.
   */
  tieEnds: Uint32Array;
}

export function rankScores(scores: Numbers): Ranking {
  const order = new Uint32Array(scores.length).map((_, row) => row).sort((a, b) => scores[b] - scores[a]);
  const ends = order.map((_, position) => position + 1);
  return { order, tieEnds: ends.filter((end) => scores[order[end]] !== scores[order[end - 1]]) };
}

export const toRanking = (scores: Numbers | Ranking): Ranking => ('order' in scores ? scores : rankScores(scores));

/** The weighted number of rows in one group of equal scores, and the weighted sum of their values. */
export function sumTieGroup(
  { order, tieEnds }: Ranking,
  group: number,
  values: Labels,
  weights: SampleWeights,
): { rows: number; value: number } {
  let rows = 0;
  let value = 0;
  for (let position = group > 0 ? tieEnds[group - 1] : 0; position < tieEnds[group]; position++) {
    const weight = weights ? weights[order[position]] : 1;
    rows += weight;
    value += weight * +values[order[position]];
  }
  return { rows, value };
}
