/** The salted hashes of erased ids, which are all that remains of them. */
import { randomUUID } from 'node:crypto';
import { decideOnce } from '../../platform/clickhouse/decisions.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import { createErasureScreen, type ErasureScreen } from './screen.ts';

export const loadErasureSalt = (store: Store): Promise<string> => decideOnce(store, 'erasure-salt', randomUUID());

/** One insert holds them all, so that an advertiser is never recorded without its units. */
export function addErasedHashes(store: Store, hashes: string[]): Promise<void> {
  const at = Date.now();
  return store.insert(
    'erased_ids',
    hashes.map((hash) => ({ hash, at })),
  );
}

/** Lists the hashes that were added after a time, in milliseconds. */
export const listErasedHashes = (store: Store, after = 0): Promise<{ hash: string; at: number }[]> =>
  store.query('SELECT hash, at FROM erased_ids WHERE at > {after:UInt64} ORDER BY at', { after });

/** Returns undefined while nobody has been erased, so that records then pass at no cost. */
export async function loadErasureScreen(store: Store): Promise<ErasureScreen | undefined> {
  const erased = await listErasedHashes(store);
  if (erased.length === 0) return undefined;
  return createErasureScreen(await loadErasureSalt(store), new Set(erased.map(({ hash }) => hash)));
}
