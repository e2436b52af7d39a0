/** What actions mean to the model: their kind, their size, and the state that they leave a unit in. */
import type { Day } from '../day.ts';
import { type PastAction, REPORT, type UnitHistory } from './history.ts';
import { firstRowFrom, type Timeline } from './timeline.ts';

// biome-ignore format: a row a target
export const KINDS = [
  'tag added', 'tag raised', 'tag lowered', 'tag dropped',
  'position added', 'position raised', 'position lowered', 'position dropped',
  'budget raised', 'budget lowered',
  'paused', 'resumed',
] as const;
export const MOVES = 4;
export const [BUDGET_RAISED, BUDGET_LOWERED, PAUSED, RESUMED] = [8, 9, 10, 11];

const stops = ({ verb }: PastAction): boolean => verb === 'delete' || verb === 'pause';

/** An index into KINDS. */
export function kindOf(action: PastAction): number {
  const lowered = action.newValue < action.oldValue;
  if (action.target === 'unit') return stops(action) ? PAUSED : RESUMED;
  if (action.target === 'budget') return stops(action) ? PAUSED : lowered ? BUDGET_LOWERED : BUDGET_RAISED;
  const move = stops(action) ? 3 : action.verb !== 'change' ? 0 : lowered ? 2 : 1;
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

/** How many actions of each kind the units took over the timeline. Opening values say nothing of habits. */
export function countKinds(units: UnitHistory[], { from, asOf }: Timeline): number[] {
  const counts = KINDS.map(() => 0);
  for (const unit of units) {
    const opened = unit.reports[firstRowFrom(unit, from) + REPORT.day];
    for (const action of unit.actions) {
      if (action.day > asOf) break;
      if (action.day >= from && (action.verb !== 'add' || action.day > opened)) counts[kindOf(action)]++;
    }
  }
  return counts;
}

/** Whether a unit is paused after this action. A change to the unit or its budget leaves that as it was. */
export function pausedAfter(action: PastAction, paused: boolean): boolean {
  if (action.target === 'tag' || action.target === 'position' || action.verb === 'change') return paused;
  return stops(action);
}
