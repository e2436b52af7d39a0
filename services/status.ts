import { type StoreStatus, storeStatus } from '../lib/ingest/status/store.ts';
import type { Ports } from '../lib/platform/process/context.ts';
import { type ListedModel, listModels } from '../lib/registry/jobs.ts';

export type Status = StoreStatus & { models: ListedModel[] };

/** What is stored, and the models in use. */
export async function status(ports: Ports): Promise<Status> {
  const [stored, models] = await Promise.all([storeStatus(ports.store), listModels(ports)]);
  return { ...stored, models: models.filter(({ state }) => state === 'champion') };
}
