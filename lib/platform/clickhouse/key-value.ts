/** Small JSON values, of which only the newest under each key matters: kept settings, the latest backtest. */
import type { Store } from './store.ts';

export const putNote = (store: Store, key: string, value: unknown): Promise<void> =>
  store.insert('notes', [{ key, value: JSON.stringify(value) }]);

async function notesWhere<Value>(store: Store, condition: string, key: string): Promise<Value[]> {
  const sql = `SELECT value FROM notes FINAL WHERE ${condition} ORDER BY time DESC`;
  return (await store.query<{ value: string }>(sql, { key })).map(({ value }) => JSON.parse(value));
}

export const readNote = async <Value>(store: Store, key: string): Promise<Value | undefined> =>
  (await notesWhere<Value>(store, 'key = {key:String}', key))[0];

/** The last written comes first. */
export const notesUnder = <Value>(store: Store, prefix: string): Promise<Value[]> =>
  notesWhere(store, 'startsWith(key, {key:String})', prefix);
