/** Records that were turned away in the last 30 days. Their sender was told why; this is for everybody else. */
import type { Store } from '../clickhouse/store.ts';

export interface Rejection {
  /** A file's name, "HTTP" or "Kafka". */
  origin: string;
  kind: string;
  rejected: number;
  reasons: string[];
}

const KEPT_REASONS = 3;

export async function noteRejections(store: Store, { reasons, ...rejection }: Rejection): Promise<void> {
  if (rejection.rejected === 0) return;
  const kept = reasons.slice(0, KEPT_REASONS).map((reason) => reason.slice(0, 300));
  await store.insert('rejections', [{ ...rejection, reasons: kept }]);
}

/** Each origin's total with its latest reasons, newest first. */
export function listRejections(store: Store): Promise<(Rejection & { time: string })[]> {
  return store.query(
    `SELECT origin, kind, sum(rejected) AS rejected, argMax(reasons, batch.time) AS reasons, max(batch.time) AS time
     FROM rejections AS batch GROUP BY origin, kind ORDER BY time DESC LIMIT 50`,
  );
}
