/** What a network is trained on, and how hard. */
import type { Batch } from './batch.ts';
import { encode } from './features.ts';
import { targetsOf } from './samples.ts';
import { learnScaling, type Scaling, scale } from './scaling.ts';
import type { ChurnSettings, Form } from './settings.ts';
import { learnVocabulary, loadVocabulary, type SavedVocabulary } from './vocabulary.ts';
import type { LabelledWindow } from './windows.ts';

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
  batchSize: number;
  seed: [model: number, member: number];
}

/**
 * The fewer independent outcomes there are to learn from, the more the inputs are blurred. One advertiser's units tend
 * to leave together, so those within one horizon count only as their square root.
 */
function noiseFor(windows: LabelledWindow[], { horizon }: ChurnSettings): number {
  const clusters = new Map<string, Set<string>>();
  for (const { advertiserId, unitId, asOf } of windows.filter(({ positive }) => positive)) {
    const key = `${advertiserId}\t${Math.floor(asOf / horizon)}`;
    clusters.set(key, (clusters.get(key) ?? new Set<string>()).add(unitId));
  }
  const outcomes = [...clusters.values()].reduce((sum, units) => sum + Math.sqrt(units.size), 0);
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

/** One pass over some of the windows, or more if they are few. Those still spending matter most, and are seen twice. */
export function lessonOn(windows: LabelledWindow[], chosen: number[], course: Course, seed: Lesson['seed']): Lesson {
  const rows = Uint32Array.from(chosen.concat(chosen.filter((row) => windows[row].stillSpending)));
  const batchSize = 128;
  return { ...course, rows, rate: 0.01, batchSize, steps: Math.max(400, Math.ceil(rows.length / batchSize)), seed };
}
