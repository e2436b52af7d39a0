/** Choices that two runs of a job could make differently. Each has a key, and the first write to that key wins. */
import type { Store } from './store.ts';

export interface Decision<Value> {
  key: string;
  value: Value;
  time: string;
}

async function selectDecisions<Value>(store: Store, condition: string, key: string): Promise<Decision<Value>[]> {
  const rows = await store.query<Decision<string>>(
    `SELECT key, value, time FROM decisions WHERE ${condition} ORDER BY key, time LIMIT 1 BY key`,
    { key },
  );
  return rows.map((row) => ({ ...row, value: JSON.parse(row.value) }));
}

export async function readDecision<Value>(store: Store, key: string): Promise<Value | undefined> {
  return (await selectDecisions<Value>(store, 'key = {key:String}', key))[0]?.value;
}

/** Returns the decisions whose keys start with `prefix`, in order of key. */
export function listDecisions<Value>(store: Store, prefix: string): Promise<Decision<Value>[]> {
  return selectDecisions(store, 'startsWith(key, {key:String})', prefix);
}

/** Proposes a JSON value, and returns the one that won, which may be another run's. Act only on the returned value. */
export async function decideOnce<Value>(store: Store, key: string, proposal: Value): Promise<Value> {
  // ClickHouse records a deduplication token just before it commits the row. A crash in between uses up the token
  // without a row, so every run then moves on to the next attempt's token.
  for (let attempt = 0; ; attempt++) {
    const winner = await readDecision<Value>(store, key);
    if (winner !== undefined) return winner;
    await store.insert('decisions', [{ key, value: JSON.stringify(proposal) }], `${attempt}:${key}`);
  }
}
