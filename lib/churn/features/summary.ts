/** The summary: a window's hand-crafted features, which carry the signs of churn that are not about performance. */
import { zeros } from '../../base/numbers.ts';
import type { ChurnSettings } from '../model/settings.ts';
import { lastKnownDay, type Window } from '../windows/windows.ts';
import type { ActionSummary } from './action-sequence.ts';
import { ACTION_KIND, ACTION_KIND_COUNT, classifyAction } from './actions.ts';
import { ADVERTISER_WIDTH, type AdvertiserFeatures } from './advertiser.ts';
import type { WindowFacts } from './facts.ts';
import { countAge, exponentialMean, log1p, meanOver, relativeChange, TINY } from './series.ts';

/** How a unit has spent since its first day with spend on the timeline. The arrays are indexed by days ago. */
interface SpendPattern {
  /** The number of days from that first day on. */
  age: number;
  /** 1 on each day with spend. */
  active: number[];
  /** Each day's spend as a share of epsilon, up to 1. */
  material: number[];
  longestGap: number;
  /** How often it spent again after a gap. */
  comebacks: number;
  /** How many past horizons had so little spend that they would have counted as churn. */
  quietHorizons: number;
}

/** What the summary's features are computed from. */
interface WindowStats {
  window: Window;
  windowDays: number;
  horizon: number;
  epsilon: number;
  /** The spend by days ago, over the whole timeline. */
  costs: number[];
  /** The mean daily spend in the window. */
  pace: number;
  /** The spend on the last day on which the market did not rest. */
  latestCost: number;
  /** Each of the window's days' spend, on the scale of `overEpsilon`. */
  levels: number[];
  /** The largest share of the window's spend that fell on one day, and the Herfindahl index of the days' shares. */
  largestShare: number;
  concentration: number;
  /** The number of days in a row, up to the last, on which it spent or the market rested. */
  streak: number;
  pattern: SpendPattern;
  actions: ActionSummary;
  /** The actions since the last closed day, counted by ACTION_KIND. */
  pendingCounts: number[];
  advertiser: AdvertiserFeatures;
}

/** How far a daily spend, kept up over the horizon, lies above the amount that counts as none. */
const overEpsilon = ({ horizon, epsilon }: WindowStats, daily: number): number => log1p((daily * horizon) / epsilon);
/** The log of a daily spend over the window's mean. The constants here and below keep the log of 0 finite. */
const overPace = ({ pace }: WindowStats, daily: number): number => Math.log(0.05 + Math.max(0, daily) / pace);
const logShare = (share: number): number => Math.log(0.01 + share);

/** The size of a fall on a log scale, which tells a small one from none at all. A rise counts as none. */
const logFall = (now: number, before: number): number => Math.log(0.03 + Math.max(0, -relativeChange(now, before)));

const SWING_DAYS = 7;
/** It is reused across calls, to save an allocation for every window. */
const swings = new Float64Array(SWING_DAYS);

/** The median size of the change from one day to the next, over the week before the last day. */
function medianDailySwing(costs: number[]): number {
  for (let ago = 1; ago <= SWING_DAYS; ago++) {
    swings[ago - 1] = Math.abs(relativeChange(costs[ago] ?? 0, costs[ago + 1] ?? 0));
  }
  return swings.sort()[SWING_DAYS >> 1];
}

