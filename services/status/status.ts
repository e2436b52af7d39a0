/** Gathers the status of the whole product, which spans several features. */
import { countAuctions } from '../../lib/auction/logs/store.ts';
import { loadNotice, loadStoreStatus, type StoreStatus } from '../../lib/ingest/status/store.ts';
import type { Context } from '../../lib/platform/process/context.ts';
import { listModels } from '../../lib/registry/jobs.ts';
import type { ListedModel } from '../../lib/registry/models.ts';

export type Status = StoreStatus & {
  auctions: { rows: number };
  models: ListedModel[];
  /** The demo says here that some pages are still being filled. */
  notice: string | null;
};

export async function loadStatus(context: Context): Promise<Status> {
  const [stored, auctions, models, notice] = await Promise.all([
    loadStoreStatus(context.store),
    countAuctions(context.store),
    listModels(context),
    loadNotice(context.store),
  ]);
  return { ...stored, auctions, models: models.filter(({ state }) => state === 'champion'), notice };
}
