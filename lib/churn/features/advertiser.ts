/** The features that all of an advertiser's windows share on a day: how its account is doing, and how it usually acts. */
import { NEVER } from '../../base/day.ts';
import { sum, zeros } from '../../base/numbers.ts';
import { addSpend, firstReportDay, type Timeline } from '../windows/timeline.ts';
import { ACTION_KIND, ACTION_KIND_COUNT, type ActionCodes, CODE, CODE_WIDTH } from './actions.ts';
import { log1p, meanOver, relativeChange } from './series.ts';
import { TARGET_TYPES } from './vocabulary.ts';

/** An action is recent if it was taken within this many days. */
const RECENT_DAYS = 5;
/** A unit has just stopped if it has been idle for at least one day, and for fewer than this many. */
const JUST_STOPPED_DAYS = 7;
/** The daily series cover two windows, and at least this many days. */
const MIN_SERIES_DAYS = 20;

/** An advertiser's totals over all of its units. */
interface AdvertiserStats {
  windowDays: number;
  timelineDays: number;
  /** Its spend, and the number of its units that spent, by days ago. */
  costs: number[];
  spenders: number[];
  justStoppedUnits: number;
  /** Its actions, counted by ACTION_KIND, over the whole timeline and over the recent days. */
  actionCounts: number[];
  recentActionCounts: number[];
  /** Its actions, counted by the type of tag and then of position. */
  typeCounts: number[];
}

/** Signs that a whole account is winding down. Saved models depend on their order. */
const ADVERTISER_FEATURES = Object.values<(stats: AdvertiserStats) => number>({
  spendLastDayVsWindow: ({ costs, windowDays }) => relativeChange(costs[0], meanOver(costs, 0, windowDays)),
  spend3DaysVsWindow: ({ costs, windowDays }) => relativeChange(meanOver(costs, 0, 3), meanOver(costs, 0, windowDays)),
  spendWindowVsPrevious: ({ costs, windowDays }) =>
    relativeChange(meanOver(costs, 0, windowDays), meanOver(costs, windowDays, 2 * windowDays)),
  spendersLastDayVsWindow: ({ spenders, windowDays }) => relativeChange(spenders[0], meanOver(spenders, 0, windowDays)),
  spendersRecentChange: ({ spenders }) => relativeChange(spenders[0], spenders[RECENT_DAYS]),
  spenders3DaysVsTwoWindows: ({ spenders, windowDays }) =>
    relativeChange(meanOver(spenders, 0, 3), meanOver(spenders, 0, 2 * windowDays)),
  logSpenders: ({ spenders, windowDays }) => Math.min(3, log1p(meanOver(spenders, 0, windowDays))),
  logJustStopped: ({ justStoppedUnits }) => log1p(justStoppedUnits),
  justStoppedShare: ({ justStoppedUnits, spenders }) => justStoppedUnits / (justStoppedUnits + spenders[0] + 1),
  recentNetPauses: ({ recentActionCounts }) =>
    log1p(recentActionCounts[ACTION_KIND.paused]) - log1p(recentActionCounts[ACTION_KIND.resumed]),
  recentBudgetCutsPerUnit: ({ recentActionCounts, spenders }) =>
    recentActionCounts[ACTION_KIND.budgetLowered] / (1 + meanOver(spenders, 0, RECENT_DAYS)),
  recentActivityVsUsual: ({ recentActionCounts, actionCounts, timelineDays }) =>
    Math.log((0.3 + sum(recentActionCounts) / RECENT_DAYS) / (0.3 + sum(actionCounts) / timelineDays)),
});
export const ADVERTISER_WIDTH = ADVERTISER_FEATURES.length;

/** Habits cover the kinds that come before `paused`. A pause is something that happens to a unit, not a preference. */
const HABIT_KINDS = ACTION_KIND.paused;
/** Habits also cover this many of the commonest types of tag, and of position. */
const HABIT_TYPES = 7;
export const HABITS_WIDTH = HABIT_KINDS + 2 * HABIT_TYPES;

export interface AdvertiserFeatures extends Pick<AdvertiserStats, 'costs' | 'spenders'> {
  /** The value of each of ADVERTISER_FEATURES. */
  values: number[];
  /** Its long-run mix of actions: by kind, then by type of tag, then by type of position. */
  habits: number[];
}

/** Appends the log of each count over the counts' mean. Add-one smoothing shrinks small counts towards 0. */
function appendLogShares(habits: number[], counts: number[], first: number, size: number): void {
  const mean = meanOver(counts, first, first + size);
  for (let index = first; index < first + size; index++) habits.push(Math.log((counts[index] + 1) / (mean + 1)));
}

function collectStats(units: ActionCodes, timeline: Timeline, windowDays: number): AdvertiserStats {
  const { from, asOf } = timeline;
  const seriesDays = Math.max(2 * windowDays, MIN_SERIES_DAYS);
  const stats = {
    windowDays,
    timelineDays: timeline.days.length,
    costs: zeros(seriesDays),
    spenders: zeros(seriesDays),
    justStoppedUnits: 0,
    actionCounts: zeros(ACTION_KIND_COUNT),
    recentActionCounts: zeros(ACTION_KIND_COUNT),
    typeCounts: zeros(2 * TARGET_TYPES),
  };
  for (const [unit, codes] of units) {
    const firstDay = firstReportDay(unit, timeline);
    if (firstDay === NEVER) continue;
    const idleDays = addSpend(unit, timeline, stats.costs, stats.spenders);
    if (idleDays > 0 && idleDays < JUST_STOPPED_DAYS) stats.justStoppedUnits++;

    for (let offset = 0; offset < codes.length && codes[offset + CODE.day] <= asOf; offset += CODE_WIDTH) {
      const day = codes[offset + CODE.day];
      if (day < from) continue;
      if (codes[offset + CODE.type] >= 0) stats.typeCounts[codes[offset + CODE.type]]++;
      // Every unit starts by adding its tags and positions, which says nothing about habits.
      if (day <= firstDay && unit.actions[offset / CODE_WIDTH].verb === 'add') continue;
      stats.actionCounts[codes[offset + CODE.kind]]++;
      if (day > asOf - RECENT_DAYS) stats.recentActionCounts[codes[offset + CODE.kind]]++;
    }
  }
  return stats;
}

export function computeAdvertiserFeatures(
  units: ActionCodes,
  timeline: Timeline,
  windowDays: number,
): AdvertiserFeatures {
  const stats = collectStats(units, timeline, windowDays);
  const habits: number[] = [];
  appendLogShares(habits, stats.actionCounts, 0, HABIT_KINDS);
  appendLogShares(habits, stats.typeCounts, 1, HABIT_TYPES);
  appendLogShares(habits, stats.typeCounts, TARGET_TYPES + 1, HABIT_TYPES);
  const values = ADVERTISER_FEATURES.map((compute) => compute(stats));
  return { costs: stats.costs, spenders: stats.spenders, values, habits };
}
