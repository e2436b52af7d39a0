/** Changes stored rows in place, which erasure and retention both do. */
import { chunkIds, type Params } from '../platform/clickhouse/engine.ts';
import type { Store } from '../platform/clickhouse/store.ts';

/** Erasure and retention find their tables by the columns, so that a new table cannot be forgotten. */
export function listTables(store: Store): Promise<{ table: string; columns: string[] }[]> {
  return store.query(
    `SELECT table, groupArray(name) AS columns FROM system.columns
     WHERE database = currentDatabase() AND NOT endsWith(table, '_local')
       AND table IN (SELECT name FROM system.tables WHERE database = currentDatabase() AND engine NOT LIKE '%View')
     GROUP BY table ORDER BY table`,
  );
}

/**
 * Deletes or updates the rows that meet a condition, and returns their number. A mutation rewrites the parts on disk,
 * where a lightweight DELETE would only hide the rows. It is skipped if no row matches.
 */
export async function mutate(
  store: Store,
  table: string,
  change: string,
  where: string,
  params: Params,
): Promise<number> {
  const [{ rows }] = await store.query<{ rows: number }>(
    `SELECT count() AS rows FROM ${table} WHERE ${where} SETTINGS apply_deleted_mask = 0`,
    params,
  );
  if (rows > 0)
    await store.execute(`ALTER TABLE ${table} ${change} WHERE ${where} SETTINGS mutations_sync = 2`, params);
  return rows;
}

export const deleteRows = (store: Store, table: string, where: string, params: Params): Promise<number> =>
  mutate(store, table, 'DELETE', where, params);

/** Deletes the alerts that meet a condition. What hangs on them goes first, since only the alerts lead to it. */
export async function deleteAlerts(store: Store, where: string, params: Params): Promise<number> {
  // ClickHouse keeps the text of a mutation, and an alert's id may name an advertiser, so the ids go in as hashes.
  const alerts = await store.query<{ hash: string }>(
    `SELECT DISTINCT hex(sipHash64(id)) AS hash FROM alerts WHERE ${where}`,
    params,
  );
  // Once its attempts are gone, the outbox would take an alert for unsent and send it again.
  await mutate(store, 'alerts', 'UPDATE notify = false', `notify AND (${where})`, params);
  const isTheirs = (id: string): string => `hex(sipHash64(${id})) IN {hashes:Array(String)}`;
  for (const hashes of chunkIds(alerts.map(({ hash }) => hash))) {
    await deleteRows(store, 'handlings', isTheirs('alert_id'), { hashes });
    await deleteRows(store, 'alert_notes', isTheirs('alert_id'), { hashes });
    await deleteRows(store, 'alert_endings', isTheirs('alert_id'), { hashes });
    await deleteRows(store, 'outbox_attempts', isTheirs('id'), { hashes });
    // The key of a message that was sent to Slack ends with its alert's id, after the date.
    await deleteRows(
      store,
      'decisions',
      `startsWith(key, 'slack/') AND ${isTheirs("replaceRegexpOne(key, '^slack/[^/]*/', '')")}`,
      { hashes },
    );
  }
  return deleteRows(store, 'alerts', where, params);
}
