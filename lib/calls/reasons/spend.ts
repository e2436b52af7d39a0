/** Says what an advertiser's spend has done: the first thing that a manager would mention. */

import type { Day } from '../../base/day.ts';
import { indices, sum } from '../../base/numbers.ts';
import { quantiles } from '../../base/statistics/quantiles.ts';
import { countAge } from '../../churn/features/series.ts';
import { countIdleDays, meanOver, sumOver, WEEK } from '../model/spans.ts';
import { findChangePoint, USUAL_DAYS } from './change-point.ts';
import type { SpendReason } from './reason.ts';

/** A drop is to below this share of the usual, after the market's own move. A single day must be far lower. */
const DROP_SHARE = 0.8;
const ONE_DAY_DROP_SHARE = 0.5;
const SURGE_MULTIPLE = 1.5;
/** A spike is one day of this many times the median day with spend, and at least this share of the month's total. */
const SPIKE_MULTIPLE = 8;
const SPIKE_SHARE = 0.25;

/** The median of the last days with spend. One absurd day cannot move it. */
export function computeMedianDay(costs: number[]): number {
  const active = costs.slice(0, USUAL_DAYS).filter((cost) => cost > 0);
  return quantiles(active, [0.5])[0] ?? 0;
}

/** The mean daily spend of the last four weeks, with each day capped at twice the median. */
export function computeUsualSpend(costs: number[]): number {
  const cap = 2 * computeMedianDay(costs);
  const capped = costs.map((cost) => Math.max(0, Math.min(cap, cost)));
  return meanOver(capped, 0, USUAL_DAYS) || 0;
}

/** The number of last days on which spend has been well below what the market's move explains, or 0. */
export function findDropDays(allCosts: number[], marketCosts: number[]): number {
  // The days before the first spend are left out, so that a newcomer's usual level is not diluted.
  const costs = allCosts.slice(0, countAge(allCosts));
  const idleDays = countIdleDays(costs);
  function measureDrop(recentDays: number, usualDays: number): number {
    const recent = meanOver(costs, 0, recentDays);
    const marketMove = Math.min(1, computeMove(marketCosts, recentDays));
    const expected = marketMove * meanOver(costs, recentDays, recentDays + usualDays);
    // A drop from which it has since recovered is no reason.
    const isStillLow = meanOver(costs, 0, Math.min(recentDays, 3)) < DROP_SHARE * expected;
    const limit = recentDays === 1 ? ONE_DAY_DROP_SHARE : DROP_SHARE;
    return isStillLow && recent < limit * expected ? expected - recent : 0;
  }
  const isDark = idleDays > 0 && measureDrop(idleDays, USUAL_DAYS) > 0;
  return isDark ? idleDays : findChangePoint(costs.length, measureDrop);
}

/** The mean of the last days over that of the four weeks before them. It is 1 if either is unknown. */
function computeMove(values: number[], recentDays: number): number {
  const move = meanOver(values, 0, recentDays) / meanOver(values, recentDays, recentDays + USUAL_DAYS);
  return Number.isFinite(move) ? move : 1;
}

/** The daily spend over the last `recentDays`, and over the weeks before them. */
export const compareSpend = (costs: number[], recentDays: number): { usual: number; recent: number } => ({
  usual: meanOver(costs, recentDays, Math.min(countAge(costs), recentDays + USUAL_DAYS)) || 0,
  recent: meanOver(costs, 0, recentDays),
});

/** The levels before a drop and now. The mean of a drop that has kept going is well above where spend now stands. */
export function compareDrop(costs: number[], dropDays: number): { usual: number; recent: number } {
  const { usual, recent } = compareSpend(costs, dropDays);
  return { usual, recent: Math.min(recent, meanOver(costs, 0, Math.min(WEEK, dropDays))) };
}

export function findSpike(costs: number[], days: Day[]): SpendReason | undefined {
  const month = costs.slice(0, USUAL_DAYS);
  const [cost, second] = new Float64Array(month).sort().reverse();
  const usual = computeMedianDay(costs);
  const isSpike = cost > SPIKE_MULTIPLE * usual && cost > SPIKE_SHARE * sum(month) && second < cost / 2;
  return isSpike ? { kind: 'spike', day: days[month.indexOf(cost)], cost, usual } : undefined;
}

export function describeDrop(
  costs: number[],
  marketCosts: number[],
  days: Day[],
  dropDays: number,
): Extract<SpendReason, { kind: 'spend-down' }> {
  const market = computeMove(marketCosts, dropDays);
  return { kind: 'spend-down', since: days[dropDays - 1], ...compareDrop(costs, dropDays), market };
}

/** For an advertiser whose spend has not dropped yet, finds the pattern that makes it unlikely to last. */
export function findFragilePattern(costs: number[], days: Day[]): SpendReason | undefined {
  const age = countAge(costs);
  if (age <= USUAL_DAYS && age < costs.length - WEEK) {
    return { kind: 'new', since: days[age - 1], recent: meanOver(costs, 0, age) };
  }
  const surgeDays = findChangePoint(age, (recentDays) => {
    const { usual, recent } = compareSpend(costs, recentDays);
    return recent > SURGE_MULTIPLE * usual ? recent - usual : 0;
  });
  if (surgeDays > 1) {
    const since = days[surgeDays - 1];
    const { usual, recent } = compareSpend(costs, surgeDays);
    return usual > 0 ? { kind: 'surge', since, usual, recent } : { kind: 'back', since, recent };
  }
  const activeDays = costs.filter((cost) => cost > 0).length;
  return activeDays <= (2 / 3) * age ? { kind: 'on-and-off', activeDays, days: age } : undefined;
}

export function describeWeeks(costs: number[]): SpendReason {
  const weeks = indices(Math.min(USUAL_DAYS / WEEK, Math.floor(costs.length / WEEK)) || 1).reverse();
  return { kind: 'weeks', costs: weeks.map((week) => sumOver(costs, WEEK * week, WEEK * (week + 1))) };
}
