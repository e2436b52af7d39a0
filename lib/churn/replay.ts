/** Replays a window's actions into what the network reads: each day's sequence, and its end-of-day bids and premiums. */
import type { Day } from '../day.ts';
import { MOST_ACTIONS } from '../nn/ops.ts';
import { changeOf, DROPPED, kindOf, MOVES, PAUSED, RESUMED } from './actions.ts';
import type { BagWriter } from './batch.ts';
import { NEVER, type PastAction, type UnitHistory } from './history.ts';
import { tamed, zeros } from './series.ts';
import { TARGET_TYPES, type Vocabulary } from './vocabulary.ts';
import type { Window } from './windows.ts';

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
interface Settings {
  unit: UnitHistory;
  next: number;
  pausedOn: Day;
  budget: number;
  tag: Map<string, number>;
  position: Map<string, number>;
}

// For each type of tag, then of position: how many are held, and the sum of their tamed bids.
const held = new Int32Array(2 * TARGET_TYPES);
const levels = new Float64Array(held.length);

function count(
  vocabulary: Vocabulary,
  target: 'tag' | 'position',
  type: string,
  value: number | undefined,
  sign: number,
): void {
  if (value === undefined) return;
  const { rows, typical } = vocabulary[target];
  const row = (target === 'tag' ? 0 : TARGET_TYPES) + (rows.get(type) ?? 0);
  levels[row] += sign * tamed(Number.isNaN(value) ? 1 : value / typical);
  held[row] += sign;
}

function apply(settings: Settings, action: PastAction): void {
  const kind = kindOf(action);
  if (action.target === 'tag' || action.target === 'position') {
    const values = action.target === 'tag' ? settings.tag : settings.position;
    if (kind % MOVES === DROPPED) values.delete(action.targetId);
    else values.set(action.targetId, action.newValue);
  } else if (action.target === 'budget') settings.budget = action.newValue || 0;
  else if (kind === PAUSED || kind === RESUMED) settings.pausedOn = kind === PAUSED ? action.day : NEVER;
}

/** Adds a bag of each kind for each of the window's days, oldest first. */
export function replay(window: Window, days: number, vocabulary: Vocabulary, bags: ActionBags): Replayed {
  const { timeline } = window;
  const all = window.units.map(
    (unit): Settings => ({ unit, next: 0, pausedOn: NEVER, budget: 0, tag: new Map(), position: new Map() }),
  );
  const [actions, budgetChanges, paused] = [zeros(days), zeros(days), zeros(days)];
  let [pendingBudgetChange, resumptions] = [0, 0];
  const step = (settings: Settings): PastAction => {
    const action = settings.unit.actions[settings.next++];
    if (action.verb === 'resume' && action.target === 'unit' && action.day >= timeline.from) resumptions++;
    apply(settings, action);
    return action;
  };
  const isDue = ({ unit, next }: Settings, day: Day): boolean =>
    next < unit.actions.length && unit.actions[next].day <= day;
  // A unit that spends well after its pause was resumed, though no action says so.
  const lastSpend = all.length === 1 ? timeline.days[window.idleDays] : 0;
  const pausedShare = (): number =>
    all.reduce((sum, { pausedOn }) => sum + Number(pausedOn !== NEVER && pausedOn + 1 >= lastSpend), 0) / all.length;

  levels.fill(0);
  held.fill(0);
  for (const settings of all) {
    while (isDue(settings, timeline.days[days] ?? timeline.from - 1)) step(settings);
    for (const [type, value] of settings.tag) count(vocabulary, 'tag', type, value, 1);
    for (const [type, value] of settings.position) count(vocabulary, 'position', type, value, 1);
  }

  for (let ago = days - 1; ago >= 0; ago--) {
    for (const settings of all) {
      for (; isDue(settings, timeline.days[ago]); actions[ago]++) {
        const action = settings.unit.actions[settings.next];
        const { target, targetId } = action;
        if (target === 'tag' || target === 'position') {
          count(vocabulary, target, targetId, settings[target].get(targetId), -1);
          step(settings);
          count(vocabulary, target, targetId, settings[target].get(targetId), 1);
          // The row holds the direction, so the value is the size alone.
          const row = (kindOf(action) % MOVES) * TARGET_TYPES + (vocabulary[target].rows.get(targetId) ?? 0);
          bags[target].add(row, 0.5 + Math.abs(changeOf(action)));
        } else if (step(settings).target === 'budget') budgetChanges[ago] += changeOf(action) / all.length;
      }
    }
    for (let row = 0; row < held.length; row++) if (held[row] > 0) bags.bids.add(row, levels[row] / held[row]);
    bags.bids.close();
    bags.tag.close(MOST_ACTIONS);
    bags.position.close(MOST_ACTIONS);
    paused[ago] = pausedShare();
  }

  const budget = all.reduce((sum, settings) => sum + settings.budget, 0);
  const pending = window.pending.length > 0 ? new Set(window.pending) : undefined;
  for (const settings of all) {
    while (pending?.has(settings.unit.actions[settings.next])) {
      const action = step(settings);
      if (action.target === 'budget') pendingBudgetChange += changeOf(action) / all.length;
    }
  }
  return { actions, budgetChanges, paused, budget, pausedNow: pausedShare(), pendingBudgetChange, resumptions };
}
