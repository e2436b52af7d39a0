/** Keeps the `standing_actions` table, and the record of each source's fold. fold.ts makes the decisions. */
import type { Day } from '../../base/day.ts';
import { findLastMarkedDay } from '../../ingest/actions/store.ts';
import { TIME_ZONE_KEY } from '../../ingest/days/revision-store.ts';
import { nextTimestamp } from '../../ingest/deliveries.ts';
import type { Params } from '../../platform/clickhouse/engine.ts';
import { putState, readState } from '../../platform/clickhouse/key-value.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import { type ActionsVersion, type Fold, type FoldView, isFoldDue, NO_FOLD, viewFold } from './fold.ts';
import { TARGETS } from './history.ts';

/** The key of the state that changes whenever the folds are discarded. */
const DISCARDED_KEY = 'folds-discarded';
/** A fold ends this long before the last day whose changes are marked, because the clocks of processes differ. */
const CLOCK_MARGIN_DAYS = 7;

/** A fold is written for one range of buckets at a time, so that its memory does not grow with the market. */
const MAX_SLICE_ACTIONS = 2_000_000;
const BUCKET_COUNT = 2 ** 32;

const foldKey = (source: string): string => `fold/${source}`;

const COLUMNS = 'source, bucket, unit_id, time, day, arrival, target, target_id, action, old_value, new_value';

/**
 * SQL for the actions that stand when the day `firstWholeDay` begins, among those that meet `where`. The model knows a
 * target of the user's own by its name alone.
 */
export const standingActionsSql = (where: string): string => `(
  SELECT * FROM (
    SELECT ${COLUMNS} FROM standing_actions WHERE fold = {fold:UInt64} AND ${where}
    UNION ALL
    SELECT ${COLUMNS} FROM actions FINAL
    PREWHERE day < {firstWholeDay:Int32} AND (day > {foldedThrough:Int32} OR day IN {changedDays:Array(UInt16)})
    WHERE ${where})
  ORDER BY time DESC, arrival DESC
  LIMIT 1 BY unit_id, target, if(target IN (${TARGETS.map((name) => `'${name}'`)}), target_id, ''), action)`;

export const toFoldParams = ({ id, through, changedDays }: FoldView, firstWholeDay: Day): Params => ({
  fold: id,
  foldedThrough: through,
  changedDays,
  firstWholeDay,
});

/** A change is counted only once its rows are stored, so rows that are read after this call have at least this version. */
async function loadActionsVersion(store: Store, source: string): Promise<ActionsVersion> {
  const rows = await store.query<{ day: Day; changes: number; mark: string }>(
    `SELECT day, sum(counted.changes) AS changes, '' AS mark FROM action_changes AS counted
     WHERE source = {source:String} GROUP BY day
     UNION ALL
     SELECT 0, 0, value FROM notes FINAL WHERE key IN ('${TIME_ZONE_KEY}', '${DISCARDED_KEY}')
     UNION ALL
     SELECT 0, 0, hex(sum(cityHash64(id, step))) FROM imports FINAL
     WHERE kind = 'actions' AND state IN ('undoing', 'undone') AND has(sources.source, {source:String})`,
    { source },
  );
  const marks = rows.map(({ mark }) => mark).filter(Boolean);
  const counts = rows.filter(({ mark }) => !mark).map(({ day, changes }) => [day, changes]);
  return { epoch: marks.sort().join(), changes: Object.fromEntries(counts) };
}

/** Loads the source's fold, if it has one that ends before the day `from` and holds anything. */
export async function loadFold(store: Store, source: string, from: Day): Promise<FoldView> {
  const fold = await readState<Fold>(store, foldKey(source));
  if (!fold || fold.rows === 0 || fold.through >= from) return NO_FOLD;
  return viewFold(fold, await loadActionsVersion(store, source));
}

async function countRows(store: Store, id: number): Promise<number> {
  const sql = 'SELECT count() AS rows FROM standing_actions WHERE fold = {id:UInt64}';
  return (await store.query<{ rows: number }>(sql, { id }))[0].rows;
}

/** Call it after reading a fold. A newer fold, an erasure or a restore may have removed some of its rows meanwhile. */
export const isFoldIntact = async (store: Store, { id, rows }: FoldView): Promise<boolean> =>
  rows === 0 || (await countRows(store, id)) === rows;

async function dropFolds(store: Store, where: string, params: Params = {}): Promise<void> {
  const sql = `SELECT DISTINCT toString(fold) AS id FROM standing_actions WHERE ${where}`;
  for (const { id } of await store.query<{ id: string }>(sql, params)) {
    await store.execute('ALTER TABLE standing_actions DROP PARTITION ID {id:String}', { id });
  }
}

/** Call it after deleting actions that a fold may hold. It also makes void a fold that is being written. */
export async function discardFolds(store: Store): Promise<void> {
  await putState(store, DISCARDED_KEY, nextTimestamp());
  await dropFolds(store, 'true');
}

/** Writes a new fold from the one before it, and puts it to use. It is safe to repeat, and to kill. */
async function writeFold(store: Store, source: string, fold: Omit<Fold, 'rows'>, previous: FoldView): Promise<void> {
  const { id, through, version } = fold;
  const [{ actions }] = await store.query<{ actions: number }>('SELECT count() AS actions FROM actions');
  const step = Math.ceil(BUCKET_COUNT / Math.max(1, Math.ceil(actions / MAX_SLICE_ACTIONS)));
  const inSlice = 'source = {source:String} AND bucket >= {low:UInt64} AND bucket < {high:UInt64}';
  for (let low = 0; low < BUCKET_COUNT; low += step) {
    await store.execute(
      `INSERT INTO standing_actions (fold, ${COLUMNS}) SELECT {id:UInt64}, * FROM ${standingActionsSql(inSlice)}`,
      { id, source, low, high: low + step, ...toFoldParams(previous, through + 1) },
    );
  }
  const rows = await countRows(store, id);
  const isVoid = (await loadActionsVersion(store, source)).epoch !== version.epoch;
  if (isVoid || !(await isFoldIntact(store, previous))) return dropFolds(store, 'fold = {id:UInt64}', { id });
  await putState(store, foldKey(source), { ...fold, rows });
  await dropFolds(store, 'source = {source:String} AND fold < {id:UInt64}', { source, id });
}

/** Folds the actions before the day `from`, if that is due. Scores are right without it, and only take longer. */
export async function foldOldActions(store: Store, source: string, from: Day): Promise<void> {
  const through = Math.min(from - 1, findLastMarkedDay() - CLOCK_MARGIN_DAYS);
  const [stored, version] = await Promise.all([
    readState<Fold>(store, foldKey(source)),
    loadActionsVersion(store, source),
  ]);
  const view = stored && stored.through <= through ? viewFold(stored, version) : NO_FOLD;
  const previous = (await isFoldIntact(store, view)) ? view : NO_FOLD;
  if (isFoldDue(previous, through)) await writeFold(store, source, { id: nextTimestamp(), through, version }, previous);
}
