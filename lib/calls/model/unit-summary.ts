/** Sums up what an advertiser has lately done to its units. Each unit counts by its share of the last month's spend. */
import { zeros } from '../../base/numbers.ts';
import { logChange } from '../../churn/features/actions.ts';
import { REPORT } from '../../churn/windows/history.ts';
import type { AdvertiserSeries, SeriesUnit } from './series.ts';

const WEEK = 7;
const MONTH = 28;

/** The place of each figure in a summary. One of the last month always follows the same figure of the last week. */
export const UNIT_SUMMARY = {
  'units paused': 0,
  'units dark': 1,
  'budget change, last week': 2,
  'budget change, last month': 3,
  'bid change, last week': 4,
  'bid change, last month': 5,
  'cuts, last week': 6,
  'cuts, last month': 7,
  'raises, last week': 8,
  'raises, last month': 9,
} as const;
const SUMMARY_WIDTH = Object.keys(UNIT_SUMMARY).length;

function addActions(summary: number[], { history }: SeriesUnit, asOf: number, share: number): void {
  let isPaused: boolean | undefined;
  for (let index = history.actions.length - 1; index >= 0; index--) {
    const action = history.actions[index];
    const { day, target, verb } = action;
    if (day > asOf) continue;
    if (day <= asOf - MONTH) break;
    if (target === 'unit') {
      isPaused ??= verb === 'pause' || verb === 'delete';
      continue;
    }
    // Nothing says which way is up for a target of the user's own.
    if (target === 'custom') continue;
    const change = logChange(action);
    const isCut = change < 0 || verb === 'pause' || verb === 'delete';
    const size = target === 'budget' ? UNIT_SUMMARY['budget change, last week'] : UNIT_SUMMARY['bid change, last week'];
    const count = isCut ? UNIT_SUMMARY['cuts, last week'] : UNIT_SUMMARY['raises, last week'];
    summary[size + 1] += share * change;
    summary[count + 1] += share;
    if (day <= asOf - WEEK) continue;
    summary[size] += share * change;
    summary[count] += share;
  }
  if (isPaused) summary[UNIT_SUMMARY['units paused']] += share;
}

export function summarizeUnits({ units, timeline: { asOf } }: AdvertiserSeries): number[] {
  const summary = zeros(SUMMARY_WIDTH);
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
    if (isDark) summary[UNIT_SUMMARY['units dark']] += spend;
    total += spend;
  }
  for (let index = 0; index < SUMMARY_WIDTH; index++) summary[index] /= total;
  return summary;
}
