/** Stores models with their cards, and the promotions that say which of them are champions. */
import { decideOnce, listDecisions } from '../platform/clickhouse/decisions.ts';
import { chunkIds } from '../platform/clickhouse/engine.ts';
import type { Store } from '../platform/clickhouse/store.ts';
import { formatModelKey, type ModelCard, type ModelKey, type Promotion } from './models.ts';

export const saveModel = (store: Store, card: ModelCard, model: object): Promise<void> =>
  store.insert('models', [{ id: card.id, card: JSON.stringify(card), model: JSON.stringify(model) }]);

export async function deleteModels(store: Store, modelIds: string[]): Promise<void> {
  for (const ids of chunkIds(modelIds)) {
    await store.execute('DELETE FROM models WHERE id IN {ids:Array(String)}', { ids });
  }
}

/** Lists every model's card, newest first. */
export async function listCards(store: Store): Promise<ModelCard[]> {
  const rows = await store.query<{ card: string }>('SELECT card FROM models FINAL ORDER BY time DESC, id');
  return rows.map(({ card }) => JSON.parse(card));
}

const MAX_CACHED_MODELS = 12;

/** An id holds a hash of the model's weights, so a cached model never goes stale. */
const cachedModels = new Map<string, unknown>();

export async function loadModel<Model>(store: Store, id: string): Promise<Model> {
  const cached = cachedModels.get(id);
  if (cached) return cached as Model;
  const [row] = await store.query<{ model: string }>('SELECT model FROM models WHERE id = {id:String} LIMIT 1', { id });
  const model: Model = JSON.parse(row.model);
  if (cachedModels.size >= MAX_CACHED_MODELS) cachedModels.clear();
  cachedModels.set(id, model);
  return model;
}

/** A promotion is a decision under the key `champion/LEVEL/TASK/NUMBER`. The number is padded so that the keys sort. */
const PROMOTIONS = 'champion/';
const NUMBER_WIDTH = 8;
const promotionPrefix = (key: ModelKey): string => `${PROMOTIONS}${formatModelKey(key)}/`;

/** Loads a key's promotions, oldest first. */
export async function loadPromotions(store: Store, key: ModelKey): Promise<Promotion[]> {
  return (await listDecisions<Promotion>(store, promotionPrefix(key))).map(({ value }) => value);
}

/** Finds the champion without reading the promotions before it. */
export async function loadChampionId(store: Store, key: ModelKey): Promise<string | undefined> {
  const [last] = await store.query<{ value: string }>(
    'SELECT value FROM decisions WHERE startsWith(key, {prefix:String}) ORDER BY key DESC, time LIMIT 1',
    { prefix: promotionPrefix(key) },
  );
  return (last && (JSON.parse(last.value) as Promotion).model) || undefined;
}

/** Finds every key's champion in one query. */
export async function listChampions(store: Store): Promise<Array<ModelKey & { id: string }>> {
  const champions = new Map<string, ModelKey & { id: string }>();
  for (const { key, value } of await listDecisions<Promotion>(store, PROMOTIONS)) {
    const [, level, task] = key.split('/');
    champions.set(formatModelKey({ level, task }), { level, task, id: value.model });
  }
  return [...champions.values()].filter(({ id }) => id);
}

/**
 * Appends a promotion by compare-and-set. It resolves to false if another run has appended a different one since
 * `previous` was loaded.
 */
export async function setChampion(
  store: Store,
  key: ModelKey,
  previous: Promotion[],
  next: Promotion,
): Promise<boolean> {
  const number = String(previous.length).padStart(NUMBER_WIDTH, '0');
  const winner = await decideOnce(store, promotionPrefix(key) + number, next);
  return winner.model === next.model && winner.pinned === next.pinned;
}
