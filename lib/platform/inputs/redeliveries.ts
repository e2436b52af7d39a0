/** Remembers which HTTP batches and Kafka offsets were stored, so that a redelivery is told from a new version. */
import { createHash } from 'node:crypto';
import { putState, readState } from '../clickhouse/key-value.ts';
import type { Store } from '../clickhouse/store.ts';

/** A batch without an `Idempotency-Key` is a retry if an identical one was stored this recently. */
const RETRY_SECONDS = 600;

/** Runs `save`, tells it whether the batch was stored before, and then records that it has been. */
export async function withReceipt<Result>(
  store: Store,
  batch: unknown,
  idempotencyKey: string | undefined,
  save: (isRedelivery: boolean) => Promise<Result>,
): Promise<Result> {
  const key = createHash('sha256')
    .update(JSON.stringify([idempotencyKey, batch]))
    .digest('base64');
  const since = idempotencyKey ? 0 : Date.now() - 1000 * RETRY_SECONDS;
  const receipts = await store.query(
    'SELECT 1 FROM receipts WHERE key = {key:String} AND toUnixTimestamp64Milli(time) > {since:Int64} LIMIT 1',
    { key, since },
  );
  const result = await save(receipts.length > 0);
  if (receipts.length === 0) await store.insert('receipts', [{ key, time: new Date().toISOString() }]);
  return result;
}

/** The highest offset that has been stored from each partition. */
type StoredOffsets = Record<number, number>;

export async function loadStoredOffsets(store: Store, topic: string, partitions: number[]): Promise<StoredOffsets> {
  const load = async (partition: number) => [partition, (await readState(store, `offset/${topic}/${partition}`)) ?? -1];
  return Object.fromEntries(await Promise.all([...new Set(partitions)].map(load)));
}

export async function saveStoredOffsets(store: Store, topic: string, offsets: Map<number, number>): Promise<void> {
  await Promise.all([...offsets].map(([partition, offset]) => putState(store, `offset/${topic}/${partition}`, offset)));
}
