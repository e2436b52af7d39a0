/** What all of an advertiser's windows on a day share: how its account is doing, and its habits. */
import { BUDGET_LOWERED, firstActionFrom, KINDS, kindOf, PAUSED, RESUMED } from './actions.ts';
import { type AdvertiserHistory, REPORT } from './history.ts';
import { growth, mean, tamed, zeros } from './series.ts';
import { agoOf, knownRows, type Timeline } from './timeline.ts';
import type { Vocabulary } from './vocabulary.ts';

export interface Account {
  /** By `ago`: its spend, and how many of its units spent. */
  costs: number[];
  spenders: number[];
  /** ACCOUNT_WIDTH signs that the whole account is winding down. */
  signs: number[];
  /** Its long-run mix of actions: by kind, then by the commonest types of tag, and of position. */
  habits: number[];
}

export const ACCOUNT_WIDTH = 12;
/** Pauses and resumptions are left out of habits: they are what happens to a unit, and not a taste. */
const HABIT_KINDS = PAUSED;
const HABIT_TYPES = 7;
export const HABITS_WIDTH = HABIT_KINDS + 2 * HABIT_TYPES;
const LATELY = 5;

/** Each count's log share. A few actions say little, so small counts are drawn towards 0. */
function mix(counts: number[]): number[] {
  const even = mean(counts, 0, counts.length);
  return counts.map((count) => Math.log((count + 1) / (even + 1)));
}

export function accountOf(
  { units }: AdvertiserHistory,
  timeline: Timeline,
  days: number,
  vocabulary: Vocabulary,
): Account {
  const [costs, spenders] = [zeros(Math.max(2 * days, 20)), zeros(Math.max(2 * days, 20))];
  const [kinds, lately] = [zeros(KINDS.length), zeros(KINDS.length)];
  const types = { tag: zeros(HABIT_TYPES), position: zeros(HABIT_TYPES) };
  let stopped = 0;
  for (const unit of units) {
    const rows = knownRows(unit, timeline);
    if (rows.length === 0) continue;
    let idleDays = Infinity;
    for (const row of rows) {
      const ago = agoOf(unit, row, timeline);
      if (ago >= costs.length) continue;
      costs[ago] += unit.reports[row + REPORT.cost];
      if (unit.reports[row + REPORT.cost] <= 0 || idleDays === ago) continue;
      spenders[ago]++;
      idleDays = ago;
    }
    if (idleDays > 0 && idleDays < 7) stopped++;

    const opened = unit.reports[rows[0] + REPORT.day];
    for (let index = firstActionFrom(unit, timeline.from); index < unit.actions.length; index++) {
      const action = unit.actions[index];
      if (action.day > timeline.asOf) break;
      if (action.target === 'tag' || action.target === 'position') {
        const row = vocabulary[action.target].rows.get(action.targetId);
        if (row !== undefined && row <= HABIT_TYPES) types[action.target][row - 1]++;
      }
      // Every unit opens by adding things, which says nothing of habits.
      if (action.verb === 'add' && action.day <= opened) continue;
      kinds[kindOf(action)]++;
      if (action.day > timeline.asOf - LATELY) lately[kindOf(action)]++;
    }
  }

  const [cost, spending] = [mean(costs, 0, days), mean(spenders, 0, days)];
  const perDay = (counts: number[], span: number): number =>
    0.3 + (mean(counts, 0, counts.length) * counts.length) / span;
  const signs = [
    growth(costs[0], cost),
    growth(mean(costs, 0, 3), cost),
    growth(cost, mean(costs, days, 2 * days)),
    growth(spenders[0], spending),
    growth(spenders[0], spenders[LATELY]),
    growth(mean(spenders, 0, 3), mean(spenders, 0, 2 * days)),
    Math.min(3, tamed(spending)),
    tamed(stopped),
    stopped / (stopped + spenders[0] + 1),
    tamed(lately[PAUSED]) - tamed(lately[RESUMED]),
    lately[BUDGET_LOWERED] / (1 + mean(spenders, 0, LATELY)),
    Math.log(perDay(lately, LATELY) / perDay(kinds, timeline.days.length)),
  ];
  return {
    costs,
    spenders,
    signs,
    habits: mix(kinds.slice(0, HABIT_KINDS)).concat(mix(types.tag), mix(types.position)),
  };
}
