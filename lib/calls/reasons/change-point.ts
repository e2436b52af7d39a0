/** Finds the day on which a daily series moved to a new level. A series is indexed by days ago. */

/** A new level is compared with this many days before it, and is at most this many days old. */
export const USUAL_DAYS = 28;
const MAX_CHANGE_DAYS = 28;
const MIN_USUAL_DAYS = 3;

/**
 * Returns the number of last days that differ most from the days before them, or 0 if none do. `measure` gives the
 * size of the change for a split, and is weighted as in a CUSUM test, so that a lasting change beats one odd day.
 */
export function findChangePoint(days: number, measure: (recentDays: number, usualDays: number) => number): number {
  let best = 0;
  let bestEvidence = 0;
  for (let recentDays = 1; recentDays <= Math.min(MAX_CHANGE_DAYS, days - MIN_USUAL_DAYS); recentDays++) {
    const usualDays = Math.min(USUAL_DAYS, days - recentDays);
    const evidence = measure(recentDays, usualDays) * Math.sqrt((recentDays * usualDays) / (recentDays + usualDays));
    if (evidence > bestEvidence) {
      best = recentDays;
      bestEvidence = evidence;
    }
  }
  return best;
}
