/** Key-value state: small JSON values, such as the latest backtest, where the last write to a key wins. */
import type { Store } from './store.ts';

/** Writes several values with one insert. */
export function putStates(store: Store, entries: [key: string, value: unknown][]): Promise<void> {
  const rows = entries.map(([key, value]) => ({ key, value: JSON.stringify(value) }));
  return store.insert('notes', rows);
}

export const putState = (store: Store, key: string, value: unknown): Promise<void> => putStates(store, [[key, value]]);

async function selectState<Value>(store: Store, condition: string, key: string): Promise<Value[]> {
  const sql = `SELECT value FROM notes FINAL WHERE ${condition} ORDER BY time DESC`;
  return (await store.query<{ value: string }>(sql, { key })).map(({ value }) => JSON.parse(value));
}

export const readState = async <Value>(store: Store, key: string): Promise<Value | undefined> =>
  (await selectState<Value>(store, 'key = {key:String}', key))[0];

/** Returns the values whose keys start with `prefix`, the most recently written first. */
export const listState = <Value>(store: Store, prefix: string): Promise<Value[]> =>
  selectState(store, 'startsWith(key, {key:String})', prefix);
