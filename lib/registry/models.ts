/** Model cards and promotions, and what follows from them. The registry knows nothing of what a model does. */
import { createHash } from 'node:crypto';

/** The slot that a model competes for. Each has one champion, which is the model in use. */
export interface ModelKey {
  level: string;
  task: string;
}

export const formatModelKey = ({ level, task }: ModelKey): string => `${level}/${task}`;

/** What is known of a model apart from its weights. Each feature extends it with details of its own. */
export interface ModelCard extends ModelKey {
  id: string;
  trained_at: string;
  first_day: string;
  last_day: string;
  /** Its result as a challenger. `against` is the id of the champion that it was compared with. */
  gate: { passed: boolean; reason: string; against?: string };
}

/** One change of champion. In a key's list of promotions, the last names the current champion. */
export interface Promotion {
  /** It is empty if a withdrawal left no champion. */
  model: string;
  /** No challenger replaces a pinned champion. */
  pinned: boolean;
  by: 'gate' | 'promote' | 'pin' | 'unpin' | 'rollback' | 'withdrawal';
}

export interface ModelStatus {
  /** A `waiting` model has passed the gate but has never been in use, for example because the champion is pinned. */
  state: 'champion' | 'retired' | 'waiting' | 'refused';
  pinned: boolean;
}

export type ListedModel<Card extends ModelCard = ModelCard> = Card &
  ModelStatus & {
    /** The model that a rollback would put into use. Only a champion that can be rolled back has it. */
    rollback_to?: string;
  };

export function computeStatus({ id, gate }: ModelCard, promotions: Promotion[]): ModelStatus {
  const current = promotions.at(-1);
  if (current?.model === id) return { state: 'champion', pinned: current.pinned };
  if (promotions.some(({ model }) => model === id)) return { state: 'retired', pinned: false };
  return { state: gate.passed ? 'waiting' : 'refused', pinned: false };
}

/** The champions form a stack, which a rollback pops. Rolling back twice therefore goes two champions back. */
export function findRollbackTarget(promotions: Promotion[]): string | undefined {
  const stack: string[] = [];
  for (const { model, by } of promotions) {
    if (by === 'rollback') stack.pop();
    else if (by === 'withdrawal') stack.length = stack.lastIndexOf(model) + 1;
    else if (model !== stack.at(-1)) stack.push(model);
  }
  return stack.at(-2);
}

const HASH_LENGTH = 8;

/** A model's id ends in this hash, so training twice on the same data and settings gives the same id. */
export const hashModel = (model: object): string =>
  createHash('sha256').update(JSON.stringify(model)).digest('hex').slice(0, HASH_LENGTH);
