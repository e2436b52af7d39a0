/** Stores how far the daily job has come in each series. */
import { putState, readState } from '../../platform/clickhouse/key-value.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import { formatModelKey } from '../../registry/models.ts';
import type { Checkpoint, ScoringSeries } from './plan-scoring.ts';

interface SavedCheckpoint extends Checkpoint {
  /** When it was saved, in milliseconds since the epoch. */
  at: number;
}

const checkpointKey = ({ source, scorer }: ScoringSeries): string =>
  `daily/${formatModelKey(scorer.settings)}/${source}`;

export const loadCheckpoint = (store: Store, series: ScoringSeries): Promise<SavedCheckpoint | undefined> =>
  readState(store, checkpointKey(series));

export const saveCheckpoint = (store: Store, series: ScoringSeries, checkpoint: Checkpoint): Promise<void> =>
  putState(store, checkpointKey(series), { ...checkpoint, at: Date.now() });
