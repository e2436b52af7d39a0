/** Promotes models: a challenger when it passes its gate, and any model when an operator says so. */
import { uniqBy } from 'es-toolkit';
import { UserError } from '../base/errors.ts';
import type { Store } from '../platform/clickhouse/store.ts';
import type { Context } from '../platform/process/context.ts';
import {
  computeStatus,
  findRollbackTarget,
  formatModelKey,
  type ListedModel,
  type ModelCard,
  type ModelKey,
  type ModelStatus,
  type Promotion,
} from './models.ts';
import { listCards, loadModel, loadPromotions, saveModel, setChampion } from './store.ts';

/** Lists every model with its status, newest first. */
export async function listModels({ store }: Context): Promise<ListedModel[]> {
  const cards = await listCards(store);
  const promotions = new Map<string, Promotion[]>();
  for (const card of uniqBy(cards, formatModelKey)) {
    promotions.set(formatModelKey(card), await loadPromotions(store, card));
  }
  return cards.map((card) => {
    const own = promotions.get(formatModelKey(card)) ?? [];
    const status = computeStatus(card, own);
    const targetId = status.state === 'champion' ? findRollbackTarget(own) : undefined;
    const isStored = targetId !== undefined && cards.some(({ id }) => id === targetId);
    return { ...card, ...status, ...(isStored && { rollback_to: targetId }) };
  });
}

/** The feature that trained the model may name the type of its card. */
export async function findModel<Card extends ModelCard>(context: Context, id: string): Promise<ListedModel<Card>> {
  const model = (await listModels(context)).find((listed) => listed.id === id);
  if (!model) throw new UserError('not-found', `There is no model "${id}".`, 'adkeep models');
  return model as ListedModel<Card>;
}

/** The current champion, if there is one, and the promotions that led to it. */
interface Incumbent<Model> {
  promotions: Promotion[];
  champion?: { id: string; model: Model };
}

/** Load it before training, so that a challenger can replace only the champion that it was compared with. */
export async function loadIncumbent<Model>(store: Store, key: ModelKey): Promise<Incumbent<Model>> {
  const promotions = await loadPromotions(store, key);
  const id = promotions.at(-1)?.model;
  return { promotions, champion: id ? { id, model: await loadModel<Model>(store, id) } : undefined };
}

/**
 * Saves a challenger, and promotes it if it passed its gate and the champion is not pinned. The promotion is the last
 * write, so a training that is killed leaves the champion in place.
 */
export async function submitChallenger(
  store: Store,
  { promotions }: Incumbent<unknown>,
  card: ModelCard,
  model: object,
): Promise<ModelStatus> {
  const current = promotions.at(-1);
  if (card.id === current?.model) return computeStatus(card, promotions);
  await saveModel(store, card, model);
  const promotion: Promotion = { model: card.id, pinned: false, by: 'gate' };
  const isPromoted = card.gate.passed && !current?.pinned && (await setChampion(store, card, promotions, promotion));
  return computeStatus(card, isPromoted ? [...promotions, promotion] : promotions);
}

/** Takes these models out of use, even if pinned. The last champion that is not among them returns, if there is one. */
export async function retireModels(store: Store, cards: ModelCard[]): Promise<void> {
  const retired = new Set(cards.map(({ id }) => id));
  const usable = new Set((await listCards(store)).map(({ id }) => id).filter((id) => !retired.has(id)));
  for (const key of uniqBy(cards, formatModelKey)) {
    let promotions = await loadPromotions(store, key);
    while (retired.has(promotions.at(-1)?.model ?? '')) {
      const model = promotions.findLast((promotion) => usable.has(promotion.model))?.model ?? '';
      await setChampion(store, key, promotions, { model, pinned: false, by: 'withdrawal' });
      promotions = await loadPromotions(store, key);
    }
  }
}

/** Records an operator's change of champion, for the level and task of the model with this id. */
async function overrideChampion(
  context: Context,
  id: string,
  choose: (promotions: Promotion[]) => Promotion,
): Promise<ListedModel> {
  const key = await findModel(context, id);
  const promotions = await loadPromotions(context.store, key);
  const next = choose(promotions);
  // A feature may delete its old models, so a rollback may name one that is gone.
  await findModel(context, next.model);
  if (await setChampion(context.store, key, promotions, next)) return findModel(context, next.model);
  throw new UserError('conflict', 'The champion has just changed. Look at the models, and try again.', 'adkeep models');
}

function requireChampion(promotions: Promotion[], id: string): void {
  if (promotions.at(-1)?.model !== id) throw new UserError('conflict', `Model ${id} is not the one in use.`);
}

/** Puts a model into use, whatever the gate said of it. */
export const promote = (context: Context, id: string): Promise<ListedModel> =>
  overrideChampion(context, id, () => ({ model: id, pinned: false, by: 'promote' }));

/** Puts a model into use, and lets no challenger replace it. */
export const pin = (context: Context, id: string): Promise<ListedModel> =>
  overrideChampion(context, id, () => ({ model: id, pinned: true, by: 'pin' }));

export const unpin = (context: Context, id: string): Promise<ListedModel> =>
  overrideChampion(context, id, (promotions) => {
    requireChampion(promotions, id);
    return { model: id, pinned: false, by: 'unpin' };
  });

/** Replaces the champion, which must have this id, with the one before it. */
export const rollBack = (context: Context, id: string): Promise<ListedModel> =>
  overrideChampion(context, id, (promotions) => {
    requireChampion(promotions, id);
    const model = findRollbackTarget(promotions);
    if (!model) throw new UserError('conflict', `No model was in use before ${id}.`);
    return { model, pinned: false, by: 'rollback' };
  });
