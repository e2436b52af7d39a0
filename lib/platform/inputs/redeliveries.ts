/** Remembers which HTTP batches and Kafka offsets were stored, so that a redelivery is told from a new version. */
import { createHash } from 'node:crypto';
import { keyBy } from 'es-toolkit';
import { listState, putStates } from '../clickhouse/key-value.ts';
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

/** The last offset that has been stored from a partition, and the highest timestamp, in milliseconds. */
interface Position {
  partition: number;
  offset: number;
  timestamp: number;
}

export interface Positions {
  /** Moves past a message, and returns false if it had been stored before. */
  advance(partition: number, offset: number, timestamp: number): boolean;
  /** Call it once the new messages are stored. */
  save(): Promise<void>;
}

export async function loadPositions(store: Store, topic: string): Promise<Positions> {
  const prefix = `position/${topic}/`;
  const stored = keyBy(await listState<Position>(store, prefix), ({ partition }) => partition);
  // Other replicas own the other partitions, so only those that moved here are saved.
  const moved = new Map<number, Position>();
  return {
    advance(partition, offset, timestamp) {
      const last = moved.get(partition) ?? stored[partition];
      // A recreated topic uses the same offsets again, so a message that is newer than all the stored ones is no repeat.
      if (last && offset <= last.offset && timestamp <= last.timestamp) return false;
      moved.set(partition, { partition, offset, timestamp: Math.max(timestamp, last?.timestamp ?? 0) });
      return true;
    },
    save: () =>
      putStates(
        store,
        Array.from(moved, ([partition, position]) => [prefix + partition, position]),
      ),
  };
}
