/** A window in a few well-made numbers: the signs of leaving that are not about performance. */

import { zeros } from '../../base/numbers.ts';
import type { ChurnSettings } from '../model/settings.ts';
import { lastDayOf, type Window } from '../windows/windows.ts';
import type { Replayed } from './action-sequence.ts';
import { BUDGET_LOWERED, DROPPED, KINDS, kindOf, LOWERED, MOVES, PAUSED } from './actions.ts';
import { ACCOUNT_WIDTH, type Account } from './advertiser.ts';
import { fadingMean, growth, meanOver, tamed } from './series.ts';

/** The account's signs come first. */
export const SUMMARY_WIDTH = ACCOUNT_WIDTH + 51;

/** How a unit has spent since it began: its gaps, and the horizons in which it would have counted as gone. */
function recordOf(costs: number[], age: number, epsilon: number, horizon: number) {
  const [active, material] = [zeros(costs.length), zeros(costs.length)];
  let [gap, longestGap, comebacks, spell, quietSpells] = [0, 0, 0, 0, 0];
  for (let ago = 0; ago < age; ago++) {
    if (costs[ago] > 0) {
      active[ago] = 1;
      material[ago] = Math.min(1, costs[ago] / epsilon);
      if (gap > 0 && gap < ago) comebacks++;
    }
    gap = costs[ago] > 0 ? 0 : gap + 1;
    longestGap = Math.max(longestGap, gap);
    spell += costs[ago] - (ago >= horizon ? costs[ago - horizon] : 0);
    if (ago >= horizon - 1 && spell <= epsilon + 1e-9) quietSpells++;
  }
  return {
    active,
    material,
    longestGap,
    comebacks,
    quietShare: (quietSpells + 1) / (Math.max(0, age - horizon + 1) + 5),
  };
}

const logShare = (share: number): number => Math.log(0.01 + share);

/** Without the account's signs. */
export function summaryOf(
  window: Window,
  costs: number[],
  replayed: Replayed,
  account: Account,
  settings: ChurnSettings,
): number[] {
  const { window: days, horizon } = settings;
  const { rested } = window.timeline;
  const epsilon = settings.epsilon || window.cost / 1000;
  const pace = window.cost / days;
  const overEpsilon = (daily: number): number => tamed((daily * horizon) / epsilon);
  const overPace = (daily: number): number => Math.log(0.05 + Math.max(0, daily) / pace);

  let age = costs.length;
  while (age > 0 && !(costs[age - 1] > 0)) age--;
  const { active, material, longestGap, comebacks, quietShare } = recordOf(costs, age, epsilon, horizon);
  const latest = costs[rested.indexOf(false)] ?? 0;
  const levels = zeros(Math.min(days, costs.length));
  let [largestShare, concentration] = [0, 0];
  for (let ago = 0; ago < levels.length; ago++) {
    const share = Math.min(1, Math.abs(costs[ago]) / window.cost);
    levels[ago] = overEpsilon(costs[ago]);
    largestShare = Math.max(largestShare, share);
    concentration += share * share;
  }
  let run = 0;
  while (run < age && (active[run] || rested[run])) run++;
  const pending = zeros(KINDS.length);
  for (const action of window.pending) pending[kindOf(action)]++;

  return [
    // How far its spend is above the line that counts as none.
    overEpsilon(pace),
    overEpsilon(latest),
    overEpsilon(meanOver(costs, 0, 3)),
    overEpsilon(meanOver(costs, 0, Math.min(age, 3 * days))),
    overEpsilon(meanOver(costs, 0, age)),
    fadingMean(levels, 0.5),
    fadingMean(levels, 0.85),
    meanOver(levels, 0, days),
    Math.tanh(epsilon / window.cost),
    logShare(fadingMean(material, 0.7)),
    logShare(fadingMean(material, 0.9)),
    logShare(fadingMean(material, 0.97)),
    // Where that spend is heading.
    overPace(latest),
    overPace(costs[1] ?? 0),
    overPace(meanOver(costs, 0, 3)),
    overPace(meanOver(costs, 0, days >> 1)),
    growth(costs[0], meanOver(costs, 0, 3)),
    growth(costs[0], costs[7] ?? costs[0]),
    growth(pace, age > days ? meanOver(costs, days, Math.min(age, 2 * days)) : pace),
    growth(pace, meanOver(costs, 0, age)),
    // How regularly it spends.
    Number(window.stillSpending),
    tamed(window.idleDays),
    tamed(window.idleDays) - tamed(longestGap),
    tamed(longestGap),
    tamed(run),
    tamed(comebacks),
    quietShare,
    largestShare,
    concentration,
    meanOver(active, 0, 3),
    meanOver(active, 0, days),
    logShare(fadingMean(active, 0.7)),
    logShare(fadingMean(active, 0.9)),
    logShare(meanOver(active, 0, 3 * days)),
    logShare(meanOver(active, 0, costs.length)),
    Math.log((meanOver(active, 0, age) * age + 0.5) / (age + 3)),
    // How new it is, where the data goes back far enough to tell, and how much of its account it is.
    age < costs.length - 2 ? 1 / Math.sqrt(age) : 0,
    Math.min(1, pace / (Math.abs(meanOver(account.costs, 0, days)) + 1e-9)),
    // What was done to it.
    replayed.pausedNow,
    replayed.paused[0],
    tamed(meanOver(replayed.actions, 0, days)),
    replayed.budgetChanges[0],
    meanOver(replayed.budgetChanges, 0, 3) * 3,
    meanOver(replayed.budgetChanges, 0, days) * days,
    replayed.budget > 0 ? Math.min(1.5, costs[0] / replayed.budget) : 0,
    replayed.budget > 0 ? overEpsilon(replayed.budget) - overEpsilon(pace) : 0,
    // What has been done since the last closed day.
    Math.min(3, lastDayOf(window) - window.asOf),
    tamed(window.pending.length),
    replayed.pendingBudgetChange,
    tamed(pending[PAUSED] + pending[BUDGET_LOWERED]),
    tamed(pending[LOWERED] + pending[DROPPED] + pending[MOVES + LOWERED] + pending[MOVES + DROPPED]),
  ];
}
