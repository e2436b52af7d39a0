import { type StoreStatus, storeStatus } from '../store/status.ts';
import { type ListedModel, listModels } from './models.ts';
import type { Ports } from './ports.ts';

export type Status = StoreStatus & { models: ListedModel[] };

/** What is stored, and the models in use. */
export async function status(ports: Ports): Promise<Status> {
  const [stored, models] = await Promise.all([storeStatus(ports.store), listModels(ports)]);
  return { ...stored, models: models.filter(({ state }) => state === 'champion') };
}
