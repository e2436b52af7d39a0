/** Learned mechanisms, which are kept with the churn models, and what is noted about the one in use. */

import { inChunks } from '../../platform/clickhouse/engine.ts';
import { putNote, readNote } from '../../platform/clickhouse/key-value.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import { AUCTION, championOf, modelCards, readModel, reignsOf } from '../../registry/store.ts';
import type { LearnedModel } from '../mechanism/deep-gsp.ts';
import type { AuctionVerdict } from './gate.ts';
import type { AuctionSettings } from './settings.ts';

export type MechanismCard = typeof AUCTION & {
  id: string;
  trained_at: string;
  first_day: string;
  last_day: string;
  logs: number;
  settings: AuctionSettings;
  gate: AuctionVerdict & { against?: string };
};

export async function championMechanism(store: Store): Promise<{ id: string; model: LearnedModel } | undefined> {
  const id = await championOf(store, AUCTION);
  return id ? { id, model: await readModel<LearnedModel>(store, id) } : undefined;
}

const KEPT = 20;

/** Retraining makes a hundred a day. The newest few stay, and the last few champions, to roll back to. */
export async function pruneMechanisms(store: Store): Promise<void> {
  const champions = [...new Set((await reignsOf(store, AUCTION)).map(({ model }) => model).reverse())].slice(0, KEPT);
  const older = (await modelCards(store)).filter(({ task }) => task === AUCTION.task).slice(KEPT);
  for (const ids of inChunks(older.map(({ id }) => id).filter((id) => !champions.includes(id)))) {
    await store.execute('DELETE FROM models WHERE id IN {ids:Array(String)}', { ids });
  }
}

/** A value of which only the newest matters. */
export const auctionNote = <Value>(name: string) => ({
  read: (store: Store): Promise<Value | undefined> => readNote(store, `auction/${name}`),
  put: (store: Store, value: Value): Promise<void> => putNote(store, `auction/${name}`, value),
});
