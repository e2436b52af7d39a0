/** Walks through a window's actions, and writes each day's sequence of actions and the bids that stood at its end. */
import { type Day, NEVER } from '../../base/day.ts';
import { zeros } from '../../base/numbers.ts';
import { MAX_ACTIONS } from '../../nn/ops.ts';
import type { PastAction } from '../windows/history.ts';
import type { Window } from '../windows/windows.ts';
import { ACTION_KIND, CODE, CODE_WIDTH, logChange, MOVE, MOVE_COUNT } from './actions.ts';
import type { AdvertiserCache } from './advertiser-cache.ts';
import type { BagWriter } from './batch.ts';
import { log1p } from './series.ts';
import { TARGET_TYPES, type Vocabulary } from './vocabulary.ts';

type ActionBags = Record<'bids' | 'tags' | 'positions', BagWriter>;

/** What a window's actions did to its budget and its pauses. The arrays are indexed by days ago. */
export interface ActionSummary {
  /** The number of actions on each day. */
  counts: number[];
  /** The log change of the budget on each day. */
  budgetChanges: number[];
  /** The share of the window's units that ended each day paused. */
  paused: number[];
  /** The budget at the end of the last closed day, or 0 if none is known. */
  budget: number;
  /** The share of the units that are paused once the pending actions are applied. */
  pausedNow: number;
  pendingBudgetChange: number;
  /** How often the units came back from a pause over the timeline. */
  resumptions: number;
}

/** A unit that has been resumed this often is paused as a matter of routine. */
const ROUTINE_RESUMPTIONS = 5;
/** Every action has at least this value in its bag, so that one with no change in size is still seen. */
const BASE_ACTION_VALUE = 0.5;

/** Such a pause deserves an alert, even from a model that has never seen one. */
export const isUnusuallyPaused = ({ pausedNow, resumptions }: ActionSummary): boolean =>
  pausedNow === 1 && resumptions < ROUTINE_RESUMPTIONS;

/** A place in one unit's actions, and the state that the actions before it have set. */
interface Cursor {
  actions: PastAction[];
  codes: Int32Array;
  /** The index of the first action that is not yet applied. */
  next: number;
  pausedOn: Day;
  budget: number;
  resumptions: number;
}

// The number of standing bids, and the sum of their logs, for each type of tag and then of position. They are reused
// across calls, to save two allocations for every window.
const bidCounts = new Int32Array(2 * TARGET_TYPES);
const bidSums = new Float64Array(2 * TARGET_TYPES);

/** Counts the bid or premium that an action left standing. With a `sign` of −1, it stops counting it. */
function countBid({ actions, codes }: Cursor, index: number, sign: 1 | -1, { tag, position }: Vocabulary): void {
  if (index < 0 || codes[index * CODE_WIDTH + CODE.kind] % MOVE_COUNT === MOVE.dropped) return;
  const type = codes[index * CODE_WIDTH + CODE.type];
  const { newValue } = actions[index];
  const { typical } = type < TARGET_TYPES ? tag : position;
  bidSums[type] += sign * log1p(Number.isNaN(newValue) ? 1 : newValue / typical);
  bidCounts[type] += sign;
}

const hasActionBy = ({ codes, next }: Cursor, day: Day): boolean =>
  next * CODE_WIDTH < codes.length && codes[next * CODE_WIDTH + CODE.day] <= day;

/** Applies the next action to the cursor's budget and pauses, and returns the log change of the budget. */
function applyNextAction(cursor: Cursor, timelineStart: Day): number {
  const index = cursor.next++;
  if (cursor.codes[index * CODE_WIDTH + CODE.type] >= 0) return 0;
  const action = cursor.actions[index];
  const kind = cursor.codes[index * CODE_WIDTH + CODE.kind];
  if (kind === ACTION_KIND.paused) cursor.pausedOn = action.day;
  if (kind === ACTION_KIND.resumed) {
    cursor.pausedOn = NEVER;
    if (action.verb === 'resume' && action.day >= timelineStart) cursor.resumptions++;
  }
  if (action.target !== 'budget') return 0;
  cursor.budget = action.newValue || 0;
  return logChange(action);
}

