/** Decisions that two runs could make differently. Each is one row, and the first to be written stands for good. */
import type { Store } from './store.ts';

export interface Decision<Value> {
  key: string;
  value: Value;
  time: string;
}

async function decisionsWhere<Value>(store: Store, condition: string, key: string): Promise<Decision<Value>[]> {
  const rows = await store.query<Decision<string>>(
    `SELECT key, value, time FROM decisions WHERE ${condition} ORDER BY key, time LIMIT 1 BY key`,
    { key },
  );
  return rows.map((row) => ({ ...row, value: JSON.parse(row.value) }));
}

export async function decided<Value>(store: Store, key: string): Promise<Value | undefined> {
  return (await decisionsWhere<Value>(store, 'key = {key:String}', key))[0]?.value;
}

/** In order of key. */
export function decisionsUnder<Value>(store: Store, prefix: string): Promise<Decision<Value>[]> {
  return decisionsWhere(store, 'startsWith(key, {key:String})', prefix);
}

/** Proposes a JSON value, and returns the one that stands, which may be another run's. Act only on that. */
export async function decideOnce<Value>(store: Store, key: string, proposal: Value): Promise<Value> {
  // ClickHouse notes a token just before it commits the row. A crash in between spends the token, so all move on.
  for (let attempt = 0; ; attempt++) {
    const standing = await decided<Value>(store, key);
    if (standing !== undefined) return standing;
    await store.insert('decisions', [{ key, value: JSON.stringify(proposal) }], `${attempt}:${key}`);
  }
}