/** The unit's own features. A saved model reads as many of them as there were in its day, so new ones go last. */
const UNIT_FEATURES = Object.values<(stats: WindowStats) => number>({
  // How far its spend is above the amount that counts as none.
  levelWindow: (stats) => overEpsilon(stats, stats.pace),
  levelLatest: (stats) => overEpsilon(stats, stats.latestCost),
  level3Days: (stats) => overEpsilon(stats, meanOver(stats.costs, 0, 3)),
  level3Windows: (stats) =>
    overEpsilon(stats, meanOver(stats.costs, 0, Math.min(stats.pattern.age, 3 * stats.windowDays))),
  levelLifetime: (stats) => overEpsilon(stats, meanOver(stats.costs, 0, stats.pattern.age)),
  dailyLevelFast: ({ levels }) => exponentialMean(levels, 0.5),
  dailyLevelSlow: ({ levels }) => exponentialMean(levels, 0.85),
  dailyLevelMean: ({ levels, windowDays }) => meanOver(levels, 0, windowDays),
  closenessToEpsilon: ({ epsilon, window }) => Math.tanh(epsilon / window.cost),
  materialDaysFast: ({ pattern }) => logShare(exponentialMean(pattern.material, 0.7)),
  materialDaysMedium: ({ pattern }) => logShare(exponentialMean(pattern.material, 0.9)),
  materialDaysSlow: ({ pattern }) => logShare(exponentialMean(pattern.material, 0.97)),

  // Where its spend is heading.
  latestVsPace: (stats) => overPace(stats, stats.latestCost),
  dayBeforeVsPace: (stats) => overPace(stats, stats.costs[1] ?? 0),
  last3DaysVsPace: (stats) => overPace(stats, meanOver(stats.costs, 0, 3)),
  halfWindowVsPace: (stats) => overPace(stats, meanOver(stats.costs, 0, Math.floor(stats.windowDays / 2))),
  lastDayVs3Days: ({ costs }) => relativeChange(costs[0], meanOver(costs, 0, 3)),
  weekOverWeek: ({ costs }) => relativeChange(costs[0], costs[7] ?? costs[0]),
  paceVsPreviousWindow: ({ pace, costs, windowDays, pattern: { age } }) =>
    relativeChange(pace, age > windowDays ? meanOver(costs, windowDays, Math.min(age, 2 * windowDays)) : pace),
  paceVsLifetime: ({ pace, costs, pattern }) => relativeChange(pace, meanOver(costs, 0, pattern.age)),

  // How regularly it spends.
  stillSpending: ({ window }) => Number(window.stillSpending),
  idleDays: ({ window }) => log1p(window.idleDays),
  idleDaysVsLongestGap: ({ window, pattern }) => log1p(window.idleDays) - log1p(pattern.longestGap),
  longestGap: ({ pattern }) => log1p(pattern.longestGap),
  streak: ({ streak }) => log1p(streak),
  comebacks: ({ pattern }) => log1p(pattern.comebacks),
  quietHorizonShare: ({ pattern: { quietHorizons, age }, horizon }) =>
    (quietHorizons + 1) / (Math.max(0, age - horizon + 1) + 5),
  largestDayShare: ({ largestShare }) => largestShare,
  concentration: ({ concentration }) => concentration,
  activeShare3Days: ({ pattern }) => meanOver(pattern.active, 0, 3),
  activeShareWindow: ({ pattern, windowDays }) => meanOver(pattern.active, 0, windowDays),
  activeShareFast: ({ pattern }) => logShare(exponentialMean(pattern.active, 0.7)),
  activeShareSlow: ({ pattern }) => logShare(exponentialMean(pattern.active, 0.9)),
  activeShare3Windows: ({ pattern, windowDays }) => logShare(meanOver(pattern.active, 0, 3 * windowDays)),
  activeShareTimeline: ({ pattern, costs }) => logShare(meanOver(pattern.active, 0, costs.length)),
  activeShareLifetime: ({ pattern: { active, age } }) => Math.log((meanOver(active, 0, age) * age + 0.5) / (age + 3)),

  // How new it is, where the timeline goes back far enough to tell, and how large a part of its account.
  newness: ({ pattern: { age }, costs }) => (age < costs.length - 2 ? 1 / Math.sqrt(age) : 0),
  shareOfAdvertiser: ({ pace, advertiser, windowDays }) =>
    Math.min(1, pace / (Math.abs(meanOver(advertiser.costs, 0, windowDays)) + TINY)),

  // What its advertiser did to it.
  pausedNow: ({ actions }) => actions.pausedNow,
  pausedLastDay: ({ actions }) => actions.paused[0],
  actionsPerDay: ({ actions, windowDays }) => log1p(meanOver(actions.counts, 0, windowDays)),
  budgetChangeLastDay: ({ actions }) => actions.budgetChanges[0],
  budgetChange3Days: ({ actions }) => meanOver(actions.budgetChanges, 0, 3) * 3,
  budgetChangeWindow: ({ actions, windowDays }) => meanOver(actions.budgetChanges, 0, windowDays) * windowDays,
  budgetUtilisation: ({ actions: { budget }, costs }) => (budget > 0 ? Math.min(1.5, costs[0] / budget) : 0),
  budgetHeadroom: (stats) =>
    stats.actions.budget > 0 ? overEpsilon(stats, stats.actions.budget) - overEpsilon(stats, stats.pace) : 0,

  // What its advertiser has done since the last closed day.
  pendingDays: ({ window }) => Math.min(3, lastKnownDay(window) - window.asOf),
  pendingActions: ({ window }) => log1p(window.pendingActions.length),
  pendingBudgetChange: ({ actions }) => actions.pendingBudgetChange,
  pendingPausesAndBudgetCuts: ({ pendingCounts }) =>
    log1p(pendingCounts[ACTION_KIND.paused] + pendingCounts[ACTION_KIND.budgetLowered]),
  pendingBidCuts: ({ pendingCounts }) =>
    log1p(
      pendingCounts[ACTION_KIND.tagLowered] +
        pendingCounts[ACTION_KIND.tagDropped] +
        pendingCounts[ACTION_KIND.positionLowered] +
        pendingCounts[ACTION_KIND.positionDropped],
    ),

  // Whether its last day was cut short, as when a campaign is switched off during it. These came with model format 2.
  lastDayFall: ({ costs }) => logFall(costs[0], costs[1] ?? 0),
  lastDayFallBelowRecent: ({ costs }) => logFall(costs[0], Math.min(costs[1] ?? 0, costs[2] ?? 0, costs[3] ?? 0)),
  lastDayFallVsSwing: ({ costs }) =>
    Math.asinh(Math.min(0, relativeChange(costs[0], costs[1] ?? 0)) / (0.02 + medianDailySwing(costs))),
});

