/** What actions mean to the model: their kind and their size. */
import type { Day } from '../day.ts';
import type { PastAction, UnitHistory } from './history.ts';

// biome-ignore format: a row a target
export const KINDS = [
  'tag added', 'tag raised', 'tag lowered', 'tag dropped',
  'position added', 'position raised', 'position lowered', 'position dropped',
  'budget raised', 'budget lowered',
  'paused', 'resumed', 'other',
] as const;
export const MOVES = 4;
export const [RAISED, LOWERED, DROPPED] = [1, 2, 3];
export const [BUDGET_RAISED, BUDGET_LOWERED, PAUSED, RESUMED, OTHER] = [8, 9, 10, 11, 12];

const stops = ({ verb }: PastAction): boolean => verb === 'delete' || verb === 'pause';

/** An index into KINDS. For a tag or a position, it is 0 or MOVES, plus the move. */
export function kindOf(action: PastAction): number {
  const lowered = action.newValue < action.oldValue;
  if (action.target === 'unit') return stops(action) ? PAUSED : action.verb === 'change' ? OTHER : RESUMED;
  if (action.target === 'budget') return stops(action) || lowered ? BUDGET_LOWERED : BUDGET_RAISED;
  const move = stops(action) ? DROPPED : action.verb !== 'change' ? 0 : lowered ? LOWERED : RAISED;
  return (action.target === 'tag' ? 0 : MOVES) + move;
}

/** The value after an action over the value before it, as a bounded log. It is 0 where either is absent. */
export function changeOf({ oldValue, newValue }: PastAction): number {
  return Math.max(-2, Math.min(2, Math.log(newValue / oldValue))) || 0;
}

/** The index of the unit's first action that is on or after the day. */
export function firstActionFrom({ actions }: UnitHistory, day: Day): number {
  let index = actions.length;
  while (index > 0 && actions[index - 1].day >= day) index--;
  return index;
}
