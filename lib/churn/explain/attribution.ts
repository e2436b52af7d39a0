/** Attributes a window's risk to the indicators that deviate from their usual values. */
import { zeros } from '../../base/numbers.ts';
import { type FeatureBatch, selectWindows } from '../features/batch.ts';
import { DAY_WIDTH } from '../features/days.ts';
import { COST_COLUMN, INDICATORS, isPrice } from '../features/indicators.ts';
import { RISK, RISK_WIDTH } from '../model/dspn.ts';

export interface Attribution {
  /** An index into INDICATORS. */
  column: number;
  /** The log of the indicator over its usual value. */
  deviation: number;
  /** How far the risk's logit would fall if the indicator were back at its usual value. */
  contribution: number;
}

/** An indicator that is closer than this to its usual value gets no attribution. */
const MIN_DEVIATION = 0.05;

/** A price is worse when it rises, and any other indicator is worse when it falls. */
export const isWorse = ({ column, deviation }: Attribution): boolean => deviation > 0 === isPrice(INDICATORS[column]);

/** Each indicator's log over its usual value, as a mean over the window in which recent days weigh more. */
export function computeDeviations({ days, dayWeights, size }: FeatureBatch, window: number): number[] {
  const windowDays = dayWeights.length / size;
  const deviations = zeros(INDICATORS.length);
  for (let row = window * windowDays; row < (window + 1) * windowDays; row++) {
    for (let column = 0; column < deviations.length; column++) {
      deviations[column] += dayWeights[row] * days[row * DAY_WIDTH + column];
    }
  }
  return deviations;
}

/** A linear estimate: the intent's weight times the deviation. It ignores what the Bi-GRU makes of the indicators. */
export function estimateAttributions(batch: FeatureBatch, window: number, intent: Float32Array): Attribution[] {
  const attributions: Attribution[] = [];
  computeDeviations(batch, window).forEach((deviation, column) => {
    if (Math.abs(deviation) >= MIN_DEVIATION) {
      attributions.push({ column, deviation, contribution: -deviation * intent[column] });
    }
  });
  return attributions;
}

/**
 * Replaces estimated contributions, in place, with ones measured by occlusion: the networks are run again with one
 * indicator set to its usual value. Only those that could be a reason are measured, which is spend and any that got worse.
 *
 * `attributions` has a list for each window of the batch, and `risks` are the networks' logits for the batch as it is.
 */
export function measureAttributions(
  batch: FeatureBatch,
  attributions: Attribution[][],
  risks: Float32Array,
  computeRisks: (batch: FeatureBatch) => Float32Array,
): void {
  const candidates = attributions.flatMap((list, window) =>
    list
      .filter((attribution) => isWorse(attribution) || attribution.column === COST_COLUMN)
      .map((attribution) => ({ window, attribution })),
  );
  if (candidates.length === 0) return;

  const rows = Uint32Array.from(candidates, ({ window }) => window);
  const occluded = selectWindows(batch, rows);
  const cellsPerWindow = occluded.days.length / occluded.size;
  candidates.forEach(({ attribution }, row) => {
    const end = (row + 1) * cellsPerWindow;
    for (let cell = row * cellsPerWindow + attribution.column; cell < end; cell += DAY_WIDTH) occluded.days[cell] = 0;
  });
  const occludedRisks = computeRisks(occluded);
  candidates.forEach(({ window, attribution }, row) => {
    attribution.contribution =
      risks[window * RISK_WIDTH + RISK.outcome] - occludedRisks[row * RISK_WIDTH + RISK.outcome];
  });
}
