/** The audit log's SQL. */
import { randomUUID } from 'node:crypto';
import type { Store } from '../platform/clickhouse/store.ts';
import { loadErasureScreen } from '../platform/inputs/erasures.ts';
import { type AuditEntry, redactErasedIds } from './audit.ts';

/** An erased id is never written, not even in the entry about its own erasure. */
export async function appendAuditEntry(store: Store, change: Omit<AuditEntry, 'id' | 'time'>): Promise<void> {
  const screen = await loadErasureScreen(store);
  const details = JSON.stringify(redactErasedIds(change.details, screen.isErasedId));
  await store.insert('audit_log', [{ ...change, details, id: randomUUID(), time: new Date().toISOString() }]);
}

/** Lists entries, newest first. `search` looks in who acted, in what they did and in the details. */
export async function listAuditEntries(
  store: Store,
  { search = '', limit, cursor = [] }: { search?: string; limit: number; cursor?: string[] },
): Promise<AuditEntry[]> {
  const [beforeTime = '', beforeId = ''] = cursor;
  const rows = await store.query<Omit<AuditEntry, 'details'> & { details: string }>(
    `SELECT id, time, actor, action, summary, details, failed FROM audit_log FINAL
     WHERE positionCaseInsensitiveUTF8(concatWithSeparator(' ', actor, action, summary, details), {search:String}) > 0
       AND ({beforeId:String} = '' OR (time, id) < (parseDateTime64BestEffortOrZero({beforeTime:String}, 3, 'UTC'), {beforeId:String}))
     ORDER BY time DESC, id DESC LIMIT {limit:UInt32}`,
    { search, limit, beforeTime, beforeId },
  );
  return rows.map((row) => ({ ...row, details: JSON.parse(row.details) }));
}
