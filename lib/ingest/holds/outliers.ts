/** Finds costs that are absurd beside a unit's own history and its clicks, such as one that was sent in micros. */
import { sumBy } from 'es-toolkit';
import { groupBy } from '../../base/collections.ts';
import type { Day } from '../../base/day.ts';
import { median, type Outlier, type UnitSpend } from './hold.ts';

/** A cost is compared with those of this many days before it. */
export const OUTLIER_HISTORY_DAYS = 28;

/** An absurd cost is at least this many times the unit's highest, and this many times its median. */
export const MIN_JUMP = 10;
const MIN_JUMP_OVER_MEDIAN = 40;

/** Its clicks, if the unit has any, cost at least this many times the usual. */
const MIN_CLICK_PRICE_JUMP = 20;

/** Real budgets jump nearly a thousandfold. So without clicks, only a change of unit such as micros is absurd by itself. */
export const MIN_JUMP_WITHOUT_CLICKS = 10_000;

/** A smaller jump without clicks is suspect, if the unit has spent on this many days. Real campaigns start slowly. */
const MIN_HISTORY_DAYS = 7;

/** A cost that has been far too high on this many days is taken for the unit's new size. */
const MAX_HELD_DAYS = 7;

interface Spend {
  day: Day;
  cost: number;
  clicks: number;
  hasJumped?: boolean;
}

/** An absurd cost is always held. A suspect one only counts towards the finding that its whole day is inflated. */
type Verdict = 'plausible' | 'suspect' | 'absurd';

export interface Jump extends Outlier {
  verdict: Verdict;
}

function judgeCost({ cost, clicks }: Spend, history: Spend[], usual: number): Verdict {
  if (cost < MIN_JUMP_OVER_MEDIAN * usual || history.some((past) => cost < MIN_JUMP * past.cost)) return 'plausible';
  const usualClickPrice = sumBy(history, (past) => past.cost) / sumBy(history, (past) => past.clicks);
  if (Number.isFinite(usualClickPrice)) {
    return cost / Math.max(1, clicks) >= MIN_CLICK_PRICE_JUMP * usualClickPrice ? 'absurd' : 'plausible';
  }
  if (cost >= MIN_JUMP_WITHOUT_CLICKS * usual) return 'absurd';
  return history.length >= MIN_HISTORY_DAYS ? 'suspect' : 'plausible';
}

/** `typicalCosts` has what a typical unit spends on each closed day. A cost below that misleads nobody. */
export function findJumps(unit: UnitSpend, typicalCosts: Map<Day, number>): Jump[] {
  const { unit_id, advertiser_id } = unit;
  const spends = unit.days.map((day, index): Spend => ({ day, cost: unit.costs[index], clicks: unit.clicks[index] }));
  return spends.flatMap((spend, index) => {
    const { day, cost } = spend;
    const typical = typicalCosts.get(day);
    if (!typical || cost < typical) return [];
    const recent = spends
      .slice(Math.max(0, index - OUTLIER_HISTORY_DAYS), index)
      .filter((past) => past.day >= day - OUTLIER_HISTORY_DAYS);
    const trusted = recent.filter(({ hasJumped }) => !hasJumped);
    const history = recent.length - trusted.length < MAX_HELD_DAYS ? trusted : recent;
    const usual = history.length > 0 ? median(history.map((past) => past.cost)) : typical;
    const verdict = judgeCost(spend, history, usual);
    spend.hasJumped = verdict !== 'plausible';
    return spend.hasJumped ? [{ day, unit_id, advertiser_id, cost, usual, verdict }] : [];
  });
}

/** A day is inflated as a whole if at least this many of its spenders, and this share of them, have a cost that jumped. */
const MIN_INFLATED_UNITS = 5;
const MIN_INFLATED_SHARE = 0.4;

/** Finds the days that are inflated as a whole, such as one sent in cents, and the factor of each. */
export function findInflatedDays(jumps: Jump[], days: { day: Day; spenders: number }[]): Map<Day, number> {
  const byDay = groupBy(jumps, ({ day }) => day);
  const factors = new Map<Day, number>();
  for (const { day, spenders } of days) {
    const own = byDay.get(day) ?? [];
    if (own.length < Math.max(MIN_INFLATED_UNITS, MIN_INFLATED_SHARE * spenders)) continue;
    factors.set(day, median(own.map(({ cost, usual }) => cost / usual)));
  }
  return factors;
}

/**
 * Lists the costs to hold: the absurd ones, and every cost of an inflated day, even that of a unit too new to judge. The
 * latter are scaled back by the day's factor.
 */
export function selectOutliers(jumps: Jump[], units: UnitSpend[], factors: Map<Day, number>): Outlier[] {
  const inflated = units.flatMap(({ unit_id, advertiser_id, days, costs }) =>
    days.flatMap((day, index) => {
      const factor = factors.get(day);
      return factor ? [{ day, unit_id, advertiser_id, cost: costs[index], usual: costs[index] / factor }] : [];
    }),
  );
  const absurd = jumps.flatMap(({ verdict, ...outlier }) =>
    verdict === 'absurd' && !factors.has(outlier.day) ? outlier : [],
  );
  return [...absurd, ...inflated];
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
