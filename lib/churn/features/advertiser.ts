/** What all of an advertiser's windows on a day share: how its account is doing, and its habits. */
import { sum, zeros } from '../../base/numbers.ts';
import { type AdvertiserHistory, NEVER } from '../windows/history.ts';
import { addSpend, openedOn, type Timeline } from '../windows/timeline.ts';
import { BUDGET_LOWERED, CODE, CODE_WIDTH, type Codes, KINDS, PAUSED, RESUMED } from './actions.ts';
import { growth, meanOver, tamed } from './series.ts';
import { TARGET_TYPES } from './vocabulary.ts';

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

/** Adds some counts' log shares. A few actions say little, so small counts are drawn towards 0. */
function addMix(habits: number[], counts: number[], first: number, size: number): void {
  const even = meanOver(counts, first, first + size);
  for (let at = first; at < first + size; at++) habits.push(Math.log((counts[at] + 1) / (even + 1)));
}

export function accountOf({ units }: AdvertiserHistory, timeline: Timeline, days: number, codesOf: Codes): Account {
  const { from, asOf } = timeline;
  const [costs, spenders] = [zeros(Math.max(2 * days, 20)), zeros(Math.max(2 * days, 20))];
  const [kinds, lately, types] = [zeros(KINDS.length), zeros(KINDS.length), zeros(2 * TARGET_TYPES)];
  let stopped = 0;
  for (const unit of units) {
    const opened = openedOn(unit, timeline);
    if (opened === NEVER) continue;
    const idleDays = addSpend(unit, timeline, costs, spenders);
    if (idleDays > 0 && idleDays < 7) stopped++;

    const codes = codesOf(unit);
    for (let at = 0; at < codes.length && codes[at + CODE.day] <= asOf; at += CODE_WIDTH) {
      const day = codes[at + CODE.day];
      if (day < from) continue;
      if (codes[at + CODE.type] >= 0) types[codes[at + CODE.type]]++;
      // Every unit opens by adding things, which says nothing of habits.
      if (day <= opened && unit.actions[at / CODE_WIDTH].verb === 'add') continue;
      kinds[codes[at + CODE.kind]]++;
      if (day > asOf - LATELY) lately[codes[at + CODE.kind]]++;
    }
  }

  const [cost, spending] = [meanOver(costs, 0, days), meanOver(spenders, 0, days)];
  const signs = [
    growth(costs[0], cost),
    growth(meanOver(costs, 0, 3), cost),
    growth(cost, meanOver(costs, days, 2 * days)),
    growth(spenders[0], spending),
    growth(spenders[0], spenders[LATELY]),
    growth(meanOver(spenders, 0, 3), meanOver(spenders, 0, 2 * days)),
    Math.min(3, tamed(spending)),
    tamed(stopped),
    stopped / (stopped + spenders[0] + 1),
    tamed(lately[PAUSED]) - tamed(lately[RESUMED]),
    lately[BUDGET_LOWERED] / (1 + meanOver(spenders, 0, LATELY)),
    Math.log((0.3 + sum(lately) / LATELY) / (0.3 + sum(kinds) / timeline.days.length)),
  ];
  const habits: number[] = [];
  addMix(habits, kinds, 0, HABIT_KINDS);
  addMix(habits, types, 1, HABIT_TYPES);
  addMix(habits, types, TARGET_TYPES + 1, HABIT_TYPES);
  return { costs, spenders, signs, habits };
}