/** A summary holds the advertiser's features, then the unit's, and after these built-in ones those of custom inputs. */
export const BUILT_IN_WIDTH = ADVERTISER_WIDTH + UNIT_FEATURES.length;

/** With an epsilon of 0, the features use the window's spend over this number in its place. */
const FALLBACK_EPSILON_DIVISOR = 1000;

function findSpendPattern(costs: number[], epsilon: number, horizon: number): SpendPattern {
  const age = countAge(costs);
  const active = zeros(costs.length);
  const material = zeros(costs.length);
  let gap = 0;
  let longestGap = 0;
  let comebacks = 0;
  let horizonCost = 0;
  let quietHorizons = 0;
  for (let ago = 0; ago < age; ago++) {
    if (costs[ago] > 0) {
      active[ago] = 1;
      material[ago] = Math.min(1, costs[ago] / epsilon);
      // A gap that reaches the last day has not ended, so it is no comeback.
      if (gap > 0 && gap < ago) comebacks++;
    }
    gap = costs[ago] > 0 ? 0 : gap + 1;
    longestGap = Math.max(longestGap, gap);
    horizonCost += costs[ago] - (ago >= horizon ? costs[ago - horizon] : 0);
    if (ago >= horizon - 1 && horizonCost <= epsilon + TINY) quietHorizons++;
  }
  return { age, active, material, longestGap, comebacks, quietHorizons };
}

function collectStats(window: Window, facts: WindowFacts, settings: ChurnSettings): WindowStats {
  const { costs } = facts.performance;
  const { restDays } = window.timeline;
  const epsilon = settings.epsilon || window.cost / FALLBACK_EPSILON_DIVISOR;
  const pattern = findSpendPattern(costs, epsilon, settings.horizon);
  const stats = {
    window,
    windowDays: settings.window,
    horizon: settings.horizon,
    epsilon,
    costs,
    pace: window.cost / settings.window,
    latestCost: costs[restDays.indexOf(false)] ?? 0,
    levels: zeros(Math.min(settings.window, costs.length)),
    largestShare: 0,
    concentration: 0,
    streak: 0,
    pattern,
    actions: facts.actions,
    pendingCounts: zeros(ACTION_KIND_COUNT),
    advertiser: facts.advertiser,
  };
  for (let ago = 0; ago < stats.levels.length; ago++) {
    const share = Math.min(1, Math.abs(costs[ago]) / window.cost);
    stats.levels[ago] = overEpsilon(stats, costs[ago]);
    stats.largestShare = Math.max(stats.largestShare, share);
    stats.concentration += share * share;
  }
  while (stats.streak < pattern.age && (pattern.active[stats.streak] || restDays[stats.streak])) stats.streak++;
  for (const action of window.pendingActions) stats.pendingCounts[classifyAction(action)]++;
  return stats;
}

/** Writes a window's first `width` built-in features into `out`, from `offset` on. */
export function writeSummary(
  out: Float32Array,
  offset: number,
  width: number,
  window: Window,
  facts: WindowFacts,
  settings: ChurnSettings,
): void {
  const stats = collectStats(window, facts, settings);
  out.set(facts.advertiser.values, offset);
  for (let feature = 0; feature < width - ADVERTISER_WIDTH; feature++) {
    out[offset + ADVERTISER_WIDTH + feature] = UNIT_FEATURES[feature](stats);
  }
}
