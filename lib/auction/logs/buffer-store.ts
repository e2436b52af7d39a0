/** Reads and trims the buffer of auction logs. The view `auction_outcomes` joins each log to its feedback. */

import { DAY_MS } from '../../base/day.ts';
import { chunkIds } from '../../platform/clickhouse/engine.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import { REQUEST_COLUMNS } from './extra-fields.ts';

/** A log is mature once no more feedback is expected. Before that, it must not count as an auction with no click. */
const IS_MATURE = '(settled OR time <= fromUnixTimestamp64Milli({matureBefore:Int64}))';
/** An ad server that retries a request gets the same answer, and shows it once. */
export const WITHOUT_RETRIES = 'LIMIT 1 BY id, occurrence';
export const OUTCOMES_IN_SPAN = 'auction_outcomes_between(from_time = {first:String}, to_time = {last:String})';

export interface LogSpan {
  logs: number;
  ads: number;
  first: string;
  last: string;
}

/** Describes the newest mature logs, up to `limit` of them. */
export async function findMatureSpan(store: Store, matureBefore: number, limit: number): Promise<LogSpan> {
  const [span] = await store.query<LogSpan>(
    `SELECT count() AS logs, sum(size) AS ads, min(time) AS first, max(time) AS last
     FROM (SELECT time, candidates.size0 AS size FROM auctions FINAL WHERE ${IS_MATURE} ORDER BY time DESC LIMIT {limit:UInt32})`,
    { matureBefore, limit },
  );
  return span;
}

export const IN_SPAN =
  'time BETWEEN parseDateTime64BestEffort({first:String}) AND parseDateTime64BestEffort({last:String})';

const PLAIN_COLUMNS = REQUEST_COLUMNS.filter((name) => name !== 'candidates').join(', ');

/**
 * Returns JSON lines in no order. If the span holds more than `maxAds` ads, a random sample of the logs stays complete
 * and the rest keep only their shown ads. The `newest` logs, which the gate judges on, have an allowance of their own.
 */
export function readLogs(
  store: Store,
  matureBefore: number,
  span: LogSpan,
  maxAds: number,
  newest: LogSpan = span,
): Promise<Uint8Array> {
  const share = maxAds / Math.max(1, span.ads);
  const newestShare = maxAds / Math.max(1, newest.ads);
  return store.bytes(
    `SELECT ${PLAIN_COLUMNS}, extra, time, shown, mechanism, intent_as_of, intent_snapshot,
       cityHash64(id, time) % 10000 >= 10000 *
         if(time >= parseDateTime64BestEffort({newest:String}), {newestShare:Float64}, {share:Float64}) AS partial,
       arrayFilter(ad -> NOT partial OR has(shown.unit_id, ad.unit_id), candidates) AS ads,
       mapApply((name, cells) -> (name, arrayFilter((cell, ad) -> NOT partial OR has(shown.unit_id, ad.unit_id), cells, candidates)),
         candidate_extra) AS ads_extra
     FROM ${OUTCOMES_IN_SPAN} WHERE ${IS_MATURE} ${WITHOUT_RETRIES} SETTINGS max_block_size = 1024`,
    { matureBefore, first: span.first, last: span.last, share, newest: newest.first, newestShare },
    'JSONEachRow',
  );
}

/** Deletes all but the newest `limit` auctions that were not imported, and the feedback that only they could have had. */
export async function trimBuffer(store: Store, limit: number): Promise<void> {
  const [oldest] = await store.query<{ time: string }>(
    'SELECT time FROM auctions FINAL WHERE delivery = 0 ORDER BY time DESC LIMIT 1 OFFSET {offset:UInt64}',
    { offset: limit - 1 },
  );
  if (!oldest) return;
  const cutoff = 'parseDateTime64BestEffort({time:String})';
  // A plain DELETE frees the disk only when parts merge, and large ones here never do.
  await store.execute(
    `ALTER TABLE auctions DELETE WHERE delivery = 0 AND time < ${cutoff} SETTINGS mutations_sync = 2`,
    oldest,
  );
  await deleteOrphanedFeedback(store, Math.min(Date.now() - DAY_MS, Date.parse(oldest.time)));
}

/**
 * A mutation cannot look auctions up, so it is given the ids to keep, which are usually few. If they need several
 * chunks, each covers its own range of ids.
 */
async function deleteOrphanedFeedback(store: Store, before: number): Promise<void> {
  const isOld = 'received < fromUnixTimestamp64Milli({before:Int64})';
  const kept = await store.query<{ id: string }>(
    `SELECT DISTINCT id FROM auctions WHERE id IN (SELECT auction_id FROM feedback WHERE ${isOld}) ORDER BY id`,
    { before },
  );
  const chunks = kept.length > 0 ? chunkIds(kept.map(({ id }) => id)) : [[]];
  const isOrphan = `${isOld} AND auction_id >= {from:String} AND ({until:String} = '' OR auction_id < {until:String})
    AND NOT has({ids:Array(String)}, auction_id)`;
  for (const [index, ids] of chunks.entries()) {
    const params = { before, ids, from: index > 0 ? ids[0] : '', until: chunks[index + 1]?.[0] ?? '' };
    const orphans = await store.query(`SELECT 1 FROM feedback WHERE ${isOrphan} LIMIT 1`, params);
    if (orphans.length > 0) await store.execute(`DELETE FROM feedback WHERE ${isOrphan}`, params);
  }
}
