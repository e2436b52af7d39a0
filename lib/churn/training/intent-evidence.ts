/** Whether a model's intents say anything about advertisers, or are noise. */

import { clamp, sum, sumOf } from '../../base/numbers.ts';
import { load } from '../../nn/weights.ts';
import { departuresOf } from '../explain/attribution.ts';
import type { Batch } from '../features/batch.ts';
import { INDICATORS, INTENT_WIDTH } from '../features/indicators.ts';
import { sigmoid } from '../model/calibration.ts';
import { runEnsemble } from '../model/ensemble.ts';
import type { IntentEvidence } from '../model/model.ts';
import type { LabelledWindow } from '../windows/windows.ts';
import type { Course } from './dataset.ts';
import type { Member } from './train-network.ts';

const LEAST_AGREEMENT = 0.5;
const LEAST_GAIN = 3;

/** Of one indicator's column, in a matrix of [window, INTENT_WIDTH]. */
function meanOf(values: Float32Array, column: number): number {
  let total = 0;
  for (let cell = column; cell < values.length; cell += INTENT_WIDTH) total += values[cell];
  return (total * INTENT_WIDTH) / values.length;
}

export const meanIntentOf = (members: Member[]): number[] =>
  INDICATORS.map((_, column) => sumOf(members, ({ answers }) => meanOf(answers.intent, column)) / members.length);

/** A row for each place, less each indicator's mean: what is common to all windows is nobody's own. */
function centred(places: number[], rowOf: (place: number) => ArrayLike<number>): Float32Array {
  const values = new Float32Array(places.length * INTENT_WIDTH);
  for (let row = 0; row < places.length; row++) values.set(rowOf(places[row]), row * INTENT_WIDTH);
  INDICATORS.forEach((_, column) => {
    const mean = meanOf(values, column);
    for (let cell = column; cell < values.length; cell += INTENT_WIDTH) values[cell] -= mean;
  });
  return values;
}

/** The same windows, with nothing to tell who their advertisers are. */
const anonymous = (batch: Batch): Batch => ({
  ...batch,
  habits: new Float32Array(batch.habits.length),
  ids: { starts: new Int32Array(batch.ids.starts.length), entries: new Float32Array() },
});

/**
 * From two networks that differ only in their seed, at places in their exam that they did not learn from. The gain is a
 * score test: do outcomes stray from the anonymous prediction the way that each advertiser's own weights point?
 */
export function weighEvidence(
  trials: Member[],
  windows: LabelledWindow[],
  { batch, form, targets }: Course,
  exam: Uint32Array,
  places: number[],
): IntentEvidence {
  const [first, second] = trials.map(({ answers: { intent } }) =>
    centred(places, (place) => intent.subarray(place * INTENT_WIDTH, place * INTENT_WIDTH + INDICATORS.length)),
  );
  const agreement = sum(first, second) / Math.sqrt(sum(first, first) * sum(second, second)) || 0;

  const rows = Uint32Array.from(places, (place) => exam[place]);
  const networks = trials.map(({ weights }) => load(weights));
  const { risks } = runEnsemble(networks, form, anonymous(batch), rows);
  // A few wild days must not decide it.
  const departures = centred(places, (place) => departuresOf(batch, exam[place]).map((value) => clamp(value, 0.5)));
  // An advertiser's windows are not independent, so each advertiser is one observation.
  const scores = new Map<string, number>();
  rows.forEach((row, index) => {
    let harm = 0;
    for (let cell = index * INTENT_WIDTH; cell < (index + 1) * INTENT_WIDTH; cell++) {
      harm -= (first[cell] + second[cell]) * departures[cell];
    }
    const surprise = sumOf([0, 1], (output) => targets[2 * row + output] - sigmoid(risks[2 * index + output]));
    const { advertiserId } = windows[row];
    scores.set(advertiserId, (scores.get(advertiserId) ?? 0) + harm * surprise);
  });
  const values = [...scores.values()];
  const gain = sum(values) / Math.sqrt(sum(values, values)) || 0;
  return { found: agreement >= LEAST_AGREEMENT && gain >= LEAST_GAIN, agreement, gain };
}
