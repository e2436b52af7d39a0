/** Keeps in memory a result that takes seconds to compute from the closed days, until one of those days changes. */
import type { Store } from '../../platform/clickhouse/store.ts';
import { loadRevision } from './revision-store.ts';
import { listClosedRanges } from './store.ts';

/** `inputs` stands for everything else that the result depends on, and is compared as JSON. */
type Cache<Result> = (store: Store, inputs: unknown, compute: () => Promise<Result>) => Promise<Result>;

/** It keeps only the latest result, and no failure. Callers that come while it is being computed share it. */
export function cacheUntilRevised<Result>(): Cache<Result> {
  const entries = new WeakMap<Store, { key: string; result: Promise<Result> }>();
  return async (store, inputs, compute) => {
    const sources = await listClosedRanges(store);
    const revisions = await Promise.all(sources.map(({ source }) => loadRevision(store, source)));
    // A source has no revision while a file is being imported or undone.
    if (revisions.includes(undefined)) return compute();
    const key = JSON.stringify([inputs, sources, revisions]);
    const kept = entries.get(store);
    const entry = kept?.key === key ? kept : { key, result: compute() };
    entries.set(store, entry);
    return entry.result.catch((error) => {
      entries.delete(store);
      throw error;
    });
  };
}
