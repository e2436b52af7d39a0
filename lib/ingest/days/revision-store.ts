/** Tells the features downstream when their results are out of date, and when they rest on data that was taken back. */
import type { Day } from '../../base/day.ts';
import type { Store } from '../../platform/clickhouse/store.ts';

/** The key of the state that holds the time zone in which the stored actions' days are counted. */
export const TIME_ZONE_KEY = 'time-zone';

/**
 * Loads a value that changes whenever anything does that a score of the source's last closed day reads. It is undefined
 * while a file is being published or undone, because a score could then see half of it.
 */
export async function loadRevision(store: Store, source: string): Promise<string | undefined> {
  const [{ revision, unfinished }] = await store.query<{ revision: string; unfinished: number }>(
    `SELECT hex(sum(hash)) AS revision, sum(is_unfinished) AS unfinished FROM (
       SELECT cityHash64(day, days.revision) AS hash, 0 AS is_unfinished FROM days FINAL
       WHERE source = {source:String} AND days.revision > 0
       UNION ALL
       SELECT cityHash64(value), 0 FROM notes FINAL WHERE key = '${TIME_ZONE_KEY}'
       UNION ALL
       SELECT cityHash64(id, step), state NOT IN ('done', 'undone') FROM imports FINAL
       WHERE kind IN ('reports', 'actions') AND has(sources.source, {source:String}))`,
    { source },
  );
  return unfinished ? undefined : revision;
}

/** Whatever was made between `since` and `at`, in milliseconds, from the source's days from `from` on is void. */
export interface Withdrawal {
  source: string;
  from: Day;
  since: number;
  at: number;
}

export const addWithdrawals = (store: Store, withdrawals: Withdrawal[]): Promise<void> =>
  store.insert('withdrawals', withdrawals);

/** Lists the withdrawals, oldest first. */
export const listWithdrawals = (store: Store): Promise<Withdrawal[]> =>
  store.query('SELECT * FROM withdrawals FINAL ORDER BY at');
