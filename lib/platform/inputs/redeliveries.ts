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

/** Where a message stands in its partition, and when its batch was produced, in milliseconds. */
export interface Position {
  offset: number;
  timestamp: number;
}

const NOTHING_STORED: Position = { offset: -1, timestamp: -1 };

/** A recreated topic uses the same offsets again, so a message that is newer than all the stored ones is no repeat. */
export const wasStored = (message: Position, stored: Position): boolean =>
  message.offset <= stored.offset && message.timestamp <= stored.timestamp;

const positionKey = (topic: string, partition: number): string => `position/${topic}/${partition}`;

/** Loads the last offset and the highest timestamp that have been stored from each partition. */
export async function loadPositions(
  store: Store,
  topic: string,
  partitions: number[],
): Promise<Record<number, Position>> {
  const load = async (partition: number) => [
    partition,
    (await readState(store, positionKey(topic, partition))) ?? NOTHING_STORED,
  ];
  return Object.fromEntries(await Promise.all([...new Set(partitions)].map(load)));
}

export async function savePositions(store: Store, topic: string, positions: Map<number, Position>): Promise<void> {
  await Promise.all(
    [...positions].map(([partition, position]) => putState(store, positionKey(topic, partition), position)),
  );
}
