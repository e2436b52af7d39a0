/** Tests whether a model's intents say anything about advertisers, or are only noise. */
import { sumBy } from 'es-toolkit';
import { clampMagnitude, sum } from '../../base/numbers.ts';
import { loadWeights } from '../../nn/weights.ts';
import { computeDeviations } from '../explain/attribution.ts';
import { emptyBags, type FeatureBatch } from '../features/batch.ts';
import { INDICATORS, INTENT_WIDTH } from '../features/indicators.ts';
import { sigmoid } from '../model/calibration.ts';
import { RISK, RISK_WIDTH } from '../model/dspn.ts';
import { runEnsemble } from '../model/ensemble.ts';
import type { IntentEvidence } from '../model/model.ts';
import type { Dataset } from './dataset.ts';
import { getWeight, type Sample } from './thinning.ts';
import type { Snapshot } from './train-network.ts';

/** Intent is found when two seeds' intents correlate at least this well, and the score test reaches this z-score. */
const MIN_AGREEMENT = 0.5;
const MIN_GAIN = 3;
/** Deviations are clamped to this, so that a few wild days cannot decide the test. */
const MAX_DEVIATION = 0.5;

/** The mean of one column in a matrix of [window, INTENT_WIDTH]. */
function columnMean(values: Float32Array, column: number): number {
  let total = 0;
  for (let cell = column; cell < values.length; cell += INTENT_WIDTH) total += values[cell];
  return (total * INTENT_WIDTH) / values.length;
}

export const computeMeanIntent = (members: Snapshot[]): number[] =>
  INDICATORS.map((_, column) => sumBy(members, ({ outputs }) => columnMean(outputs.intent, column)) / members.length);

/** Builds a matrix with a row for each position, and subtracts each column's mean, which is nobody's own preference. */
function centreColumns(positions: number[], getRow: (position: number) => ArrayLike<number>): Float32Array {
  const values = new Float32Array(positions.length * INTENT_WIDTH);
  for (let row = 0; row < positions.length; row++) values.set(getRow(positions[row]), row * INTENT_WIDTH);
  for (const column of INDICATORS.keys()) {
    const mean = columnMean(values, column);
    for (let cell = column; cell < values.length; cell += INTENT_WIDTH) values[cell] -= mean;
  }
  return values;
}

/** The same windows, without the habits and ids that tell who their advertisers are. */
const anonymise = (batch: FeatureBatch): FeatureBatch => ({
  ...batch,
  habits: new Float32Array(batch.habits.length),
  ids: emptyBags(batch.ids),
});

/**
 * Takes two networks that differ only in their seed, and positions in `evalRows` that they did not train on.
 *
 * The agreement is the correlation of their intents. The gain is a score test: it asks whether the residuals of an
 * anonymous prediction lie in the direction that each advertiser's own intent points.
 */
export function testIntentEvidence(
  validators: Snapshot[],
  windows: Sample[],
  { batch, form, targets }: Dataset,
  evalRows: Uint32Array,
  positions: number[],
): IntentEvidence {
  const [first, second] = validators.map(({ outputs: { intent } }) =>
    centreColumns(positions, (position) =>
      intent.subarray(position * INTENT_WIDTH, position * INTENT_WIDTH + INDICATORS.length),
    ),
  );
  // With two arguments, `sum` is a dot product.
  const agreement = sum(first, second) / Math.sqrt(sum(first, first) * sum(second, second)) || 0;

  const rows = Uint32Array.from(positions, (position) => evalRows[position]);
  const networks = validators.map(({ weights }) => loadWeights(weights));
  const anonymousRisks = runEnsemble(networks, form, anonymise(batch), rows).risks;
  const deviations = centreColumns(positions, (position) =>
    computeDeviations(batch, evalRows[position]).map((deviation) => clampMagnitude(deviation, MAX_DEVIATION)),
  );
  // An advertiser's windows are not independent, so each advertiser counts as one observation.
  const scoresByAdvertiser = new Map<string, number>();
  rows.forEach((row, index) => {
    let contribution = 0;
    for (let cell = index * INTENT_WIDTH; cell < (index + 1) * INTENT_WIDTH; cell++) {
      contribution -= (first[cell] + second[cell]) * deviations[cell];
    }
    const residual = sumBy(
      Object.values(RISK),
      (output) => targets[row * RISK_WIDTH + output] - sigmoid(anonymousRisks[index * RISK_WIDTH + output]),
    );
    const { advertiserId } = windows[row];
    scoresByAdvertiser.set(
      advertiserId,
      (scoresByAdvertiser.get(advertiserId) ?? 0) + getWeight(windows[row]) * contribution * residual,
    );
  });
  const scores = [...scoresByAdvertiser.values()];
  const gain = sum(scores) / Math.sqrt(sum(scores, scores)) || 0;
  return { found: agreement >= MIN_AGREEMENT && gain >= MIN_GAIN, agreement, gain };
}
