/** A window in a few well-made numbers: the signs of leaving that are not about performance. */
import { BUDGET_LOWERED, countKinds, KINDS, kindOf, PAUSED } from './actions.ts';
import { type AdvertiserHistory, REPORT } from './history.ts';
import type { Replayed } from './replay.ts';
import type { ChurnSettings } from './settings.ts';
import { eachKnownRow, type Timeline } from './timeline.ts';
import { lastDayOf, type Window } from './windows.ts';

/** What all of an advertiser's windows on a day share. */
export interface AdvertiserState {
  /** By `ago`, over two windows: its spend, and how many of its units spent. */
  costs: number[];
  spenders: number[];
  /** How many actions of each kind it took over the timeline. */
  kinds: number[];
}

export function advertiserState({ units }: AdvertiserHistory, timeline: Timeline, windowDays: number): AdvertiserState {
  const costs = new Array<number>(2 * windowDays).fill(0);
  const spenders = costs.slice();
  for (const unit of units) {
    let counted = -1;
    eachKnownRow(unit, timeline, costs.length, (row, ago) => {
      costs[ago] += unit.reports[row + REPORT.cost];
      if (unit.reports[row + REPORT.cost] <= 0 || counted === ago) return;
      spenders[ago]++;
      counted = ago;
    });
  }
  return { costs, spenders, kinds: countKinds(units, timeline) };
}

export const HABITS_WIDTH = KINDS.length;

/** The advertiser's long-run mix of actions. A few actions say little, so small counts are drawn towards 0. */
export function habitsOf({ kinds }: AdvertiserState): number[] {
  const total = kinds.reduce((sum, count) => sum + count);
  return kinds.map((count) => Math.log((count + 1) / (total / kinds.length + 1)));
}

const log = (value: number): number => Math.log1p(Math.max(0, value));

/** The mean over the days from `from` ago up to `until` ago, as far as there are any. */
function mean(values: number[], from: number, until: number): number {
  let sum = 0;
  const end = Math.min(until, values.length);
  for (let ago = from; ago < end; ago++) sum += values[ago];
  return end > from ? sum / (end - from) : 0;
}

export const SUMMARY_WIDTH = 40;

export function summaryOf(
  window: Window,
  costs: number[],
  replayed: Replayed,
  advertiser: AdvertiserState,
  settings: ChurnSettings,
): number[] {
  const { window: days, horizon } = settings;
  const epsilon = settings.epsilon || window.cost / 1000;
  const age = costs.findLastIndex((cost) => cost > 0) + 1;
  const lived = costs.slice(0, age);
  const active = lived.map((cost) => (cost > 0 ? 1 : 0));
  const rested = window.timeline.rested.indexOf(false);
  const pace = window.cost / days;
  const overEpsilon = (daily: number): number => log((daily * horizon) / epsilon);
  const overPace = (daily: number): number => Math.log(0.05 + Math.max(0, daily) / pace);
  const growth = (now: number, before: number): number => (now - before) / (Math.abs(now) + Math.abs(before) + 1e-9);

  let [longestGap, gap, quietSpells, spells, spell] = [0, 0, 0, 0, 0];
  for (let ago = 0; ago < age; ago++) {
    gap = active[ago] ? 0 : gap + 1;
    longestGap = Math.max(longestGap, gap);
    spell += lived[ago] - (ago >= horizon ? lived[ago - horizon] : 0);
    if (ago < horizon - 1) continue;
    spells++;
    if (spell <= epsilon + 1e-9) quietSpells++;
  }
  const activeDays = mean(active, 0, age) * age;
  const recent = costs.slice(0, days);
  const pending = KINDS.map(() => 0);
  for (const action of window.pending) pending[kindOf(action)]++;

  return [
    // How far its spend is above the line that counts as none.
    overEpsilon(pace),
    overEpsilon(costs[rested] ?? 0),
    overEpsilon(mean(costs, 0, 3)),
    overEpsilon(mean(lived, 0, 3 * days)),
    overEpsilon(mean(lived, 0, age)),
    overEpsilon(recent.toSorted((a, b) => a - b)[recent.length >> 1]),
    Math.tanh(epsilon / window.cost),
    // Where that spend is heading.
    overPace(costs[rested] ?? 0),
    overPace(mean(costs, 0, 3)),
    overPace(mean(costs, 0, days >> 1)),
    growth(pace, age > days ? mean(lived, days, 2 * days) : pace),
    growth(pace, mean(lived, 0, age)),
    Math.max(...recent) / recent.reduce((sum, cost) => sum + Math.abs(cost), 0),
    // How regularly it spends.
    Number(window.stillSpending),
    log(window.idleDays),
    log(window.idleDays) - log(longestGap),
    mean(active, 0, 3),
    mean(active, 0, days) * Math.min(1, age / days),
    Math.log((mean(active, 0, 3 * days) * Math.min(age, 3 * days) + 0.5) / (Math.min(costs.length, 3 * days) + 1)),
    Math.log((activeDays + 0.5) / (costs.length + 1)),
    Math.log((activeDays + 0.5) / (age + 3)),
    (quietSpells + 1) / (spells + 5),
    log(longestGap),
    // How new it is, where the data goes back far enough to tell.
    age < costs.length - 2 ? 1 / Math.sqrt(age) : 0,
    age / costs.length,
    // The rest of its advertiser's account.
    growth(mean(advertiser.costs, 0, 3), mean(advertiser.costs, 0, days)),
    growth(mean(advertiser.costs, 0, days), mean(advertiser.costs, days, 2 * days)),
    growth(advertiser.spenders[rested] ?? 0, mean(advertiser.spenders, 0, days)),
    growth(mean(advertiser.spenders, 0, 3), mean(advertiser.spenders, 0, 2 * days)),
    Math.min(1, pace / (Math.abs(mean(advertiser.costs, 0, days)) + 1e-9)),
    Math.min(3, log(mean(advertiser.spenders, 0, days))),
    // What was done to it.
    replayed.pausedNow,
    replayed.paused[0],
    log(mean(replayed.actions, 0, days)),
    mean(replayed.budgetChanges, 0, days) * days,
    // What has been done since the last closed day.
    Math.min(3, lastDayOf(window) - window.asOf),
    log(window.pending.length),
    log(pending[BUDGET_LOWERED]),
    log(pending[PAUSED]),
    log(pending[2] + pending[3] + pending[6] + pending[7]),
  ];
}
