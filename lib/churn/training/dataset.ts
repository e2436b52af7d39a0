/** What a network is trained on, and how hard. */
import { sumOf } from '../../base/numbers.ts';
import type { Batch } from '../features/batch.ts';
import { encode } from '../features/encode.ts';
import { learnScaling, type Scaling, scale } from '../features/scaling.ts';
import { learnVocabulary, loadVocabulary, type SavedVocabulary } from '../features/vocabulary.ts';
import type { ChurnSettings, Form } from '../model/settings.ts';
import type { LabelledWindow } from '../windows/windows.ts';
import { targetsOf } from './samples.ts';

export const BATCH_SIZE = 64;
const FEWEST_STEPS = 200;

/** The training windows as numbers. Workers can share these arrays, as none is written to. */
export interface Course {
  batch: Batch;
  targets: Float32Array;
  importance: Float32Array;
  ids: number;
  form: Form;
  /** The spread of the noise that is added to the inputs, against overfitting. */
  noise: number;
}

export interface Lesson extends Course {
  /** The windows to learn from. One that is listed twice is seen twice as often. */
  rows: Uint32Array;
  /** The highest learning rate, which it warms up to and then falls from. */
  rate: number;
  steps: number;
}

/**
 * The fewer independent outcomes there are to learn from, the more the inputs are blurred. One advertiser's units tend
 * to leave together, so those within one horizon count only as their square root.
 */
function noiseFor(windows: LabelledWindow[], { horizon }: ChurnSettings): number {
  const clusters = new Map<string, Set<string>>();
  for (const { advertiserId, unitId, asOf, positive } of windows) {
    if (!positive) continue;
    const key = `${advertiserId}\t${Math.floor(asOf / horizon)}`;
    clusters.set(key, (clusters.get(key) ?? new Set<string>()).add(unitId));
  }
  const outcomes = sumOf(clusters.values(), (units) => Math.sqrt(units.size));
  return Math.min(1.5, 25 / Math.sqrt(outcomes));
}

export function courseOf(
  windows: LabelledWindow[],
  settings: ChurnSettings,
): { course: Course; vocabulary: SavedVocabulary; scaling: Scaling } {
  const vocabulary = learnVocabulary(windows);
  const batch = encode(windows, settings, loadVocabulary(vocabulary));
  const scaling = learnScaling(batch, new Set(windows.map(({ advertiserId }) => advertiserId)).size);
  const { form } = settings;
  // The paper's indicators lie between 0 and 1, which noise would drown.
  const noise = form === 'paper' ? 0 : noiseFor(windows, settings);
  const course = {
    batch: scale(batch, scaling),
    ...targetsOf(windows, settings),
    ids: vocabulary.ids.length,
    form,
    noise,
  };
  return { course, vocabulary, scaling };
}

/**
 * One pass over some of the windows, or more if they are very few. Those still spending count double: the ones in which
 * something happened are seen twice, and the many uneventful ones once, at twice the weight.
 */
export function lessonOn(windows: LabelledWindow[], chosen: number[], course: Course): Lesson {
  const [rows, importance] = [chosen.slice(), course.importance.slice()];
  for (const row of chosen) {
    if (!windows[row].stillSpending) continue;
    if (course.targets[2 * row] > 0 || course.targets[2 * row + 1] >= 0.5) rows.push(row);
    else for (const output of [2 * row, 2 * row + 1]) importance[output] *= 2;
  }
  const steps = Math.max(FEWEST_STEPS, Math.ceil(rows.length / BATCH_SIZE));
  // A short lesson needs long strides: 0.04 at 200 steps, and 0.016 at 3,000.
  return { ...course, importance, rows: Uint32Array.from(rows), rate: 0.23 / Math.cbrt(steps), steps };
}
