/** Finds the units that a twin has replaced. An advertiser's total hides a swap, but a list of units would not. */

import { countAge } from '../../churn/features/series.ts';
import { countIdleDays, meanOver, WEEK } from './spans.ts';

/** A twin starts within this many days of the stop, and spends from this share of the old unit's pace to its inverse. */
const MAX_GAP_DAYS = 3;
const MIN_PACE_SHARE = 0.6;

function describeRun(costs: number[]) {
  const idleDays = countIdleDays(costs);
  const age = countAge(costs);
  return { idleDays, age, isNew: age < costs.length, pace: meanOver(costs, idleDays, Math.min(age, idleDays + WEEK)) };
}

/** The units must all be one advertiser's. Each new unit replaces at most one old one. */
export function findReplacedUnits<Unit>(units: Unit[], getCosts: (unit: Unit) => number[]): Unit[] {
  const runs = units.map((unit) => describeRun(getCosts(unit)));
  const twins = new Set(runs.filter(({ idleDays, isNew }) => idleDays === 0 && isNew));
  return units.filter((_, index) => {
    const { idleDays, pace } = runs[index];
    if (idleDays <= 0) return false;
    const twin = [...twins].find(
      (run) =>
        Math.abs(run.age - idleDays) <= MAX_GAP_DAYS && Math.min(run.pace / pace, pace / run.pace) >= MIN_PACE_SHARE,
    );
    return twin !== undefined && twins.delete(twin);
  });
}
