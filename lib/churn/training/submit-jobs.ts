/** Keeps the result of a long training only if none of the data that it read was taken back in the meantime. */
import { UserError } from '../../base/errors.ts';
import { listWithdrawals } from '../../ingest/days/revision-store.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import { retireModels, submitChallenger } from '../../registry/jobs.ts';
import type { ModelCard } from '../../registry/models.ts';
import { deleteModels } from '../../registry/store.ts';
import type { TrainingHistory } from './store.ts';

type Reading = Pick<TrainingHistory, 'through' | 'readAt'>;

/**
 * A withdrawal deletes only what is stored when it is applied. One that comes between the first check and the save would
 * miss this result, so there is a second check, after which `discard` takes it back.
 */
export async function saveUnlessWithdrawn(
  store: Store,
  { through, readAt }: Reading,
  save: () => Promise<unknown>,
  discard: () => Promise<unknown>,
): Promise<void> {
  const isWithdrawn = async (): Promise<boolean> =>
    (await listWithdrawals(store)).some(({ from, at }) => at >= readAt && from <= through);
  if (!(await isWithdrawn())) {
    await save();
    if (!(await isWithdrawn())) return;
    await discard();
  }
  throw new UserError('conflict', 'Data was taken back during the training, so its result was dropped. Try again.');
}

export function submitUnlessWithdrawn(
  store: Store,
  reading: Reading,
  incumbent: Parameters<typeof submitChallenger>[1],
  card: ModelCard,
  model: object,
): Promise<void> {
  async function discard(): Promise<void> {
    await retireModels(store, [card]);
    await deleteModels(store, [card.id]);
  }
  return saveUnlessWithdrawn(store, reading, () => submitChallenger(store, incumbent, card, model), discard);
}
