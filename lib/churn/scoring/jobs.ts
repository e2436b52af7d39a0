/** Gives a closed day's units their churn scores, and records the run. */
import type { Progress } from '../../base/progress.ts';
import { listDays, loadLastClosedDays } from '../../ingest/days/store.ts';
import type { Context } from '../../platform/process/context.ts';
import type { ChurnSettings } from '../model/settings.ts';
import type { ChurnTarget } from '../training/card.ts';
import { requireClosedRanges } from '../training/store.ts';
import { type PassContext, planPass, runPass } from './pass-jobs.ts';
import type { UnitScoring } from './score-piece.ts';
import type { Scorer } from './scorer.ts';
import { loadActiveScorer } from './scorer-store.ts';
import { type DayRequest, type SourceDay, selectDays } from './select-days.ts';
import { markScored, type ScoringRun } from './store.ts';

export interface ScoringSpec extends ScoringRun {
  settings: ChurnSettings;
}

/**
 * Lets another feature that must read the same day score the units along the way. It stores their scores and returns
 * how many there were, or returns undefined if it has nothing to read.
 */
export type SharedPass = (day: SourceDay, units: UnitScoring, progress?: Progress) => Promise<number | undefined>;

interface ScoreDayOptions extends SourceDay, Partial<ChurnTarget> {
  /** The default is the target's active scorer. */
  scorer?: Scorer;
  /** Whether the day is known to have closed after the model was trained. */
  isUnseen?: boolean;
  sharedPass?: SharedPass;
  progress?: Progress;
}

export async function scoreDay(context: PassContext, options: ScoreDayOptions): Promise<ScoringSpec> {
  const { source, day, progress } = options;
  const scorer = options.scorer ?? (await loadActiveScorer(context, options));
  const { id, settings, model } = scorer;
  const { level, task } = settings;
  // `trainedThrough` is the last day of any source, so it says nothing of a source that lags and has no later day.
  const hasLaterDays = day < ((await loadLastClosedDays(context.store)).get(source) ?? day);
  const hindsight = model !== undefined && model.trainedThrough > day && hasLaterDays && !options.isUnseen;
  const units = { scorer, hindsight, run: Date.now() };

  async function scoreAlone(): Promise<number> {
    const plan = await planPass(context.store, options, settings.window);
    return runPass(context, plan, { task: 'scoreChurn', input: { units }, whole: level === 'advertiser', progress });
  }
  const shared = level === 'unit' ? await options.sharedPass?.({ source, day }, units, progress) : undefined;
  const scored = shared ?? (await scoreAlone());

  // Epsilon defines a model's labels, but the rule has none. So the rule ranks even an account that is too small for it.
  if (scored === 0 && !model && settings.epsilon > 0) {
    units.scorer = { id, settings: { ...settings, epsilon: 0 } };
    await scoreAlone();
  }
  const spec = { level, task, source, day, model: id, hindsight, run: units.run, settings: units.scorer.settings };
  await markScored(context.store, spec);
  return spec;
}

/** Returns a list of sources for each requested day. With no request, one list holds every source's last closed day. */
export async function resolveScoringDays({ store }: Context, { asOf, through }: DayRequest): Promise<SourceDay[][]> {
  const ranges = await requireClosedRanges(store);
  const first = asOf ?? through;
  if (first === undefined) return [ranges.map(({ source, last }) => ({ source, day: last }))];
  const closed = (await listDays(store))
    .filter(({ state }) => state === 'closed')
    .map(({ source, day }) => ({ source, day }));
  return selectDays(closed, first, through ?? first);
}

export async function scoreSourceDays(
  context: Context,
  sourceDays: SourceDay[],
  scorer: Scorer,
  progress?: Progress,
  sharedPass?: SharedPass,
): Promise<ScoringSpec[]> {
  const specs: ScoringSpec[] = [];
  for (const sourceDay of sourceDays)
    specs.push(await scoreDay(context, { ...sourceDay, scorer, progress, sharedPass }));
  return specs;
}
