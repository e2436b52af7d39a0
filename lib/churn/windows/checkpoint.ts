/**
 * Decides which days a read may take from the stored windows, and when those are written again.
 *
 * A checkpoint has one window for each of a source's units, and records how often each day had changed by then. A read
 * takes the days before the first that has changed since from the windows, and the rest from the `reports` and
 * `actions` tables, so it is never stale. The next checkpoint is just such a read, written back.
 */
import type { Day, DayRange } from '../../base/day.ts';

/** A version of a source's reports, or of its actions. */
export interface TableVersion {
  /** It changes with anything that makes every day void, such as a new signal or time zone. */
  epoch: string;
  /** How often each day has changed. */
  changes: Record<Day, number>;
}

export type Versions = Record<'reports' | 'actions', TableVersion>;

/** One complete set of a source's windows, which hold the days of the range. */
export interface Checkpoint extends DayRange {
  id: number;
  /** Later days' actions could still arrive without being counted as changes. */
  actionsThrough: Day;
  /** The tables had at least these versions when they were read. */
  versions: Versions;
}

/** A read takes each kind of row from the checkpoint's windows up to this day, and from its table from this day on. */
export interface ReadPlan {
  checkpoint: number;
  reportsFrom: Day;
  actionsFrom: Day;
}

export const NO_WINDOWS: ReadPlan = { checkpoint: 0, reportsFrom: 0, actionsFrom: 0 };

/** The days to read. Their scores are those of `since` and later days, which by default is only the last. */
export interface ReadRange extends DayRange {
  since?: Day;
}

/** Returns the first day that the windows lack or that has changed, or 0 if none of their days is of use. */
function findFirstStaleDay({ from, through }: DayRange, stored: TableVersion, current: TableVersion): Day {
  if (stored.epoch !== current.epoch) return 0;
  const changed = Object.keys(current.changes)
    .map(Number)
    .filter((day) => current.changes[day] !== stored.changes[day]);
  const first = Math.min(through + 1, ...changed);
  return first > from ? first : 0;
}

export function planRead(checkpoint: Checkpoint, current: Versions, range: ReadRange, lastClosed: Day): ReadPlan {
  const { id, from, through, actionsThrough, versions } = checkpoint;
  const { since = range.through } = range;
  // Windows hold only the latest version of each report, which an earlier day's score may not know.
  if (from > range.from || since < Math.min(through + 1, Math.max(through, lastClosed))) return NO_WINDOWS;
  const reportsFrom = findFirstStaleDay(checkpoint, versions.reports, current.reports);
  const actionsFrom = findFirstStaleDay({ from, through: actionsThrough }, versions.actions, current.actions);
  return reportsFrom + actionsFrom > 0 ? { checkpoint: id, reportsFrom, actionsFrom } : NO_WINDOWS;
}

/** Writing windows costs about as much as reading 50 days from the tables, so it is not done daily. */
const CHECKPOINT_EVERY_DAYS = 7;
const MAX_STALE_DAYS = 50;

/** Whether the scoring of this day, which reads by this plan, should write a new checkpoint. */
export const isCheckpointDue = (last: Checkpoint | undefined, plan: ReadPlan, day: Day): boolean =>
  !last ||
  day >= last.through + CHECKPOINT_EVERY_DAYS ||
  Math.min(plan.reportsFrom, plan.actionsFrom) <= day - MAX_STALE_DAYS;