/** Applies a unit's actions up to the end of a day, and counts the bids that then stand. */
function startCursor(
  day: Day,
  actions: PastAction[],
  codes: Int32Array,
  timelineStart: Day,
  vocabulary: Vocabulary,
): Cursor {
  const cursor = { actions, codes, next: 0, pausedOn: NEVER, budget: 0, resumptions: 0 };
  while (hasActionBy(cursor, day)) {
    const successor = codes[cursor.next * CODE_WIDTH + CODE.next];
    const isStanding = successor < 0 || codes[successor * CODE_WIDTH + CODE.day] > day;
    if (isStanding && codes[cursor.next * CODE_WIDTH + CODE.type] >= 0) countBid(cursor, cursor.next, 1, vocabulary);
    applyNextAction(cursor, timelineStart);
  }
  return cursor;
}

/** If the next action is on a tag or a position, this replaces the standing bid and adds the action to its bag. */
function recordBidAction(cursor: Cursor, vocabulary: Vocabulary, bags: ActionBags): void {
  const { codes, actions, next } = cursor;
  const offset = next * CODE_WIDTH;
  const type = codes[offset + CODE.type];
  if (type < 0) return;
  countBid(cursor, codes[offset + CODE.previous], -1, vocabulary);
  countBid(cursor, next, 1, vocabulary);
  // Each move has its own rows in the embedding table, so the value carries only the size of the change.
  const row = (codes[offset + CODE.kind] % MOVE_COUNT) * TARGET_TYPES + (type % TARGET_TYPES);
  const bag = type < TARGET_TYPES ? bags.tags : bags.positions;
  bag.add(row, BASE_ACTION_VALUE + Math.abs(logChange(actions[next])));
}

/** A unit that spent more than a day after its pause must have been resumed, even if no action says so. */
function pausedShare(cursors: Cursor[], lastSpendDay: Day): number {
  let paused = 0;
  for (const { pausedOn } of cursors) if (pausedOn !== NEVER && pausedOn + 1 >= lastSpendDay) paused++;
  return paused / cursors.length;
}

/** Adds the mean standing bid on each type, from `first` through `last`. */
function addStandingBids(bag: BagWriter, first: number, last: number): void {
  for (let type = first; type <= last; type++) if (bidCounts[type] > 0) bag.add(type, bidSums[type] / bidCounts[type]);
}

/** Adds one bag to each of the writers for each of the window's days, oldest first. */
export function writeActionSequences(
  window: Window,
  windowDays: number,
  vocabulary: Vocabulary,
  cache: AdvertiserCache,
  bags: ActionBags,
): ActionSummary {
  const { timeline, units, pendingActions } = window;
  const lastSpendDay = units.length === 1 ? timeline.days[window.idleDays] : 0;
  const summary = {
    counts: zeros(windowDays),
    budgetChanges: zeros(windowDays),
    paused: zeros(windowDays),
    budget: 0,
    pausedNow: 0,
    pendingBudgetChange: 0,
    resumptions: 0,
  };

  bidSums.fill(0);
  bidCounts.fill(0);
  const dayBefore = timeline.days.at(windowDays) ?? timeline.from - 1;
  const cursors = units.map((unit) =>
    startCursor(dayBefore, unit.actions, cache.getCodes(unit, vocabulary), timeline.from, vocabulary),
  );

  for (let ago = windowDays - 1; ago >= 0; ago--) {
    const day = timeline.days[ago] ?? dayBefore;
    for (const cursor of cursors) {
      while (hasActionBy(cursor, day)) {
        recordBidAction(cursor, vocabulary, bags);
        summary.budgetChanges[ago] += applyNextAction(cursor, timeline.from) / units.length;
        summary.counts[ago]++;
      }
    }
    addStandingBids(bags.bids, 0, vocabulary.tag.rows.size);
    addStandingBids(bags.bids, TARGET_TYPES, TARGET_TYPES + vocabulary.position.rows.size);
    bags.bids.closeBag();
    bags.tags.closeBag(MAX_ACTIONS);
    bags.positions.closeBag(MAX_ACTIONS);
    summary.paused[ago] = pausedShare(cursors, lastSpendDay);
  }

  const pending = pendingActions.length > 0 ? new Set(pendingActions) : undefined;
  for (const cursor of cursors) {
    summary.budget += cursor.budget;
    while (pending?.has(cursor.actions[cursor.next])) {
      summary.pendingBudgetChange += applyNextAction(cursor, timeline.from) / units.length;
    }
    summary.resumptions += cursor.resumptions;
  }
  summary.pausedNow = pausedShare(cursors, lastSpendDay);
  return summary;
}
