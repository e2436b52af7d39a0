/** Stores how far the daily job has come in each series. */
import { groupBy } from '../../base/collections.ts';
import { putState, readState } from '../../platform/clickhouse/key-value.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import { formatModelKey, type ModelKey } from '../../registry/models.ts';
import type { Checkpoint, ScoringSeries } from './plan-scoring.ts';
import type { ScoringRun } from './store.ts';

interface SavedCheckpoint extends Checkpoint {
  /** When it was saved, in milliseconds since the epoch. */
  at: number;
}

const checkpointKey = (target: ModelKey, source: string): string => `daily/${formatModelKey(target)}/${source}`;

export const loadCheckpoint = (store: Store, { scorer, source }: ScoringSeries): Promise<SavedCheckpoint | undefined> =>
  readState(store, checkpointKey(scorer.settings, source));

export const saveCheckpoint = (store: Store, series: ScoringSeries, checkpoint: Checkpoint): Promise<void> =>
  putState(store, checkpointKey(series.scorer.settings, series.source), { ...checkpoint, at: Date.now() });

/** Makes the daily job score these days again, as it does a hole that was filled. */
export async function requeueDays(store: Store, runs: ScoringRun[]): Promise<void> {
  for (const [key, ownRuns] of groupBy(runs, (run) => checkpointKey(run, run.source))) {
    const checkpoint = await readState<SavedCheckpoint>(store, key);
    if (!checkpoint) continue;
    const days = ownRuns.map(({ day }) => day).filter((day) => day < checkpoint.day);
    await putState(store, key, { ...checkpoint, revision: '', holes: [...new Set([...checkpoint.holes, ...days])] });
  }
}
