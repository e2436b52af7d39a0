/** Attributes a window's risk to the indicators that deviate from their usual values, and to its custom inputs. */
import { zeros } from '../../base/numbers.ts';
import { type FeatureBatch, getSummaryWidth, selectWindows } from '../features/batch.ts';
import { type CustomFact, FEATURES_PER_INPUT } from '../features/custom-inputs.ts';
import { DAY_WIDTH } from '../features/days.ts';
import type { WindowFacts } from '../features/facts.ts';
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

/** A custom input that is within this many standard deviations of its mean is too ordinary to be a reason. */
const MIN_CUSTOM_DEVIATION = 0.5;

export interface CustomAttribution {
  fact: CustomFact;
  /** How far the risk's logit would fall if the input were at its mean. */
  contribution: number;
}

/** Measures the custom inputs by occlusion too. `facts` has a list for each window, which is empty to skip that window. */
export function measureCustomAttributions(
  batch: FeatureBatch,
  facts: WindowFacts['custom'][],
  risks: Float32Array,
  computeRisks: (batch: FeatureBatch) => Float32Array,
): CustomAttribution[][] {
  const width = getSummaryWidth(batch);
  const candidates = facts.flatMap((list, window) =>
    list.flatMap((fact, input) => {
      const column = width - (list.length - input) * FEATURES_PER_INPUT;
      const isUnusual = Math.abs(batch.summary[window * width + column]) >= MIN_CUSTOM_DEVIATION;
      return fact && (isUnusual || fact.kind === 'target') ? [{ window, column, fact }] : [];
    }),
  );
  const attributions = facts.map((): CustomAttribution[] => []);
  if (candidates.length === 0) return attributions;

  const rows = Uint32Array.from(candidates, ({ window }) => window);
  const occluded = selectWindows(batch, rows);
  for (const [row, { column }] of candidates.entries()) {
    occluded.summary.fill(0, row * width + column, row * width + column + FEATURES_PER_INPUT);
  }
  const occludedRisks = computeRisks(occluded);
  candidates.forEach(({ window, fact }, row) => {
    const contribution = risks[window * RISK_WIDTH + RISK.outcome] - occludedRisks[row * RISK_WIDTH + RISK.outcome];
    attributions[window].push({ fact, contribution });
  });
  return attributions;
}
