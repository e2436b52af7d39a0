/** The actions table. It keeps the first arrival of each action, which is known by its id or else by its content. */
import { type Action, actionSchema } from '../../../schemas/generated.ts';
import { DAY_MS, type Day } from '../../base/day.ts';
import type { TimeZone } from '../../base/time-zone.ts';
import { chunkIds } from '../../platform/clickhouse/engine.ts';
import {
  type EncodedRows,
  long,
  money,
  nullable,
  rowEncoder,
  schemaWriters,
  short,
} from '../../platform/clickhouse/row-binary.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import type { Delivery } from '../deliveries.ts';

const encode = rowEncoder<Action>({
  ...schemaWriters(actionSchema),
  time: long,
  old_value: nullable(money),
  new_value: nullable(money),
  delivery: long,
  arrival: long,
  day: short,
});

/** The day that is stored for an action at this instant. */
export const findActionDay = (instant: number, zone: TimeZone): Day => Math.max(0, zone.dayAt(instant));

export function encodeActions(actions: Action[], { id, source, offset = 0 }: Delivery, zone: TimeZone): EncodedRows {
  const instants = actions.map(({ time }) => Date.parse(time));
  return encode(actions, {
    source: (action) => action.source ?? source,
    time: (_, index) => instants[index],
    day: (_, index) => findActionDay(instants[index], zone),
    delivery: () => id,
    arrival: (_, index) => id + offset + index,
  });
}

/** A stored window is never trusted with the actions of the last days, so live actions need no mark and save a write. */
const UNMARKED_DAYS = 2;

export const findLastMarkedDay = (): Day => Math.floor(Date.now() / DAY_MS) - UNMARKED_DAYS;

/** Call this after actions of these days are stored, so that the stored windows are known to lack them. */
export function markActionsChanged(store: Store, sources: { source: string; days: Day[] }[]): Promise<void> {
  const lastMarked = findLastMarkedDay();
  const rows = sources.flatMap(({ source, days }) =>
    days.filter((day) => day <= lastMarked).map((day) => ({ source, day, changes: 1 })),
  );
  return store.insert('action_changes', rows);
}

/** Counts the actions that this delivery was the first to bring. */
export async function countNewActions(store: Store, delivery: number): Promise<number> {
  const [{ stored }] = await store.query<{ stored: number }>(
    `SELECT countIf(delivery = {delivery:UInt64}) AS stored FROM actions FINAL
     PREWHERE content IN (SELECT content FROM actions WHERE delivery = {delivery:UInt64})
     WHERE (source, bucket, unit_id) IN (SELECT source, bucket, unit_id FROM actions WHERE delivery = {delivery:UInt64})`,
    { delivery },
  );
  return stored;
}

/** Copies a staged file into `actions`, and returns how many of its actions were new. It is safe to run again. */
export async function publishActions(store: Store, id: number): Promise<number> {
  await store.execute('INSERT INTO actions SELECT * FROM staged_actions WHERE delivery = {id:UInt64}', { id });
  return countNewActions(store, id);
}

/** Sorts units by where their advertisers' rows are stored, so that neighbours share a read. Unknown ones are dropped. */
export async function sortUnitsByStorageOrder(store: Store, source: string, unitIds: string[]): Promise<string[]> {
  const sql = `SELECT unit_id, argMax(bucket, advertiser_id) AS position FROM unit_facts
    WHERE source = {source:String} AND unit_id IN {ids:Array(String)} GROUP BY unit_id`;
  const chunks: { unit_id: string; position: number }[][] = [];
  for (const ids of chunkIds(unitIds)) chunks.push(await store.query(sql, { source, ids }));
  return chunks
    .flat()
    .sort((a, b) => a.position - b.position)
    .map(({ unit_id }) => unit_id);
}

/** Moves each action to its day in this time zone, and returns the sources of those that moved. */
export async function moveActionsToZone(store: Store, timeZone: string): Promise<string[]> {
  const day = 'toUInt16(toDate(time, {timeZone:String}))';
  const moved = await store.query<{ source: string }>(`SELECT DISTINCT source FROM actions WHERE day != ${day}`, {
    timeZone,
  });
  if (moved.length === 0) return [];
  await store.execute(`ALTER TABLE actions UPDATE day = ${day} WHERE day != ${day} SETTINGS mutations_sync = 2`, {
    timeZone,
  });
  return moved.map(({ source }) => source);
}
