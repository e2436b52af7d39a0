/** Stores learned mechanisms in the model registry, and the auction's own state in the key-value table. */
import { putState, readState } from '../../platform/clickhouse/key-value.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import { deleteModels, listCards, loadChampionId, loadModel, loadPromotions } from '../../registry/store.ts';
import type { MechanismModel } from '../mechanism/spec.ts';
import type { AuctionGateResult } from './gate.ts';
import type { AuctionSettings } from './settings.ts';

/** The registry's key for learned mechanisms. */
export const AUCTION = { level: 'request', task: 'auction' } as const;

export type MechanismCard = typeof AUCTION & {
  id: string;
  trained_at: string;
  first_day: string;
  last_day: string;
  logs: number;
  settings: AuctionSettings;
  gate: AuctionGateResult & { against?: string };
};

export async function loadChampionMechanism(store: Store): Promise<{ id: string; model: MechanismModel } | undefined> {
  const id = await loadChampionId(store, AUCTION);
  return id ? { id, model: await loadModel<MechanismModel>(store, id) } : undefined;
}

const MECHANISMS_KEPT = 20;

/** Retraining makes about a hundred mechanisms a day. This keeps the newest ones, and recent champions for a rollback. */
export async function pruneMechanisms(store: Store): Promise<void> {
  const promoted = (await loadPromotions(store, AUCTION)).map(({ model }) => model).reverse();
  const recentChampions = [...new Set(promoted)].slice(0, MECHANISMS_KEPT);
  const older = (await listCards(store)).filter(({ task }) => task === AUCTION.task).slice(MECHANISMS_KEPT);
  const obsolete = older.map(({ id }) => id).filter((id) => !recentChampions.includes(id));
  await deleteModels(store, obsolete);
}

/** A named value, of which only the newest version is kept. */
export const auctionState = <Value>(name: string) => ({
  read: (store: Store): Promise<Value | undefined> => readState(store, `auction/${name}`),
  put: (store: Store, value: Value): Promise<void> => putState(store, `auction/${name}`, value),
});
