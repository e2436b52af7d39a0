/** Classifies an advertiser's actions, and encodes each unit's actions as integers for the features to read. */
import { clampMagnitude } from '../../base/numbers.ts';
import type { PastAction, UnitHistory } from '../windows/history.ts';
import { TARGET_TYPES, type Vocabulary } from './vocabulary.ts';

/** What an action can do to a tag's bid or to a position's premium. */
export const MOVE = { added: 0, raised: 1, lowered: 2, dropped: 3 } as const;
export const MOVE_COUNT = 4;

/** The kinds of action. Tags and positions come first, so that their kind modulo MOVE_COUNT is their move. */
export const ACTION_KIND = {
  tagAdded: 0,
  tagRaised: 1,
  tagLowered: 2,
  tagDropped: 3,
  positionAdded: 4,
  positionRaised: 5,
  positionLowered: 6,
  positionDropped: 7,
  budgetRaised: 8,
  budgetLowered: 9,
  paused: 10,
  resumed: 11,
  other: 12,
} as const;
export const ACTION_KIND_COUNT = Object.keys(ACTION_KIND).length;

/** Returns one of ACTION_KIND. */
export function classifyAction({ target, verb, oldValue, newValue }: PastAction): number {
  const stops = verb === 'delete' || verb === 'pause';
  const lowers = newValue < oldValue;
  if (target === 'custom') return ACTION_KIND.other;
  if (target === 'unit') {
    if (stops) return ACTION_KIND.paused;
    return verb === 'change' ? ACTION_KIND.other : ACTION_KIND.resumed;
  }
  if (target === 'budget') return stops || lowers ? ACTION_KIND.budgetLowered : ACTION_KIND.budgetRaised;

  const firstKind = target === 'tag' ? ACTION_KIND.tagAdded : ACTION_KIND.positionAdded;
  if (stops) return firstKind + MOVE.dropped;
  if (verb !== 'change') return firstKind + MOVE.added;
  return firstKind + (lowers ? MOVE.lowered : MOVE.raised);
}

export const isPause = (action: PastAction): boolean => classifyAction(action) === ACTION_KIND.paused;

const MAX_LOG_CHANGE = 2;

/** The log of an action's new value over its old one, clamped. It is 0 when either value is absent. */
export const logChange = ({ oldValue, newValue }: PastAction): number =>
  clampMagnitude(Math.log(newValue / oldValue), MAX_LOG_CHANGE) || 0;

/** The columns of an encoded action. */
export const CODE = {
  day: 0,
  kind: 1,
  /** A tag's row in the vocabulary, or a position's row plus TARGET_TYPES. It is −1 for any other target. */
  type: 2,
  /** The indexes of the previous and the next action on the same tag or position, or −1. */
  previous: 3,
  next: 4,
} as const;
export const CODE_WIDTH = 5;

/** Each of an advertiser's units, with its encoded actions. */
export type ActionCodes = Map<UnitHistory, Int32Array>;

/** The index of the latest action on each type. It is reused across calls, to save an allocation for every unit. */
const latestByType = new Int32Array(2 * TARGET_TYPES);

/** Writes the actions into `codes`, which is a matrix of [action, CODE_WIDTH], and returns it. */
export function encodeActions(actions: PastAction[], vocabulary: Vocabulary, codes: Int32Array): Int32Array {
  // Types outside the vocabulary share row 0, so only their ids can tell them apart.
  let latestByRareId: Map<string, number> | undefined;
  latestByType.fill(-1);
  for (let index = 0; index < actions.length; index++) {
    const action = actions[index];
    const { target, targetId } = action;
    let type = -1;
    let previous = -1;
    if (target === 'tag' || target === 'position') {
      const row = (target === 'tag' ? vocabulary.tag : vocabulary.position).rows.get(targetId) ?? 0;
      type = row + (target === 'tag' ? 0 : TARGET_TYPES);
      if (row === 0) {
        latestByRareId ??= new Map();
        latestByType[type] = latestByRareId.get(target + targetId) ?? -1;
        latestByRareId.set(target + targetId, index);
      }
      previous = latestByType[type];
      latestByType[type] = index;
      if (previous >= 0) codes[previous * CODE_WIDTH + CODE.next] = index;
    }
    const offset = index * CODE_WIDTH;
    codes[offset + CODE.day] = action.day;
    codes[offset + CODE.kind] = classifyAction(action);
    codes[offset + CODE.type] = type;
    codes[offset + CODE.previous] = previous;
    codes[offset + CODE.next] = -1;
  }
  return codes;
}
