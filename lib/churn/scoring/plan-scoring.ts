/** Decides what the daily job does next: which days it scores, which of them raise alerts, and how far it has come. */
import { range } from 'es-toolkit';
import type { Day } from '../../base/day.ts';
import type { EpisodeModes } from '../episodes/plan-alerts.ts';
import { HISTORY_DAYS } from '../windows/history.ts';
import { RULE_ID, type Scorer } from './scorer.ts';

/** One source's days, as scored for one target. */
export interface ScoringSeries {
  source: string;
  lastClosed: Day;
  scorer: Scorer;
}

/** How far the daily job has come in a series. */
export interface Checkpoint {
  /** The last day that is scored and has had its alerts raised. */
  day: Day;
  model: string;
  /** The revision of the source's data that it read. */
  revision: string;
  /** The recent days that were skipped because they were not closed. They are scored if they close later. */
  holes: Day[];
}

interface ScoringState {
  series: ScoringSeries;
  checkpoint?: Checkpoint;
  revision: string;
}

interface ScoringStep {
  day: Day;
  /** Without this, the day is scored but raises no alert. */
  alertModes?: EpisodeModes;
  /** Set if the day closed after this model was trained, whatever later days of other sources it learned from. */
  isUnseen?: boolean;
  /** Where a job that is killed after this step resumes. */
  checkpoint?: Checkpoint;
}

interface ScoringPlan {
  steps: ScoringStep[];
  /** Whether the units that have acted since the last closed day go through live scoring after the steps. */
  rescoreActions: boolean;
  /** Saved last of all. */
  checkpoint: Checkpoint;
}

/** The rule raises no alerts, so a series starts only with its first model. */
const hasStarted = (checkpoint?: Checkpoint): checkpoint is Checkpoint => (checkpoint?.model ?? RULE_ID) !== RULE_ID;

/** A series starts where its first model's training data ends, so its scores do not depend on when later days arrive. */
export function findFirstUnscoredDay({ lastClosed, scorer }: ScoringSeries, checkpoint?: Checkpoint): Day {
  if (hasStarted(checkpoint)) return checkpoint.day + 1;
  return Math.min(lastClosed, scorer.model?.trainedThrough ?? lastClosed);
}

const isCurrent = ({ series, checkpoint, revision }: ScoringState): boolean =>
  checkpoint?.day === series.lastClosed && checkpoint.model === series.scorer.id && checkpoint.revision === revision;

/** Whether there is certainly nothing to do. This is the usual case, and it needs no list of closed days. */
export const isUpToDate = (state: ScoringState): boolean => isCurrent(state) && state.checkpoint?.holes.length === 0;

/** Plans the work that brings a series up to date, or returns undefined if there is none. */
export function planScoring(state: ScoringState, closedDays: Set<Day>): ScoringPlan | undefined {
  const { series, checkpoint, revision } = state;
  const { lastClosed, scorer } = series;
  const isClosed = (day: Day): boolean => closedDays.has(day);
  const holes = (checkpoint?.holes ?? []).filter((day) => day > lastClosed - HISTORY_DAYS);
  const unscored = range(findFirstUnscoredDay(series, checkpoint), lastClosed + 1);
  const backfilledDays = holes.filter(isClosed);
  const newDays = unscored.filter(isClosed);
  const isRevised = checkpoint?.revision !== revision;
  if (isCurrent(state) && backfilledDays.length === 0) return undefined;

  const checkpointAt = (last: Day): Checkpoint => ({
    day: last,
    model: scorer.id,
    revision,
    holes: [...holes, ...unscored].filter((day) => day < last && !isClosed(day)),
  });

  // A backfilled day raises no alerts, because the days after it have already raised theirs.
  const steps: ScoringStep[] = backfilledDays.map((day) => ({ day }));

  for (const day of newDays) {
    // A first day would alert on everyone who is at risk at all, and a warning whose horizon has passed is too late.
    const isFirstDay = day === newDays[0] && !hasStarted(checkpoint);
    const mode = isFirstDay || day + scorer.settings.horizon < lastClosed ? 'record' : 'notify';
    const alertModes = { newlyAtRisk: mode, alwaysAtRisk: mode } as const;
    const isUnseen = checkpoint?.model === scorer.id;
    steps.push({ day, alertModes, isUnseen, checkpoint: day < lastClosed ? checkpointAt(day) : undefined });
  }

  // A new champion only refreshes the latest scores. Revised data can also show a unit newly at risk.
  if (newDays.length === 0) {
    const alertModes = { newlyAtRisk: 'notify', alwaysAtRisk: 'record' } as const;
    steps.push({ day: lastClosed, alertModes: isRevised ? alertModes : undefined });
  }

  // Live scoring has missed the actions that came in a file, and has seen the others only against older days.
  const raisesAlerts = scorer.model !== undefined && scorer.settings.task === 'churn';
  const rescoreActions = raisesAlerts && (newDays.length > 0 || isRevised);
  return { steps, rescoreActions, checkpoint: checkpointAt(lastClosed) };
}
