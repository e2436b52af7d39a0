/**
 * Fits a model. Two trial networks learn without the latest days, and are measured on them: that gives the
 * figures, the threshold and the evidence for intent. The model's own members learn from everything.
 */
import type { Day } from '../day.ts';
import { FORMATS } from '../formats.ts';
import { load, type SavedWeights } from '../nn/weights.ts';
import { kindOf, PAUSED } from './actions.ts';
import { type Batch, select } from './batch.ts';
import type { WeightName } from './dspn.ts';
import { runEnsemble } from './ensemble.ts';
import { DAY_WIDTH } from './features.ts';
import type { Market } from './history.ts';
import { INDICATORS, INTENT_WIDTH } from './indicators.ts';
import { type Course, courseOf, type Lesson, lessonOn } from './lesson.ts';
import { sum } from './metrics.ts';
import type { ChurnModel } from './model.ts';
import { countUnits, drawSamples, FEWEST, holdOut, requireEnough } from './samples.ts';
import type { ChurnSettings } from './settings.ts';
import { validate } from './validate.ts';
import type { LabelledWindow } from './windows.ts';

/** Trains one network for each lesson, as many at once as there are cores. */
export type Teach = (lessons: Lesson[]) => Promise<SavedWeights<WeightName>[]>;

const MEMBERS = 4;
const TRIALS = 2;

/** The churn rate after a pause, starting from an even chance. */
function pauseFloorOf(windows: LabelledWindow[], { task, level }: ChurnSettings): number {
  if (task !== 'churn' || level !== 'unit') return 0;
  const paused = windows.filter(
    ({ pending, stillSpending }) => stillSpending && pending.slice(-1).some((action) => kindOf(action) === PAUSED),
  );
  const [left, stayed] = [countUnits(paused, true), countUnits(paused, false)];
  return (left + 5) / (left + stayed + 10) / (1 + (left + stayed) / 500);
}

function meanIntentOf(members: SavedWeights<WeightName>[], { batch, form }: Course): number[] {
  const rows = Uint32Array.from({ length: 2000 }, (_, place) => Math.floor((place * batch.size) / 2000));
  const { intent } = runEnsemble(members.map(load), form, select(batch, rows));
  return INDICATORS.map((_, column) => sum(intent.filter((_, cell) => cell % INTENT_WIDTH === column)) / rows.length);
}

function hasValues({ days }: Batch, column: number): boolean {
  for (let index = column; index < days.length; index += DAY_WIDTH) if (days[index] !== 0) return true;
  return false;
}

/** Learns from every window whose outcome is known by `through`. */
export async function fit(markets: Market[], settings: ChurnSettings, through: Day, teach: Teach): Promise<ChurnModel> {
  const windows = drawSamples(markets, settings, through);
  requireEnough(markets, windows, settings, through);
  const { course, vocabulary, scaling } = courseOf(windows, settings);
  const split = holdOut(windows, settings);
  const everything = windows.map((_, row) => row);
  const networks = await teach(
    Array.from({ length: MEMBERS + TRIALS }, (_, member) =>
      lessonOn(windows, member < MEMBERS ? everything : split.early, course, [settings.seed, member]),
    ),
  );

  const [members, trials] = [networks.slice(0, MEMBERS), networks.slice(MEMBERS).map(load)];
  const measured = validate(members.map(load), trials, { windows, course, split, settings });
  const positives = countUnits(windows, true);
  return {
    format: FORMATS.model,
    settings,
    trainedFrom: windows.reduce((first, { asOf }) => Math.min(first, asOf), through) + 1 - settings.window,
    trainedThrough: through,
    windows: windows.length,
    positives,
    ...measured,
    weak: positives < FEWEST.sound || split.by === 'unit' || (measured.validation.stillSpendingAuc ?? 0) < 0.6,
    pauseFloor: pauseFloorOf(windows, settings),
    meanIntent: meanIntentOf(members, course),
    indicators: INDICATORS.filter((_, column) => hasValues(course.batch, column)),
    persistence: course.noise / 4,
    vocabulary,
    scaling,
    members,
  };
}
