/** Takes back what was made from withdrawn data, so that it is made again. Coupons, holdouts and notes stay. */
import { withdrawAlerts } from '../../alerts/store.ts';
import { formatDay } from '../../base/day.ts';
import { listWithdrawals, type Withdrawal } from '../../ingest/days/revision-store.ts';
import { putState, readState } from '../../platform/clickhouse/key-value.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import type { Context } from '../../platform/process/context.ts';
import { retireModels } from '../../registry/jobs.ts';
import { deleteModels, listCards } from '../../registry/store.ts';
import { requeueDays } from './checkpoint-store.ts';
import { deleteVoidResults, listVoidRuns } from './withdraw-store.ts';

/** The key of the state that holds the time of the last withdrawal that has been applied. */
const APPLIED_THROUGH = 'withdrawn-through';

/** Each step is safe to repeat, and nothing is deleted while a later step still needs it. */
async function applyWithdrawal(store: Store, withdrawal: Withdrawal): Promise<void> {
  const { source, from, since, at } = withdrawal;
  const voidCards = (await listCards(store)).filter(({ task, last_day, trained_at }) => {
    const trainedAt = Date.parse(trained_at);
    return task !== 'auction' && last_day >= formatDay(from) && trainedAt >= since && trainedAt <= at;
  });
  const models = voidCards.map(({ id }) => id);
  await retireModels(store, voidCards);
  await withdrawAlerts(store, { source, from, since: new Date(since).toISOString() });
  await requeueDays(store, await listVoidRuns(store, withdrawal, models));
  await deleteVoidResults(store, withdrawal, models);
  await deleteModels(store, models);
}

/** It runs when the store opens and before each round of scoring, and is cheap when there is nothing to do. */
export async function withdrawResults({ store }: Pick<Context, 'store'>): Promise<void> {
  const withdrawals = await listWithdrawals(store);
  if (withdrawals.length === 0) return;
  const appliedThrough = (await readState<number>(store, APPLIED_THROUGH)) ?? 0;
  const pending = withdrawals.filter(({ at }) => at > appliedThrough);
  for (const withdrawal of pending) await applyWithdrawal(store, withdrawal);
  if (pending.length > 0) await putState(store, APPLIED_THROUGH, pending[pending.length - 1].at);
}
