/** Replays a window's actions into what the network reads: each day's sequence, and its end-of-day bids and premiums. */
import { MOST_ACTIONS } from '../nn/ops.ts';
import { BUDGET_LOWERED, BUDGET_RAISED, changeOf, firstActionFrom, kindOf, MOVES, pausedAfter } from './actions.ts';
import type { BagWriter } from './batch.ts';
import type { PastAction } from './history.ts';
import type { Window } from './windows.ts';

/** How many types of tag, and of position, have embeddings. All other types share row 0. */
export const TARGET_TYPES = 32;

export interface TargetVocabulary {
  /** From a type to its row, 1 and up. */
  rows: Map<string, number>;
  /** The median bid or premium. */
  typical: number;
}

export interface ActionBags {
  bids: BagWriter;
  tags: BagWriter;
  positions: BagWriter;
}

/** By `ago`. */
export interface Replayed {
  actions: number[];
  budgetChanges: number[];
  /** The share of the units that were paused at the day's end. */
  paused: number[];
  /** With the pending actions taken in. */
  pausedNow: number;
}

const GROUPS = ['tag', 'position'] as const;
const levels = new Float64Array(GROUPS.length * TARGET_TYPES);
const held = new Int32Array(levels.length);

/** Adds a bag for each of the window's days, oldest first. */
export function replay(
  window: Window,
  days: number,
  targets: Record<'tag' | 'position', TargetVocabulary>,
  bags: ActionBags,
): Replayed {
  const { units, timeline } = window;
  const replayed: Replayed = { actions: [], budgetChanges: [], paused: [], pausedNow: 0 };
  const states = units.map((unit) => ({
    unit,
    next: 0,
    paused: false,
    tag: new Map<string, number>(),
    position: new Map<string, number>(),
  }));
  const pausedShare = (): number => states.filter((state) => state.paused).length / states.length;
  levels.fill(0);
  held.fill(0);

  function hold(group: number, type: string, value: number | undefined, sign: number): void {
    if (value === undefined) return;
    const { rows, typical } = targets[GROUPS[group]];
    const row = group * TARGET_TYPES + (rows.get(type) ?? 0);
    levels[row] += sign * Math.log1p(Math.abs(value) / typical);
    held[row] += sign;
  }

  function apply(state: (typeof states)[number], action: PastAction, inWindow: boolean): void {
    state.paused = pausedAfter(action, state.paused);
    if (action.target !== 'tag' && action.target !== 'position') return;
    const [values, group] = [state[action.target], action.target === 'tag' ? 0 : 1];
    if (inWindow) hold(group, action.targetId, values.get(action.targetId), -1);
    if (action.verb === 'delete' || action.verb === 'pause') values.delete(action.targetId);
    else values.set(action.targetId, Number.isNaN(action.newValue) ? targets[action.target].typical : action.newValue);
    if (inWindow) hold(group, action.targetId, values.get(action.targetId), 1);
  }

  for (const state of states) {
    const start = firstActionFrom(state.unit, (timeline.days[days] ?? timeline.from - 1) + 1);
    while (state.next < start) apply(state, state.unit.actions[state.next++], false);
    for (const [type, value] of state.tag) hold(0, type, value, 1);
    for (const [type, value] of state.position) hold(1, type, value, 1);
  }

  for (let ago = days - 1; ago >= 0; ago--) {
    let [count, budgetChange] = [0, 0];
    for (const state of states) {
      const { actions } = state.unit;
      for (; state.next < actions.length && actions[state.next].day <= timeline.days[ago]; count++) {
        const action = actions[state.next++];
        const kind = kindOf(action);
        apply(state, action, true);
        if (kind === BUDGET_RAISED || kind === BUDGET_LOWERED) budgetChange += changeOf(action) / states.length;
        if (action.target !== 'tag' && action.target !== 'position') continue;
        const row = (kind % MOVES) * TARGET_TYPES + (targets[action.target].rows.get(action.targetId) ?? 0);
        // The row holds the direction, so the value is the size alone.
        (action.target === 'tag' ? bags.tags : bags.positions).add(row, 0.5 + Math.abs(changeOf(action)));
      }
    }
    for (let row = 0; row < held.length; row++) if (held[row] > 0) bags.bids.add(row, levels[row] / held[row]);
    bags.bids.close();
    bags.tags.close(MOST_ACTIONS);
    bags.positions.close(MOST_ACTIONS);
    [replayed.actions[ago], replayed.budgetChanges[ago], replayed.paused[ago]] = [count, budgetChange, pausedShare()];
  }

  for (const state of states) {
    const { actions } = state.unit;
    while (window.pending.includes(actions[state.next]))
      state.paused = pausedAfter(actions[state.next++], state.paused);
  }
  replayed.pausedNow = pausedShare();
  return replayed;
}
