/** What actions mean to the model: their kind, their size, and what each replaces. */
import { clamp } from '../../base/numbers.ts';
import type { PastAction, UnitHistory } from '../windows/history.ts';
import { TARGET_TYPES, type Vocabulary } from './vocabulary.ts';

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
export const changeOf = ({ oldValue, newValue }: PastAction): number => clamp(Math.log(newValue / oldValue), 2) || 0;

/** The columns of a unit's actions as whole numbers, which all of its windows share. */
export const CODE = {
  day: 0,
  kind: 1,
  /** For a tag, its type's row in the vocabulary; for a position, TARGET_TYPES more; else −1. */
  type: 2,
  /** The indexes of the actions before and after it on the same tag or position, or −1. */
  previous: 3,
  next: 4,
} as const;
export const CODE_WIDTH = 5;

/** Gives a unit's actions as [action, CODE_WIDTH]. */
export type Codes = (unit: UnitHistory) => number[];

const latestOfType = new Int32Array(2 * TARGET_TYPES);

function code({ actions }: UnitHistory, vocabulary: Vocabulary): number[] {
  const codes: number[] = [];
  // Types outside the vocabulary share a row, so their ids must tell them apart.
  let latestOfRare: Map<string, number> | undefined;
  latestOfType.fill(-1);
  for (let index = 0; index < actions.length; index++) {
    const action = actions[index];
    const { target, targetId } = action;
    let [type, previous] = [-1, -1];
    if (target === 'tag' || target === 'position') {
      const row = (target === 'tag' ? vocabulary.tag : vocabulary.position).rows.get(targetId) ?? 0;
      type = row + (target === 'tag' ? 0 : TARGET_TYPES);
      if (row === 0) {
        latestOfRare ??= new Map();
        latestOfType[type] = latestOfRare.get(target + targetId) ?? -1;
        latestOfRare.set(target + targetId, index);
      }
      previous = latestOfType[type];
      latestOfType[type] = index;
      if (previous >= 0) codes[previous * CODE_WIDTH + CODE.next] = index;
    }
    codes.push(action.day, kindOf(action), type, previous, -1);
  }
  return codes;
}

export function codesBy(vocabulary: Vocabulary): Codes {
  const known = new Map<UnitHistory, number[]>();
  return (unit) => known.get(unit) ?? (known.set(unit, code(unit, vocabulary)).get(unit) as number[]);
}
