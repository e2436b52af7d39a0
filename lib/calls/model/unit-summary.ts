/** Sums up what an advertiser has lately done to its units. Each unit counts by its share of the last month's spend. */
import { clampMagnitude } from '../../base/numbers.ts';
import { REPORT } from '../../churn/windows/history.ts';
import type { AdvertiserSeries, SeriesUnit } from './series.ts';

const WEEK = 7;
const MONTH = 28;
/** A change counts for at most a factor of about seven, so that a budget set to 0 is not infinite. */
const MAX_LOG_CHANGE = 2;

const createSummary = () => ({
  'units paused': 0,
  'units dark': 0,
  'budget change, last week': 0,
  'budget change, last month': 0,
  'bid change, last week': 0,
  'bid change, last month': 0,
  'cuts, last week': 0,
  'cuts, last month': 0,
  'raises, last week': 0,
  'raises, last month': 0,
});

export type UnitSummary = ReturnType<typeof createSummary>;

export const UNIT_SUMMARY_NAMES = Object.keys(createSummary()) as Array<keyof UnitSummary>;

function addActions(summary: UnitSummary, { history }: SeriesUnit, asOf: number, share: number): void {
  let isPaused: boolean | undefined;
  for (let index = history.actions.length - 1; index >= 0; index--) {
    const { day, target, verb, oldValue, newValue } = history.actions[index];
    if (day > asOf) continue;
    if (day <= asOf - MONTH) break;
    if (target === 'unit') {
      isPaused ??= verb === 'pause' || verb === 'delete';
      continue;
    }
    // Nothing says which way is up for a target of the user's own.
    if (target === 'custom') continue;
    const change = clampMagnitude(Math.log(newValue / oldValue) || 0, MAX_LOG_CHANGE);
    const isCut = change < 0 || verb === 'pause' || verb === 'delete';
    const isBudget = target === 'budget';
    summary[isBudget ? 'budget change, last month' : 'bid change, last month'] += share * change;
    summary[isCut ? 'cuts, last month' : 'raises, last month'] += share;
    if (day <= asOf - WEEK) continue;
    summary[isBudget ? 'budget change, last week' : 'bid change, last week'] += share * change;
    summary[isCut ? 'cuts, last week' : 'raises, last week'] += share;
  }
  if (isPaused) summary['units paused'] += share;
}

export function summarizeUnits({ units, timeline: { asOf } }: AdvertiserSeries): UnitSummary {
  const summary = createSummary();
  let total = 0;
  for (const unit of units) {
    const { reports } = unit.history;
    let spend = 0;
    let isDark = true;
    for (let index = unit.rows.length - 1; index >= 0; index--) {
      const row = unit.rows[index];
      if (reports[row + REPORT.day] <= asOf - MONTH) break;
      spend += unit.weight * reports[row + REPORT.cost];
      if (reports[row + REPORT.day] === asOf && reports[row + REPORT.cost] > 0) isDark = false;
    }
    addActions(summary, unit, asOf, spend);
    if (isDark) summary['units dark'] += spend;
    total += spend;
  }
  for (const name of UNIT_SUMMARY_NAMES) summary[name] /= total;
  return summary;
}
