/** Keeps a 30-day log of rejected records, so that people other than the sender can see what went wrong. */
import type { Store } from '../clickhouse/store.ts';

export interface Rejection {
  /** A file's name, "HTTP" or "Kafka". */
  origin: string;
  kind: string;
  rejected: number;
  reasons: string[];
}

const MAX_REASONS = 3;
const MAX_REASON_LENGTH = 300;

export async function recordRejections(store: Store, { reasons, ...rejection }: Rejection): Promise<void> {
  if (rejection.rejected === 0) return;
  const kept = reasons.slice(0, MAX_REASONS).map((reason) => reason.slice(0, MAX_REASON_LENGTH));
  await store.insert('rejections', [{ ...rejection, reasons: kept }]);
}

/** Returns each origin's total with its latest reasons, newest first. */
export function listRejections(store: Store): Promise<(Rejection & { time: string })[]> {
  return store.query(
    `SELECT origin, kind, sum(rejected) AS rejected, argMax(reasons, batch.time) AS reasons, max(batch.time) AS time
     FROM rejections AS batch GROUP BY origin, kind ORDER BY time DESC LIMIT 50`,
  );
}
