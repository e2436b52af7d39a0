/** Says which units account for a drop, and what the advertiser did to them. */

import { maxBy, sumBy } from 'es-toolkit';
import { type Day, formatDay, NO_PLANNED_END } from '../../base/day.ts';
import { indices } from '../../base/numbers.ts';
import { type PastAction, REPORT } from '../../churn/windows/history.ts';
import type { SeriesUnit } from '../model/series.ts';
import { countIdleDays, meanOver } from '../model/spans.ts';
import { findReplacedUnits } from '../model/swaps.ts';
import { USUAL_DAYS } from './change-point.ts';
import type { AllUnitsReason, CauseReason, UnitReason } from './reason.ts';
import { compareDrop, compareSpend } from './spend.ts';

/** A unit with its own daily spend, by days ago, and with only the actions that had happened by then. */
export interface UnitDays extends SeriesUnit {
  costs: number[];
  actions: PastAction[];
}

const MAX_UNITS = 2;
/** A unit is named if it has this share of the drop, or of the spend. */
const MIN_SHARE = 0.2;
/** A cut takes a budget or a bid below this share of what it was. */
const CUT_SHARE = 0.8;
/** A more distant end stands for no plan at all. */
const MAX_PLAN_DAYS = 300;
/** Units have dropped alike if the shares of their spend that they have kept are this close. */
const MAX_SPREAD = 0.15;
const MIN_BID_CUTS = 3;
const RECENT_ACTION_DAYS = 14;
/** A capped advertiser runs out from this day of the month on, and is back within this many days of the first. */
const EARLIEST_CAP_DATE = 12;
const RESTART_DAYS = 2;

export function isPaused(actions: PastAction[]): boolean {
  const verb = actions.findLast(({ target, verb }) => target === 'unit' && verb !== 'change')?.verb;
  return verb === 'pause' || verb === 'delete';
}

const monthlySpend = ({ costs }: UnitDays): number => meanOver(costs, 0, USUAL_DAYS);

/** The unit's planned end, if it has gone dark before it. */
const findMissedEnd = (unit: UnitDays, asOf: Day): Day | undefined =>
  countIdleDays(unit.costs) > 0 && unit.endDay - asOf <= MAX_PLAN_DAYS ? unit.endDay : undefined;

/** The end that a dark unit had until it was taken off, unless that end is long past. */
function findRemovedEnd({ history, rows, endDay, costs }: UnitDays, asOf: Day): Day | undefined {
  if (endDay !== NO_PLANNED_END || countIdleDays(costs) <= 0) return undefined;
  const ends = rows.map((row) => history.reports[row + REPORT.endDay]);
  return ends.findLast((end) => end > asOf - USUAL_DAYS && end - asOf <= MAX_PLAN_DAYS);
}

/** When every unit has dropped alike, naming the largest would point at the campaigns and away from the account. */
function findEvenDrop(units: UnitDays[], asOf: Day, dropDays: number): AllUnitsReason | undefined {
  const running = units.filter(({ costs }) => meanOver(costs, 0, dropDays + USUAL_DAYS) > 0);
  const kept = running.map(({ costs }) => compareSpend(costs, dropDays)).map(({ usual, recent }) => recent / usual);
  const paused = running.filter(({ actions }) => isPaused(actions)).length;
  const isDark = kept.every((share) => share === 0);
  const isAlike =
    running.length > 1 &&
    Math.max(...kept) - Math.min(...kept) <= MAX_SPREAD &&
    running.every((unit) => countIdleDays(unit.costs) <= (isDark ? dropDays + 1 : 0) && !findMissedEnd(unit, asOf)) &&
    (paused === 0 || paused === running.length);
  if (!isAlike) return undefined;
  if (paused > 0) return { kind: 'all-units', units: running.length, state: 'paused' };
  return { kind: 'all-units', units: running.length, state: isDark ? 'dark' : 'down' };
}

