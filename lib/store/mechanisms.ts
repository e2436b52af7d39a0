/** Learned mechanisms, which are kept with the churn models, and what is noted about the one in use. */

import type { AuctionVerdict } from '../auction/gate.ts';
import type { LearnedModel } from '../auction/learned.ts';
import type { AuctionSettings } from '../auction/settings.ts';
import { AUCTION, readModel, reignsOf } from './models.ts';
import { putNote, readNote } from './notes.ts';
import type { Store } from './store.ts';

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
  const id = (await reignsOf(store, AUCTION)).at(-1)?.model;
  return id ? { id, model: await readModel<LearnedModel>(store, id) } : undefined;
}

/** A value of which only the newest matters. */
export const auctionNote = <Value>(name: string) => ({
  read: (store: Store): Promise<Value | undefined> => readNote(store, `auction/${name}`),
  put: (store: Store, value: Value): Promise<void> => putNote(store, `auction/${name}`, value),
});
