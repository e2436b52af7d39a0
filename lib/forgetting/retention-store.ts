/** Deletes what is older than the retention period. Every step is safe to repeat. */
import type { Day } from '../base/day.ts';
import { discardWindows } from '../churn/windows/checkpoint-store.ts';
import { chunkIds } from '../platform/clickhouse/engine.ts';
import type { Store } from '../platform/clickhouse/store.ts';
import { deleteAlerts, deleteRows, listTables, mutate } from './store.ts';

const OF_SOURCE = 'source = {source:String}';
const before = (day: string): string => `toUInt16(${day}) < {cutoff:UInt16}`;
const utcDay = (time: string): string => `toDate(${time}, 'UTC')`;

/** The tables of reports and of their days. Those of scores, calls and contacts are found by their `as_of`. */
const DAILY_TABLES = ['reports', 'closings', 'holds', 'releases'];

/** Keeps, for each unit that is still heard of, the last old action of each verb on each target: its standing bids. */
async function deleteOldActions(store: Store, params: { source: string; cutoff: Day }): Promise<void> {
  const isOld = `${OF_SOURCE} AND ${before('day')}`;
  const keepStanding = `INSERT INTO actions SELECT * REPLACE ({cutoff:UInt16} AS kept_on) FROM (
    SELECT * FROM actions FINAL WHERE ${isOld}
      AND unit_id IN (SELECT unit_id FROM unit_facts WHERE ${OF_SOURCE} AND last_day >= {cutoff:UInt16})
    ORDER BY time DESC, arrival DESC LIMIT 1 BY unit_id, target, target_id, action)`;
  // Writing the standing actions again also restores their units' facts, so those are deleted first.
  await deleteRows(store, 'unit_facts', `${OF_SOURCE} AND ${before('last_day')}`, params);
  await store.execute(keepStanding, params);
  await deleteRows(store, 'actions', `${isOld} AND kept_on != {cutoff:UInt16}`, params);
  await discardWindows(store);
}

/** A file no longer vouches for days whose reports are gone, and is forgotten once it has no days left. */
async function trimImports(store: Store, params: { source: string; cutoff: Day }): Promise<void> {
  const isOld = `part.source = {source:String} AND ${before('day')}`;
  const trimmed = `arrayMap(part -> (part.source, arrayFilter(day -> NOT (${isOld}), part.days), part.closed), sources)`;
  const hasOldDays = `kind != 'rates' AND arrayExists(part -> arrayExists(day -> ${isOld}, part.days), sources)`;
  await mutate(
    store,
    'imports',
    `UPDATE sources = arrayFilter(part -> notEmpty(part.2), ${trimmed})`,
    hasOldDays,
    params,
  );
  await deleteRows(store, 'imports', 'empty(sources)', {});
}

/** Deletes a source's rows from before `cutoff`. */
export async function deleteOldDays(store: Store, source: string, cutoff: Day): Promise<void> {
  const params = { source, cutoff };
  await trimImports(store, params);
  for (const { table, columns } of await listTables(store)) {
    const day = DAILY_TABLES.includes(table) ? 'day' : 'as_of';
    if (!columns.includes('source') || !columns.includes(day)) continue;
    await deleteRows(store, table, `${OF_SOURCE} AND ${before(day)}`, params);
  }
  await deleteOldActions(store, params);
  await deleteAlerts(store, `${OF_SOURCE} AND ${before(utcDay('time'))}`, params);
  const reportDay = "toDateOrZero(JSONExtractString(value, 'day'))";
  await deleteRows(
    store,
    'notes',
    `startsWith(key, 'watch/') AND JSONExtractString(value, 'source') = {source:String} AND ${before(reportDay)}`,
    params,
  );
}

/** Returns the day of the newest auction log, or 0 if there is none. */
export async function loadLastAuctionDay(store: Store): Promise<Day> {
  return (await store.query<{ day: Day }>(`SELECT toUInt16(${utcDay('max(time)')}) AS day FROM auctions`))[0].day;
}

export async function deleteOldAuctions(store: Store, cutoff: Day): Promise<void> {
  // The imports of auction logs name the empty source.
  await trimImports(store, { source: '', cutoff });
  await deleteRows(store, 'auctions', before(utcDay('time')), { cutoff });
  await deleteRows(store, 'feedback', `if(time = 0, ${before(utcDay('received'))}, ${before(utcDay('time'))})`, {
    cutoff,
  });
  await deleteRows(store, 'intent_snapshots', before('as_of'), { cutoff });
}

export async function deleteOldModels(store: Store, ids: string[]): Promise<void> {
  for (const chunk of chunkIds(ids)) await deleteRows(store, 'models', 'id IN {chunk:Array(String)}', { chunk });
}
