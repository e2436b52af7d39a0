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

/** Real campaigns start slowly. So without clicks or a week of history, only a change of unit such as micros is absurd. */
const MIN_HISTORY_DAYS = 7;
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
  if (cost < MIN_JUMP_OVER_MEDIAN * usual || history.some((past) => cost < MIN_JUMP * past.cost)) return false;
  const usualClickPrice = sumBy(history, (past) => past.cost) / sumBy(history, (past) => past.clicks);
  if (Number.isFinite(usualClickPrice)) return cost / Math.max(1, clicks) >= MIN_CLICK_PRICE_JUMP * usualClickPrice;
  return history.length >= MIN_HISTORY_DAYS || cost >= MIN_JUMP_WITHOUT_HISTORY * usual;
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

/** A day is inflated as a whole if at least this many of its spenders, and this share of them, have an absurd cost. */
const MIN_INFLATED_UNITS = 5;
const MIN_INFLATED_SHARE = 0.4;

/** Finds the days that are inflated as a whole, such as one sent in cents, and the factor of each. */
export function findInflatedDays(outliers: Outlier[], days: { day: Day; spenders: number }[]): Map<Day, number> {
  const byDay = groupBy(outliers, ({ day }) => day);
  const factors = new Map<Day, number>();
  for (const { day, spenders } of days) {
    const own = byDay.get(day) ?? [];
    if (own.length < Math.max(MIN_INFLATED_UNITS, MIN_INFLATED_SHARE * spenders)) continue;
    factors.set(day, median(own.map(({ cost, usual }) => cost / usual)));
  }
  return factors;
}

/** On an inflated day every cost is held, even that of a unit too new to judge, and is scaled back by the day's factor. */
export function holdInflatedDays(outliers: Outlier[], units: UnitSpend[], factors: Map<Day, number>): Outlier[] {
  const inflated = units.flatMap(({ unit_id, advertiser_id, days, costs }) =>
    days.flatMap((day, index) => {
      const factor = factors.get(day);
      return factor ? [{ day, unit_id, advertiser_id, cost: costs[index], usual: costs[index] / factor }] : [];
    }),
  );
  return [...outliers.filter(({ day }) => !factors.has(day)), ...inflated];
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
