/**
 * Fits a model. Two trial networks learn without the latest days, and are measured on them: that gives the
 * calibration, the threshold and the evidence for intent. The model's own members learn from everything.
 */
import type { Day } from '../day.ts';
import { load, type SavedWeights, type Weights } from '../nn/weights.ts';
import { seeded, shuffle } from '../random.ts';
import { kindOf, PAUSED } from './actions.ts';
import { type Batch, select } from './batch.ts';
import { bestThreshold, type Calibration, calibrated, fitLine } from './calibration.ts';
import type { WeightName } from './dspn.ts';
import { runEnsemble } from './ensemble.ts';
import { weighEvidence } from './evidence.ts';
import { DAY_WIDTH } from './features.ts';
import type { Market } from './history.ts';
import { INDICATORS, INTENT_WIDTH } from './indicators.ts';
import { type Course, courseOf, type Lesson, lessonOn } from './lesson.ts';
import { auc, sum } from './metrics.ts';
import { type ChurnModel, MODEL_FORMAT } from './model.ts';
import { countUnits, drawSamples, FEWEST, holdOut, requireEnough, type Split } from './samples.ts';
import type { ChurnSettings } from './settings.ts';
import type { LabelledWindow } from './windows.ts';

/** Trains one network for each lesson, as many at once as there are cores. */
export type Teach = (lessons: Lesson[]) => Promise<SavedWeights<WeightName>[]>;

const MEMBERS = 4;
const TRIALS = 2;

/**
 * Noise in training leaves the logits too timid, and a line sets them right. A few held-out days can be odd ones, so
 * as many earlier windows count beside them. So much noise, or a single pass, leaves those nearly as good as unseen.
 */
function calibrate(
  trials: Weights<WeightName>[],
  windows: LabelledWindow[],
  course: Course,
  { early, held }: Split,
  seed: number,
): Calibration {
  const some = (rows: number[]): number[] => shuffle(rows.slice(), seeded(seed)).slice(0, 15_000);
  const rows = Uint32Array.from(some(early).concat(some(held)));
  const { risks } = runEnsemble(trials, course.form, select(course.batch, rows));
  const line = (output: number, takes: (window: LabelledWindow) => boolean): Calibration['lost'] =>
    fitLine(
      Array.from(rows).flatMap((row, place) =>
        takes(windows[row])
          ? {
              logit: risks[2 * place + output],
              target: course.targets[2 * row + output],
              weight: course.importance[2 * row + output],
            }
          : [],
      ),
    );
  return {
    spending: line(0, (window) => window.stillSpending),
    quiet: line(0, (window) => !window.stillSpending),
    lost: line(1, () => true),
  };
}

function validate(
  trials: Weights<WeightName>[],
  windows: LabelledWindow[],
  course: Course,
  split: Split,
  calibration: Calibration,
  { task }: ChurnSettings,
): Pick<ChurnModel, 'threshold' | 'validation' | 'intent'> {
  const rows = Uint32Array.from(split.held.filter((row) => windows[row].pending.length === 0));
  const { risks } = runEnsemble(trials, course.form, select(course.batch, rows));
  const cases = Array.from(rows, (row, place) => {
    const window = windows[row];
    const bad = calibrated(window.stillSpending ? calibration.spending : calibration.quiet, risks[2 * place]);
    return { window, chance: task === 'churn' ? bad : 1 - bad };
  });
  const spending = cases.filter(({ window }) => window.stillSpending);
  const columns = (some: typeof cases): [number[], boolean[]] => [
    some.map(({ chance }) => chance),
    some.map(({ window }) => window.positive),
  ];
  // Alerts are worth most for units that still spend, so the threshold is theirs, if a few of them had the outcome.
  const hasEnough =
    countUnits(
      spending.map(({ window }) => window),
      true,
    ) >= 3;
  return {
    threshold: bestThreshold(...columns(hasEnough ? spending : cases)),
    validation: {
      split: split.by,
      windows: cases.length,
      auc: auc(...columns(cases)) || null,
      stillSpendingAuc: auc(...columns(spending)) || null,
    },
    intent: weighEvidence(trials, windows, course, rows),
  };
}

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
  const calibration = calibrate(trials, windows, course, split, settings.seed);
  const { threshold, validation, intent } = validate(trials, windows, course, split, calibration, settings);
  const positives = countUnits(windows, true);
  return {
    format: MODEL_FORMAT,
    settings,
    trainedFrom: windows.reduce((first, { asOf }) => Math.min(first, asOf), through) + 1 - settings.window,
    trainedThrough: through,
    windows: windows.length,
    positives,
    validation,
    weak: positives < FEWEST.sound || split.by === 'unit' || (validation.stillSpendingAuc ?? 0) < 0.6,
    threshold,
    pauseFloor: pauseFloorOf(windows, settings),
    intent,
    meanIntent: meanIntentOf(members, course),
    indicators: INDICATORS.filter((_, column) => hasValues(course.batch, column)),
    calibration,
    vocabulary,
    scaling,
    members,
  };
}
