/** Finds costs that are absurd beside a unit's own history and its clicks, such as one that was sent in micros. */
import { sumBy } from 'es-toolkit';
import type { Day } from '../../base/day.ts';
import { median, type Outlier, type UnitSpend } from './hold.ts';

/** A cost is compared with those of this many days before it. */
export const OUTLIER_HISTORY_DAYS = 28;

/** An absurd cost is at least this many times the unit's highest, and its clicks cost this many times the usual. */
export const MIN_JUMP = 10;

/** Without clicks to confirm it, a cost must be this many times the unit's median. Real campaigns do start slowly. */
const MIN_JUMP_WITHOUT_CLICKS = 50;

/** A history shorter than this says little, so against it only a change of unit, such as to micros, is absurd. */
const MIN_HISTORY_DAYS = 3;
export const MIN_JUMP_WITHOUT_HISTORY = 10_000;

/** A cost that has been held on this many days is taken for the unit's new size. */
const MAX_HELD_DAYS = 7;

interface Spend {
  day: Day;
  cost: number;
  clicks: number;
  isHeld?: boolean;
}

function isAbsurd({ cost, clicks }: Spend, history: Spend[], usual: number): boolean {
  if (history.some((past) => cost < MIN_JUMP * past.cost)) return false;
  const pastClicks = sumBy(history, (past) => past.clicks);
  if (pastClicks > 0)
    return cost / Math.max(1, clicks) >= (MIN_JUMP * sumBy(history, (past) => past.cost)) / pastClicks;
  return cost >= usual * (history.length < MIN_HISTORY_DAYS ? MIN_JUMP_WITHOUT_HISTORY : MIN_JUMP_WITHOUT_CLICKS);
}

/** `typicalCosts` has what a typical unit spends on each closed day. A cost below that misleads nobody. */
export function findOutliers(unit: UnitSpend, typicalCosts: Map<Day, number>): Outlier[] {
  const { unit_id, advertiser_id } = unit;
  const spends = unit.days.map((day, index): Spend => ({ day, cost: unit.costs[index], clicks: unit.clicks[index] }));
  return spends.flatMap((spend, index) => {
    const { day, cost } = spend;
    const typical = typicalCosts.get(day);
    if (!typical || cost < typical) return [];
    const recent = spends
      .slice(Math.max(0, index - OUTLIER_HISTORY_DAYS), index)
      .filter((past) => past.day >= day - OUTLIER_HISTORY_DAYS);
    const trusted = recent.filter(({ isHeld }) => !isHeld);
    const history = recent.length - trusted.length < MAX_HELD_DAYS ? trusted : recent;
    const usual = history.length > 0 ? median(history.map((past) => past.cost)) : typical;
    spend.isHeld = isAbsurd(spend, history, usual);
    return spend.isHeld ? [{ day, unit_id, advertiser_id, cost, usual }] : [];
  });
}

const WEEK_DAYS = 7;

/** The mean cost of a spending unit, as the median over the week up to each closed day, which an outlier does not move. */
export function computeTypicalCosts(closedDays: { day: Day; cost: number; spenders: number }[]): Map<Day, number> {
  const spent = closedDays.filter(({ cost, spenders }) => cost > 0 && spenders > 0);
  const means = spent.map(({ cost, spenders }) => cost / spenders);
  return new Map(
    spent.map(({ day }, index) => [day, median(means.slice(Math.max(0, index + 1 - WEEK_DAYS), index + 1))]),
  );
}
