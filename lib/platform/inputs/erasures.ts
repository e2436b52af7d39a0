/** The salted hashes of erased ids, which are all that remains of them. */
import { randomUUID } from 'node:crypto';
import { createErasureScreen, type ErasureScreen, hashIdentity, type Identity } from '../../records/erasure.ts';
import { decideOnce } from '../clickhouse/decisions.ts';
import { putState } from '../clickhouse/key-value.ts';
import type { Store } from '../clickhouse/store.ts';

export const loadErasureSalt = (store: Store): Promise<string> => decideOnce(store, 'erasure-salt', randomUUID());

/** `last` is the time of the latest erasure, in milliseconds, or 0 if there has been none. */
export async function summarizeErasures(store: Store): Promise<{ count: number; last: number }> {
  return (
    await store.query<{ count: number; last: number }>('SELECT count() AS count, max(at) AS last FROM erased_ids')
  )[0];
}

/** One insert holds them all, so that an advertiser is never recorded without its units. */
export async function addErasedIds(store: Store, identities: Identity[]): Promise<void> {
  const salt = await loadErasureSalt(store);
  // Erasures are worked off in order of time, so a host whose clock is behind must not date one before another.
  const at = Math.max(Date.now(), (await summarizeErasures(store)).last + 1);
  const rows = identities.map((identity) => ({ hash: hashIdentity(salt, identity), at }));
  await store.insert('erased_ids', rows);
}

/** Lists the hashes that were added after a time, in milliseconds. */
export const listErasedHashes = (store: Store, after = 0): Promise<{ hash: string; at: number }[]> =>
  store.query('SELECT hash, at FROM erased_ids WHERE at > {after:UInt64} ORDER BY at', { after });

/** A screen, with the number of its hashes and the time of its latest erasure. */
type DatedScreen = ErasureScreen & { count: number; last: number };

export const NOBODY_ERASED: DatedScreen = { ...createErasureScreen('', new Set()), count: 0, last: 0 };
const cachedScreens = new WeakMap<Store, DatedScreen>();

/** The hashes are read again only when they have changed, so a batch costs one small query however many there are. */
export async function loadErasureScreen(store: Store): Promise<DatedScreen> {
  const { count, last } = await summarizeErasures(store);
  const known = count === 0 ? NOBODY_ERASED : cachedScreens.get(store);
  if (known?.count === count && known.last === last) return known;
  const hashes = (await listErasedHashes(store)).map(({ hash }) => hash);
  const screen = { ...createErasureScreen(await loadErasureSalt(store), new Set(hashes)), count, last };
  cachedScreens.set(store, screen);
  return screen;
}

/** The key of the state that says up to which time the rows of erasures have been removed. */
export const SWEPT_THROUGH = 'erasures/swept';

/** For a writer who has stored rows under an outdated screen. The erasures that it lacked are then made again. */
export const repeatErasures = (store: Store, outdated: DatedScreen): Promise<void> =>
  putState(store, SWEPT_THROUGH, outdated.last);
