/**
 * Fits a model. Two trial networks learn without the latest days, and are measured on them: that gives the
 * figures, the threshold and the evidence for intent. The model's own members learn from everything.
 */
import type { Day } from '../../base/day.ts';
import { indices } from '../../base/numbers.ts';
import { FORMATS } from '../../base/stored-formats.ts';
import { kindOf, PAUSED } from '../features/actions.ts';
import type { Batch } from '../features/batch.ts';
import { DAY_WIDTH } from '../features/encode.ts';
import { INDICATORS } from '../features/indicators.ts';
import type { ChurnModel } from '../model/model.ts';
import type { ChurnSettings } from '../model/settings.ts';
import type { Market } from '../windows/history.ts';
import type { LabelledWindow } from '../windows/windows.ts';
import { courseOf, lessonOn } from './dataset.ts';
import { countUnits, drawSamples, FEWEST, holdOut, requireEnough } from './samples.ts';
import type { Assignment, Member } from './train-network.ts';
import { examOf, validate } from './validate.ts';

/** Trains one network for each assignment, as many at once as there are cores. */
export type Teach = (assignments: Assignment[]) => Promise<Member[]>;

const MEMBERS = 4;
export const NETWORKS = MEMBERS + 2;

/** The churn rate after a pause, starting from an even chance. */
function pauseFloorOf(windows: LabelledWindow[], { task, level }: ChurnSettings): number {
  if (task !== 'churn' || level !== 'unit') return 0;
  const paused = windows.filter(
    ({ pending, stillSpending }) => stillSpending && pending.slice(-1).some((action) => kindOf(action) === PAUSED),
  );
  const [left, stayed] = [countUnits(paused, true), countUnits(paused, false)];
  return (left + 5) / (left + stayed + 10) / (1 + (left + stayed) / 500);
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
  const exam = examOf(split);
  const [whole, early] = [indices(windows.length), split.early].map((rows) => lessonOn(windows, rows, course));
  const networks = await teach(
    indices(NETWORKS).map((member) => ({ ...(member < MEMBERS ? whole : early), seed: [settings.seed, member], exam })),
  );

  const [members, trials] = [networks.slice(0, MEMBERS), networks.slice(MEMBERS)];
  const measured = validate(members, trials, { windows, course, split, exam, settings });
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
    indicators: INDICATORS.filter((_, column) => hasValues(course.batch, column)),
    persistence: course.noise / 4,
    vocabulary,
    scaling,
    members: members.map(({ weights }) => weights),
  };
}
