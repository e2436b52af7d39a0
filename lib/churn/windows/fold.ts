/**
 * Decides when old actions are folded, and which of them a read must still take from the `actions` table.
 *
 * Of the actions before its history, a score needs only those that still stand: the last of each verb on each target.
 * A fold stores those, and records how often each day had changed by then. A read adds the days that have changed
 * since, so it is never stale. The next fold is just such a read, written back.
 */
import type { Day } from '../../base/day.ts';

/** A version of a source's old actions. */
export interface ActionsVersion {
  /** It changes when actions are deleted or moved to other days, which makes all earlier folds void. */
  epoch: string;
  /** How often actions have been added to each day. */
  changes: Record<Day, number>;
}

/** One complete set of a source's standing actions, as they were at the end of `through`. */
export interface Fold {
  id: number;
  through: Day;
  /** The number of its rows, by which a reader can tell that none has been deleted. */
  rows: number;
  /** The actions had at least this version when they were read. */
  version: ActionsVersion;
}

/** A fold, and those of its days that have had more actions since. */
export interface FoldView extends Omit<Fold, 'version'> {
  changedDays: Day[];
}

/** It covers no day, so with it every action is read. */
export const NO_FOLD: FoldView = { id: 0, through: -1, rows: 0, changedDays: [] };

/** A fold rewrites all standing actions, so it moves forward by this many days at a time. */
const FOLD_EVERY_DAYS = 14;

export function viewFold({ version, ...fold }: Fold, current: ActionsVersion): FoldView {
  if (version.epoch !== current.epoch) return NO_FOLD;
  const changedDays = Object.keys(current.changes)
    .map(Number)
    .filter((day) => day <= fold.through && current.changes[day] !== version.changes[day]);
  return { ...fold, changedDays };
}

/** Whether a new fold that ends on `through` is worth writing. */
export const isFoldDue = (fold: FoldView, through: Day): boolean =>
  through >= fold.through + FOLD_EVERY_DAYS || fold.changedDays.length > 0;

/**
 * The first day from which a read takes every action. If the fold ends only a little before the range, it is cheaper to
 * take the days between too than to pick out what stands. Older actions that no longer stand change no score.
 */
export const findFirstWholeDay = (fold: FoldView, from: Day): Day =>
  fold !== NO_FOLD && from - fold.through <= 2 * FOLD_EVERY_DAYS ? fold.through + 1 : from;