/** A unit whose spend has moved to its twin has lost nothing. */
export function findLosingUnits(units: UnitDays[], days: Day[], dropDays: number): Array<UnitReason | AllUnitsReason> {
  const evenDrop = findEvenDrop(units, days[0], dropDays);
  if (evenDrop) return [evenDrop];
  const replaced = new Set(findReplacedUnits(units, ({ costs }) => costs));
  const losses = units
    .filter((unit) => !replaced.has(unit))
    .map((unit) => ({
      unit,
      loss: meanOver(unit.costs, dropDays, dropDays + USUAL_DAYS) - meanOver(unit.costs, 0, dropDays),
    }))
    .filter(({ loss }) => loss > 0)
    .sort((a, b) => b.loss - a.loss);
  const total = sumBy(losses, ({ loss }) => loss);
  const named = losses.filter(({ loss }, rank) => rank < MAX_UNITS && (rank === 0 || loss >= MIN_SHARE * total));
  return named.flatMap(({ unit, loss }) => {
    const idleDays = countIdleDays(unit.costs);
    const paused = isPaused(unit.actions);
    const endDay = findMissedEnd(unit, days[0]);
    const removedEndDay = findRemovedEnd(unit, days[0]);
    const share = units.length > 1 ? loss / total : undefined;
    // Of an advertiser's only unit, there may be nothing to add.
    if (share === undefined && !paused && (endDay ?? removedEndDay) === undefined) return [];
    const changeDays = idleDays || dropDays;
    const change = { since: days[changeDays - 1], ...compareDrop(unit.costs, changeDays) };
    return { kind: 'unit', unit: unit.history.id, ...change, share, paused, endDay, removedEndDay };
  });
}

/** Several units that go dark on one day, with no pause, point at the account and not at a decision about a campaign. */
export function findJointStop(units: UnitDays[], dropDays: number): CauseReason | undefined {
  const running = units.filter(({ costs }) => costs[dropDays] > 0 || costs[dropDays + 1] > 0);
  const isJoint = running.length > 1 && running.every((unit) => countIdleDays(unit.costs) >= dropDays);
  // Without a feed of actions, a pause would go unseen.
  const isUnpaused =
    running.some(({ actions }) => actions.length > 0) && !running.some(({ actions }) => isPaused(actions));
  return isJoint && isUnpaused ? { kind: 'stopped-together', units: running.length } : undefined;
}

const dateOfMonth = (day: Day): number => Number(formatDay(day).slice(8));

/** Whether it ran dry late in this month, as it did in the month before, after which it came back on the first. */
export function hasMonthlyCap(costs: number[], days: Day[], dropDays: number): boolean {
  const isDry = (ago: number, usual: number): boolean => costs[ago] < 0.1 * usual;
  const { usual } = compareSpend(costs, dropDays);
  const monthStart = days.findIndex((day) => dateOfMonth(day) === 1);
  if (!isDry(0, usual) || dateOfMonth(days[dropDays - 1]) < EARLIEST_CAP_DATE || monthStart < dropDays) return false;
  // One that was launched on the first was dry before it too, but had no budget to use up.
  const lastMonth = indices(USUAL_DAYS, monthStart + 1).filter((ago) => ago < costs.length);
  const hadSpent = lastMonth.some((ago) => !isDry(ago, usual));
  return hadSpent && isDry(monthStart + 1, usual) && !isDry(Math.max(0, monthStart - RESTART_DAYS), usual);
}

const isCut = ({ verb, oldValue, newValue }: PastAction): boolean => verb === 'change' && newValue < oldValue;

/** Finds cuts to budgets and bids, in the units that matter. */
export function findCuts(units: UnitDays[], asOf: Day): CauseReason[] {
  const total = sumBy(units, monthlySpend);
  const listRecent = ({ actions }: UnitDays, target: PastAction['target']): PastAction[] =>
    actions.filter(
      (action) => action.target === target && action.verb === 'change' && action.day > asOf - RECENT_ACTION_DAYS,
    );
  const reasons: CauseReason[] = [];

  const large = units.filter((unit) => monthlySpend(unit) >= MIN_SHARE * total);
  for (const unit of large.sort((a, b) => monthlySpend(b) - monthlySpend(a))) {
    const changes = listRecent(unit, 'budget');
    const from = changes[0]?.oldValue;
    const last = changes.at(-1);
    if (!last || !(last.newValue < CUT_SHARE * from)) continue;
    reasons.push({ kind: 'budget-cut', unit: unit.history.id, day: last.day, from, to: last.newValue });
    break;
  }

  const bids = units.flatMap((unit) => listRecent(unit, 'tag'));
  const cuts = bids.filter(isCut);
  if (cuts.length >= MIN_BID_CUTS && cuts.length >= CUT_SHARE * bids.length) {
    reasons.push({ kind: 'bids-cut', since: Math.min(...cuts.map(({ day }) => day)), cuts: cuts.length });
  }
  return reasons;
}

/** Names a large unit that has ended as planned, because the manager will see its spend go and wonder. */
export function findPlannedEnd(units: UnitDays[]): CauseReason | undefined {
  const ended = maxBy(
    units.filter(({ weight }) => weight === 0),
    monthlySpend,
  );
  if (!ended || monthlySpend(ended) < MIN_SHARE * sumBy(units, monthlySpend)) return undefined;
  return { kind: 'planned-end', unit: ended.history.id, day: ended.endDay };
}
