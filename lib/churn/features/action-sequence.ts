/** Replays a window's actions into what the network reads: each day's sequence, and its end-of-day bids and premiums. */
import type { Day } from '../../base/day.ts';
import { zeros } from '../../base/numbers.ts';
import { MOST_ACTIONS } from '../../nn/ops.ts';
import { NEVER, type PastAction } from '../windows/history.ts';
import type { Window } from '../windows/windows.ts';
import { CODE, CODE_WIDTH, type Codes, changeOf, DROPPED, MOVES, PAUSED, RESUMED } from './actions.ts';
import type { BagWriter } from './batch.ts';
import { tamed } from './series.ts';
import { TARGET_TYPES, type Vocabulary } from './vocabulary.ts';

export type ActionBags = Record<'bids' | 'tag' | 'position', BagWriter>;

export interface Replayed {
  /** By `ago`: how many actions, the budget's log change, and the share of the units that ended the day paused. */
  actions: number[];
  budgetChanges: number[];
  paused: number[];
  /** At the end of the last closed day, or 0 where none is known. */
  budget: number;
  /** With the pending actions taken in. */
  pausedNow: number;
  pendingBudgetChange: number;
  /** How often it came back from a pause over the timeline. */
  resumptions: number;
}

/** It is paused, and pausing is not its routine. That is news even to a model that has never seen a pause. */
export const isOutOfAction = ({ pausedNow, resumptions }: Replayed): boolean => pausedNow === 1 && resumptions < 5;

/** What a unit's actions, up to the `next` one, have set. */
interface Cursor {
  actions: PastAction[];
  codes: number[];
  next: number;
  pausedOn: Day;
  budget: number;
  resumptions: number;
}

// For each type of tag, then of position: how many are held, and the sum of their tamed bids.
const held = new Int32Array(2 * TARGET_TYPES);
const levels = new Float64Array(held.length);

/** Counts the bid or premium that an action left standing, or with a `sign` of −1 stops counting it. */
function hold({ actions, codes }: Cursor, index: number, sign: number, { tag, position }: Vocabulary): void {
  if (index < 0 || codes[index * CODE_WIDTH + CODE.kind] % MOVES === DROPPED) return;
  const type = codes[index * CODE_WIDTH + CODE.type];
  const { newValue } = actions[index];
  levels[type] += sign * tamed(Number.isNaN(newValue) ? 1 : newValue / (type < TARGET_TYPES ? tag : position).typical);
  held[type] += sign;
}

const isDue = ({ codes, next }: Cursor, day: Day): boolean =>
  next * CODE_WIDTH < codes.length && codes[next * CODE_WIDTH + CODE.day] <= day;

/** Takes the next action, as far as budgets and pauses go. Gives the budget's log change. */
function step(cursor: Cursor, from: Day): number {
  const index = cursor.next++;
  if (cursor.codes[index * CODE_WIDTH + CODE.type] >= 0) return 0;
  const [action, kind] = [cursor.actions[index], cursor.codes[index * CODE_WIDTH + CODE.kind]];
  if (kind === PAUSED || kind === RESUMED) cursor.pausedOn = kind === PAUSED ? action.day : NEVER;
  if (kind === RESUMED && action.verb === 'resume' && action.day >= from) cursor.resumptions++;
  if (action.target !== 'budget') return 0;
  cursor.budget = action.newValue || 0;
  return changeOf(action);
}

/** Takes the actions up to a day, and counts the bids that then stand. */
function cursorOn(day: Day, actions: PastAction[], codes: number[], from: Day, vocabulary: Vocabulary): Cursor {
  const cursor = { actions, codes, next: 0, pausedOn: NEVER, budget: 0, resumptions: 0 };
  while (isDue(cursor, day)) {
    const next = codes[cursor.next * CODE_WIDTH + CODE.next];
    const isStanding = next < 0 || codes[next * CODE_WIDTH + CODE.day] > day;
    if (isStanding && codes[cursor.next * CODE_WIDTH + CODE.type] >= 0) hold(cursor, cursor.next, 1, vocabulary);
    step(cursor, from);
  }
  return cursor;
}

/** A unit that spends well after its pause was resumed, though no action says so. */
function pausedShare(cursors: Cursor[], lastSpend: Day): number {
  let paused = 0;
  for (const { pausedOn } of cursors) if (pausedOn !== NEVER && pausedOn + 1 >= lastSpend) paused++;
  return paused / cursors.length;
}

function addBids(bag: BagWriter, first: number, types: number): void {
  for (let type = first; type <= first + types; type++) if (held[type] > 0) bag.add(type, levels[type] / held[type]);
}

/** Adds a bag of each kind for each of the window's days, oldest first. */
export function replay(
  window: Window,
  days: number,
  vocabulary: Vocabulary,
  codesOf: Codes,
  bags: ActionBags,
): Replayed {
  const { timeline, units, pending } = window;
  const lastSpend = units.length === 1 ? timeline.days[window.idleDays] : 0;
  const replayed = {
    actions: zeros(days),
    budgetChanges: zeros(days),
    paused: zeros(days),
    budget: 0,
    pausedNow: 0,
    pendingBudgetChange: 0,
    resumptions: 0,
  };

  levels.fill(0);
  held.fill(0);
  const eve = timeline.days.at(days) ?? timeline.from - 1;
  const cursors = units.map((unit) => cursorOn(eve, unit.actions, codesOf(unit), timeline.from, vocabulary));

  for (let ago = days - 1; ago >= 0; ago--) {
    const day = timeline.days[ago] ?? eve;
    for (const cursor of cursors) {
      for (const { codes, actions } = cursor; isDue(cursor, day); replayed.actions[ago]++) {
        const at = cursor.next * CODE_WIDTH;
        const type = codes[at + CODE.type];
        if (type >= 0) {
          hold(cursor, codes[at + CODE.previous], -1, vocabulary);
          hold(cursor, cursor.next, 1, vocabulary);
          // The row holds the direction, so the value is the size alone.
          const row = (codes[at + CODE.kind] % MOVES) * TARGET_TYPES + (type % TARGET_TYPES);
          (type < TARGET_TYPES ? bags.tag : bags.position).add(row, 0.5 + Math.abs(changeOf(actions[cursor.next])));
        }
        replayed.budgetChanges[ago] += step(cursor, timeline.from) / units.length;
      }
    }
    addBids(bags.bids, 0, vocabulary.tag.rows.size);
    addBids(bags.bids, TARGET_TYPES, vocabulary.position.rows.size);
    bags.bids.close();
    bags.tag.close(MOST_ACTIONS);
    bags.position.close(MOST_ACTIONS);
    replayed.paused[ago] = pausedShare(cursors, lastSpend);
  }

  const waiting = pending.length > 0 ? new Set(pending) : undefined;
  for (const cursor of cursors) {
    replayed.budget += cursor.budget;
    while (waiting?.has(cursor.actions[cursor.next])) {
      replayed.pendingBudgetChange += step(cursor, timeline.from) / units.length;
    }
    replayed.resumptions += cursor.resumptions;
  }
  replayed.pausedNow = pausedShare(cursors, lastSpend);
  return replayed;
}
