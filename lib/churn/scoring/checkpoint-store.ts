/** A series is one source's days under one kind of model. A note says how far the daily job has come in it. */

import type { Day } from '../../base/day.ts';
import { putNote, readNote } from '../../platform/clickhouse/key-value.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import { scorerOf } from '../../registry/jobs.ts';
import { championIds, keyOf } from '../../registry/store.ts';
import { RULE, type Scorer } from './scorer.ts';

export interface Series {
  source: string;
  lastClosed: Day;
  scorer: Scorer;
}

export interface Bookmark {
  /** It is scored, and its alerts are raised. */
  day: Day;
  model: string;
  /** Stands for the files that had been imported by then. */
  imports: string;
  /** The recent days before it that were not closed when it passed them. */
  holes: Day[];
  /** When it was moved, in milliseconds. */
  at: number;
}

const noteOf = ({ source, scorer }: Series): string => `daily/${keyOf(scorer.settings)}/${source}`;

export const readBookmark = (store: Store, series: Series): Promise<Bookmark | undefined> =>
  readNote(store, noteOf(series));

export const moveBookmark = (
  store: Store,
  series: Series,
  day: Day,
  imports: string,
  holes: Day[] = [],
): Promise<void> => putNote(store, noteOf(series), { day, model: series.scorer.id, imports, holes, at: Date.now() });

export const hasBegun = (bookmark?: Bookmark): bookmark is Bookmark => (bookmark?.model ?? RULE) !== RULE;

/** A series begins where its first model's training data ends, so it is the same however the days after it arrive. */
export function firstUnscored({ lastClosed, scorer }: Series, bookmark?: Bookmark): Day {
  return hasBegun(bookmark) ? bookmark.day + 1 : Math.min(lastClosed, scorer.model?.trainedThrough ?? lastClosed);
}

/** Looked up at each use, so that a running service follows a change at once. */
export const champions = async (store: Store): Promise<Scorer[]> =>
  Promise.all((await championIds(store)).map((id) => scorerOf(store, id)));
