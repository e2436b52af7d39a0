/** Keeps the record of each source's checkpoint, and drops the windows of old ones. checkpoint.ts makes the decisions. */
import type { Day, DayRange } from '../../base/day.ts';
import { findLastMarkedDay } from '../../ingest/actions/store.ts';
import { TIME_ZONE_KEY } from '../../ingest/days/revision-store.ts';
import { loadLastClosedDays } from '../../ingest/days/store.ts';
import { nextTimestamp } from '../../ingest/deliveries.ts';
import type { Params } from '../../platform/clickhouse/engine.ts';
import { putState, readState } from '../../platform/clickhouse/key-value.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import {
  type Checkpoint,
  isCheckpointDue,
  NO_WINDOWS,
  planRead,
  type ReadPlan,
  type ReadRange,
  type TableVersion,
  type Versions,
} from './checkpoint.ts';

/** The key of the state that changes whenever the windows are discarded. */
const DISCARDED_KEY = 'windows-discarded';
/** A checkpoint's actions end this long before the last day whose changes are marked, because clocks differ. */
const CLOCK_MARGIN_DAYS = 1;
/** A store with fewer reports and actions than this is read as quickly without windows. */
const MIN_ROWS = 200_000;

const checkpointKey = (source: string): string => `windows/${source}`;
/** The key of the state that holds the id of the checkpoint that was begun last. */
const begunKey = (source: string): string => `windows-begun/${source}`;

/** Each row is a day's count of changes, or a mark that is part of an epoch. */
const VERSIONS = `
  SELECT 'reports' AS kind, day, toUInt64(sum(counted.changes - rate_changes)) AS changes, '' AS mark
  FROM day_changes AS counted WHERE source = {source:String} GROUP BY day
  UNION ALL
  SELECT 'actions', day, sum(changes), '' FROM action_changes WHERE source = {source:String} GROUP BY day
  UNION ALL
  SELECT DISTINCT 'reports', 0, 0, name FROM signal_names WHERE source = {source:String} AND first_day <= {through:UInt16}
  UNION ALL
  SELECT 'both', 0, 0, value FROM notes FINAL WHERE key IN ('${TIME_ZONE_KEY}', '${DISCARDED_KEY}')
  UNION ALL
  SELECT 'actions', 0, 0, hex(sum(cityHash64(id, step))) FROM imports AS file FINAL
  WHERE file.kind = 'actions' AND state IN ('undoing', 'undone') AND has(sources.source, {source:String})`;

/** A change is counted only once its rows are stored, so rows that are read after this call have at least these versions. */
async function loadVersions(store: Store, source: string, through: Day): Promise<Versions> {
  const rows = await store.query<{ kind: string; day: Day; changes: number; mark: string }>(VERSIONS, {
    source,
    through,
  });
  function collect(table: keyof Versions): TableVersion {
    const own = rows.filter(({ kind }) => kind === table || kind === 'both');
    const counts = own.filter(({ mark }) => !mark).map(({ day, changes }) => [day, changes]);
    const marks = own.map(({ mark }) => mark).filter(Boolean);
    return { epoch: marks.sort().join(), changes: Object.fromEntries(counts) };
  }
  return { reports: collect('reports'), actions: collect('actions') };
}

export async function loadReadPlan(store: Store, source: string, range: ReadRange, lastClosed: Day): Promise<ReadPlan> {
  const checkpoint = await readState<Checkpoint>(store, checkpointKey(source));
  if (!checkpoint) return NO_WINDOWS;
  return planRead(checkpoint, await loadVersions(store, source, range.through), range, lastClosed);
}

async function dropWindows(store: Store, where: string, params: Params = {}): Promise<void> {
  const sql = `SELECT DISTINCT toString(checkpoint) AS id FROM windows WHERE ${where}`;
  for (const { id } of await store.query<{ id: string }>(sql, params)) {
    await store.execute('ALTER TABLE windows DROP PARTITION ID {id:String}', { id });
  }
}

/** Call it after deleting rows that a window may hold. It also makes void a checkpoint that is being written. */
export async function discardWindows(store: Store): Promise<void> {
  await putState(store, DISCARDED_KEY, nextTimestamp());
  await dropWindows(store, 'true');
}

/** Returns a new checkpoint if a read of this range should write one. Call it before the read begins. */
export async function beginCheckpoint(
  store: Store,
  source: string,
  range: DayRange,
  minRows = MIN_ROWS,
): Promise<Checkpoint | undefined> {
  const { from, through } = range;
  const [[{ rows }], lastClosedDays] = await Promise.all([
    store.query<{ rows: number }>('SELECT (SELECT count() FROM reports) + (SELECT count() FROM actions) AS rows'),
    loadLastClosedDays(store),
  ]);
  if (rows < minRows || through !== lastClosedDays.get(source)) return undefined;
  const actionsThrough = Math.min(through, findLastMarkedDay() - CLOCK_MARGIN_DAYS);
  const [last, versions] = await Promise.all([
    readState<Checkpoint>(store, checkpointKey(source)),
    loadVersions(store, source, through),
  ]);
  if (!isCheckpointDue(last, last ? planRead(last, versions, range, through) : NO_WINDOWS, through)) return undefined;
  const id = nextTimestamp();
  await putState(store, begunKey(source), id);
  // A pass that keeps failing must not fill the disk with unfinished checkpoints.
  const isUnfinished = 'source = {source:String} AND checkpoint != {last:UInt64} AND checkpoint < {id:UInt64}';
  await dropWindows(store, isUnfinished, { source, last: last?.id ?? 0, id });
  return { id, from, through, actionsThrough, versions };
}

/** Puts a checkpoint to use once all of its windows are stored, unless they were discarded or a later one was begun. */
export async function finishCheckpoint(store: Store, source: string, checkpoint: Checkpoint): Promise<void> {
  const { id, through, versions } = checkpoint;
  const [begun, { actions }] = await Promise.all([
    readState<number>(store, begunKey(source)),
    loadVersions(store, source, through),
  ]);
  if (begun !== id || actions.epoch !== versions.actions.epoch) {
    return dropWindows(store, 'checkpoint = {id:UInt64}', { id });
  }
  await putState(store, checkpointKey(source), checkpoint);
  await dropWindows(store, 'source = {source:String} AND checkpoint < {id:UInt64}', { source, id });
}
