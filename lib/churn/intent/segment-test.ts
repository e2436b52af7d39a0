/** The DSPN paper's test of whether a segment's intent matters (Table 5). */
import { mean, sum } from '../../base/numbers.ts';
import { auc } from '../../base/statistics/auc.ts';
import { fusedOps } from '../../nn/fused-ops.ts';
import { download, withScratchMemory } from '../../nn/memory.ts';
import { DAY_WIDTH } from '../features/days.ts';
import { INDICATORS, INTENT_WIDTH } from '../features/indicators.ts';
import { type Calibration, calibrateRisk } from '../model/calibration.ts';

/** How well the model predicts when a segment's mean intent replaces each unit's own. A figure with no cases is null. */
export interface SegmentTest {
  windows: number;
  /** The paper's accuracy, on the segment's own units and on all the others. */
  accuracy_inside: number | null;
  accuracy_outside: number | null;
  /** The AUC of satisfaction alone, among units still spending. Unlike accuracy, it does not hide a rare outcome. */
  auc_inside: number | null;
  auc_outside: number | null;
  /** How often the unit with the most similar results in another segment had the same outcome. */
  equal_ratio: number | null;
}

/** A window whose outcome is known, with its features and the networks' outputs for it. */
export interface TestCase {
  /** The logits of the bad outcome and of satisfaction. */
  risk: number;
  satisfaction: number;
  /** [day, DAY_WIDTH] and [day]. */
  days: Float32Array;
  dayWeights: Float32Array;
  isBad: boolean;
  stillSpending: boolean;
}

/** The search for nearest neighbours is quadratic, so it takes a sample from inside the segment and from outside it. */
const MAX_QUERIES = 300;
const MAX_NEIGHBOURS = 2000;

const nullIfNaN = (value: number): number | null => (Number.isNaN(value) ? null : value);

function computeSatisfaction(intent: Float32Array, { days, dayWeights }: TestCase): number {
  const ops = fusedOps;
  return withScratchMemory(() => {
    const logits = ops.satisfaction(
      ops.input(intent, INTENT_WIDTH),
      ops.input(days, DAY_WIDTH),
      ops.input(dayWeights, 1),
    );
    return download(logits)[0];
  });
}

const listIndicators = ({ days }: TestCase): Float32Array =>
  days.filter((_, cell) => cell % DAY_WIDTH < INDICATORS.length);

/**
 * Finds, for each query, the index of the nearest candidate by Euclidean distance. That is the candidate with the highest
 * 2 q·c − c·c, so one dense layer compares all the pairs.
 */
export function findNearestNeighbours(queries: Float32Array[], candidates: Float32Array[]): number[] {
  if (candidates.length === 0) return [];
  const width = candidates[0].length;
  const inputs = new Float32Array(queries.length * width);
  for (const [row, query] of queries.entries()) inputs.set(query, row * width);
  const weights = new Float32Array((width + 1) * candidates.length);
  for (const [column, candidate] of candidates.entries()) {
    for (let row = 0; row < width; row++) weights[row * candidates.length + column] = 2 * candidate[row];
    weights[width * candidates.length + column] = -sum(candidate, candidate);
  }
  const nearness = withScratchMemory(() =>
    download(fusedOps.dense(fusedOps.input(inputs, width), fusedOps.input(weights, candidates.length))),
  );
  return queries.map((_, row) => {
    const values = nearness.subarray(row * candidates.length, (row + 1) * candidates.length);
    return values.indexOf(values.reduce((highest, value) => Math.max(highest, value)));
  });
}

function evaluateIntent(
  calibration: Calibration,
  intent: Float32Array,
  cases: TestCase[],
): Record<'accuracy' | 'auc', number | null> {
  const satisfactions = cases.map((testCase) => computeSatisfaction(intent, testCase));
  // Satisfaction is subtracted from the risk's logit, so the unit's own is added back before the new one is taken off.
  const isCorrect = cases.map(
    ({ risk, satisfaction, stillSpending, isBad }, row) =>
      calibrateRisk(calibration, stillSpending, risk + satisfaction - satisfactions[row]) > 0.5 === isBad,
  );
  const labels = cases.map(({ isBad }) => !isBad);
  const weights = cases.map(({ stillSpending }) => Number(stillSpending));
  return { accuracy: nullIfNaN(mean(isCorrect)), auc: nullIfNaN(auc(satisfactions, labels, weights)) };
}

/** The cases must be in random order, because their first few are taken as a sample. */
export function testSegment(
  calibration: Calibration,
  intent: Float32Array,
  inside: TestCase[],
  outside: TestCase[],
): SegmentTest {
  const insideMetrics = evaluateIntent(calibration, intent, inside);
  const outsideMetrics = evaluateIntent(calibration, intent, outside);
  const nearest = findNearestNeighbours(
    inside.slice(0, MAX_QUERIES).map(listIndicators),
    outside.slice(0, MAX_NEIGHBOURS).map(listIndicators),
  );
  return {
    windows: inside.length,
    accuracy_inside: insideMetrics.accuracy,
    accuracy_outside: outsideMetrics.accuracy,
    auc_inside: insideMetrics.auc,
    auc_outside: outsideMetrics.auc,
    equal_ratio: nullIfNaN(mean(nearest.map((neighbour, query) => outside[neighbour].isBad === inside[query].isBad))),
  };
}
