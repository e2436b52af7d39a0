/** Whether a model's intents say anything about advertisers, or are noise. */
import type { Weights } from '../nn/weights.ts';
import { type Batch, select } from './batch.ts';
import { departuresOf } from './blame.ts';
import { sigmoid } from './calibration.ts';
import type { WeightName } from './dspn.ts';
import { runEnsemble } from './ensemble.ts';
import { INDICATORS, INTENT_WIDTH } from './indicators.ts';
import type { Course } from './lesson.ts';
import { sum } from './metrics.ts';
import type { IntentEvidence } from './model.ts';
import type { LabelledWindow } from './windows.ts';

const LEAST_AGREEMENT = 0.5;
const LEAST_GAIN = 3;

/** [window, indicator], less each indicator's mean: what is common to all windows is nobody's own. */
function centred(windows: number, valueAt: (window: number, column: number) => number): Float64Array {
  const width = INDICATORS.length;
  const values = Float64Array.from({ length: windows * width }, (_, cell) =>
    valueAt(Math.floor(cell / width), cell % width),
  );
  const means = INDICATORS.map((_, column) => sum(values.filter((_, cell) => cell % width === column)) / windows);
  return values.map((value, cell) => value - means[cell % width]);
}

/** The same windows, with nothing to tell who their advertisers are. */
const anonymous = (batch: Batch): Batch => ({
  ...batch,
  habits: batch.habits.map(() => 0),
  ids: { starts: batch.ids.starts.map(() => 0), entries: new Float32Array() },
});

/**
 * From two networks that differ only in their seed, on windows that they did not learn from. The gain is a score test:
 * do outcomes stray from the anonymous prediction in the direction in which each advertiser's own weights point?
 */
export function weighEvidence(
  trials: Weights<WeightName>[],
  windows: LabelledWindow[],
  course: Course,
  held: Uint32Array,
): IntentEvidence {
  const rows = held.filter((row) => windows[row].stillSpending);
  const batch = select(course.batch, rows);
  const [first, second] = trials.map((trial) => {
    const { intent } = runEnsemble([trial], course.form, batch);
    return centred(batch.size, (window, column) => intent[window * INTENT_WIDTH + column]);
  });
  const agreement = sum(first, second) / Math.sqrt(sum(first, first) * sum(second, second)) || 0;

  const { risks } = runEnsemble(trials, course.form, anonymous(batch));
  const each = Array.from(rows, (_, window) => departuresOf(batch, window));
  // A few wild days must not decide it.
  const departures = centred(batch.size, (window, column) => Math.max(-0.5, Math.min(0.5, each[window][column])));
  // An advertiser's windows are not independent, so each advertiser is one observation.
  const scores = new Map<string, number>();
  rows.forEach((row, window) => {
    let harm = 0;
    for (let cell = window * INDICATORS.length; cell < (window + 1) * INDICATORS.length; cell++) {
      harm -= (first[cell] + second[cell]) * departures[cell];
    }
    const surprise = sum(
      [0, 1].map((output) => course.targets[2 * row + output] - sigmoid(risks[2 * window + output])),
    );
    const { advertiserId } = windows[row];
    scores.set(advertiserId, (scores.get(advertiserId) ?? 0) + harm * surprise);
  });
  const values = [...scores.values()];
  const gain = sum(values) / Math.sqrt(sum(values, values)) || 0;
  return { found: agreement >= LEAST_AGREEMENT && gain >= LEAST_GAIN, agreement, gain };
}
