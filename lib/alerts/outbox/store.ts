import type { Store } from '../../platform/clickhouse/store.ts';

export interface Entry<Body = unknown> {
  id: string;
  body: Body;
  /** Since it was written. */
  ageMs: number;
}

/** An entry is tried for this long. The table keeps attempts a day longer, so that none is sent again. */
const RETRY_DAYS = 14;
const LONGEST_BACK_OFF_SECONDS = 300;
const MOST_ENTRIES = 5000;

/**
 * The oldest of a topic's entries that the destination has not taken, less those that wait out their back-off, which
 * doubles from a second. `depth` counts the waiting ones too.
 */
export async function dueEntries(
  store: Store,
  entries: string,
  destination: string,
): Promise<{ due: Entry[]; depth: number }> {
  const attempts = 'SELECT id FROM outbox_attempts WHERE destination = {destination:String}';
  const undelivered = `FROM (${entries})
    WHERE written_at > now() - INTERVAL ${RETRY_DAYS} DAY AND id NOT IN (${attempts} AND delivered)`;
  const [{ depth }] = await store.query<{ depth: number }>(`SELECT count() AS depth ${undelivered}`, { destination });
  if (depth === 0) return { due: [], depth };
  const rows = await store.query<Entry<string>>(
    `SELECT id, body, dateDiff('millisecond', written_at, now64(3)) AS ageMs ${undelivered}
     AND id NOT IN (
       ${attempts} AND NOT delivered GROUP BY id
       HAVING dateDiff('millisecond', max(time), now64(3)) < 1000 * least(exp2(count() - 1), ${LONGEST_BACK_OFF_SECONDS})
     )
     ORDER BY written_at, id LIMIT ${MOST_ENTRIES}`,
    { destination },
  );
  return { due: rows.map((row) => ({ ...row, body: JSON.parse(row.body) })), depth };
}

/** Every insert adds a part, so while this stays the same the table has no new row. */
export const partsOf = async (store: Store, table: string): Promise<string> =>
  JSON.stringify(await store.query(`SELECT DISTINCT _part FROM ${table} ORDER BY _part`));

export const recordAttempts = (
  store: Store,
  attempts: { destination: string; id: string; delivered: boolean }[],
): Promise<void> => store.insert('outbox_attempts', attempts);
