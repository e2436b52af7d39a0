/** The models: which there are, which is in use, and an operator's say in that. */

import { UserError } from '../base/errors.ts';
import { RULE, type Scorer } from '../churn/scoring/scorer.ts';
import { settingsFor } from '../churn/training/store.ts';
import type { Store } from '../platform/clickhouse/store.ts';
import type { Ports } from '../platform/process/context.ts';
import {
  type AnyKind,
  type Card,
  type ChurnCard,
  championOf,
  changeChampion,
  type Kind,
  keyOf,
  modelCards,
  type Reign,
  readModel,
  reignsOf,
} from './store.ts';

interface Standing {
  /** `waiting` has passed the gate but never been in use, as behind a pinned champion. */
  state: 'champion' | 'retired' | 'waiting' | 'refused';
  pinned: boolean;
}

/** An auction mechanism's card has none of the churn figures. */
export type ListedModel = Card & Standing & Partial<Omit<ChurnCard, keyof Card>>;
export type ListedChurnModel = ChurnCard & Standing;

/** Newest first. */
export async function listModels({ store }: Ports): Promise<ListedModel[]> {
  const cards = await modelCards(store);
  const reigns = new Map<string, Reign[]>();
  for (const card of cards) if (!reigns.has(keyOf(card))) reigns.set(keyOf(card), await reignsOf(store, card));
  return cards.map((card) => {
    const past = reigns.get(keyOf(card)) ?? [];
    const current = past.at(-1);
    if (current?.model === card.id) return { ...card, state: 'champion', pinned: current.pinned };
    if (past.some(({ model }) => model === card.id)) return { ...card, state: 'retired', pinned: false };
    return { ...card, state: card.gate.passed ? 'waiting' : 'refused', pinned: false };
  });
}

export async function findModel<Listed = ListedModel>(ports: Ports, id: string): Promise<Listed> {
  const model = (await listModels(ports)).find((listed) => listed.id === id);
  if (!model) throw new UserError('not-found', `There is no model "${id}". \`adkeep models\` lists them.`);
  return model as Listed;
}

export async function scorerOf(store: Store, id: string): Promise<Scorer> {
  const model = await readModel(store, id);
  return { id, model, settings: model.settings };
}

/** The champion or, for churn while there is none, the rule. It is looked up each time, so services follow a change. */
export async function scorerInUse({ store }: Ports, asked: Partial<Kind> = {}): Promise<Scorer> {
  const kind = asked.level && asked.task ? (asked as Kind) : await settingsFor(store, asked);
  const id = await championOf(store, kind);
  if (id) return scorerOf(store, id);
  if (kind.task === 'churn') return { id: RULE, settings: await settingsFor(store, kind) };
  const command = `adkeep train --level ${kind.level} --task ${kind.task}`;
  throw new UserError('not-found', `There is no ${kind.task} model at the ${kind.level} level yet. Run: ${command}`);
}

async function decree(ports: Ports, kind: AnyKind, next: (past: Reign[]) => Reign): Promise<ListedModel> {
  const past = await reignsOf(ports.store, kind);
  const reign = next(past);
  // Old mechanisms are pruned, so a rollback may name one that is gone.
  await findModel(ports, reign.model);
  if (await changeChampion(ports.store, kind, past, reign)) return findModel(ports, reign.model);
  throw new UserError('conflict', 'The champion has just changed. Look at `adkeep models`, and try again.');
}

/** Puts a model into use whatever the gate said of it. */
export async function promote(ports: Ports, id: string): Promise<ListedModel> {
  return decree(ports, await findModel(ports, id), () => ({ model: id, pinned: false, by: 'promote' }));
}

/** Puts a model into use, and keeps it there. */
export async function pin(ports: Ports, id: string): Promise<ListedModel> {
  return decree(ports, await findModel(ports, id), () => ({ model: id, pinned: true, by: 'pin' }));
}

export async function unpin(ports: Ports, id: string): Promise<ListedModel> {
  return decree(ports, await findModel(ports, id), (past) => {
    requireChampion(past, id);
    return { model: id, pinned: false, by: 'unpin' };
  });
}

/** Takes the champion out of use, for the one before it. Doing so again goes further back. */
export async function rollBack(ports: Ports, id: string): Promise<ListedModel> {
  return decree(ports, await findModel(ports, id), (past) => {
    requireChampion(past, id);
    const line: string[] = [];
    for (const { model, by } of past) {
      if (by === 'rollback') line.pop();
      else if (model !== line.at(-1)) line.push(model);
    }
    if (line.length < 2) throw new UserError('conflict', `No model was in use before ${id}.`);
    return { model: line[line.length - 2], pinned: false, by: 'rollback' };
  });
}

function requireChampion(past: Reign[], id: string): void {
  if (past.at(-1)?.model !== id) throw new UserError('conflict', `Model ${id} is not the one in use.`);
}
