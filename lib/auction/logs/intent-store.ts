/**
 * The intents that auctions read. A day's scores are replaced when it is scored again, so live auctions read from a copy,
 * called a snapshot, and their logs name it. Training then sees exactly what serving saw.
 */
import type { Store } from '../../platform/clickhouse/store.ts';
import { IN_SPAN, type LogSpan } from './buffer-store.ts';
import type { IntentRow } from './parse.ts';

const IS_UNIT_CHURN = "level = 'unit' AND task = 'churn'";
const SCORED_INTENTS = `SELECT as_of, '' AS snapshot, unit_id, intent FROM daily_scores WHERE ${IS_UNIT_CHURN} AND notEmpty(intent)`;
const COPIED_INTENTS = 'SELECT as_of, snapshot, unit_id, intent FROM intent_snapshots FINAL';

export interface IntentSnapshot {
  day: string;
  id: string;
}

/** Names the newest scored day as it stands now. The id changes whenever that day is scored again. */
export async function findNewestIntents(store: Store): Promise<IntentSnapshot | undefined> {
  const [newest] = await store.query<IntentSnapshot>(
    `SELECT as_of AS day, hex(sum(cityHash64(as_of, source, model, run))) AS id FROM scored_days FINAL
     WHERE ${IS_UNIT_CHURN} GROUP BY as_of ORDER BY as_of DESC LIMIT 1`,
  );
  return newest;
}

/** Copies the day's intents, unless that has been done. */
export async function takeSnapshot(store: Store, { day, id }: IntentSnapshot): Promise<void> {
  const taken = await store.query('SELECT 1 FROM intent_snapshots WHERE snapshot = {id:String} LIMIT 1', { id });
  if (taken.length > 0) return;
  await store.execute(
    `INSERT INTO intent_snapshots (snapshot, as_of, unit_id, intent)
     SELECT {id:String}, as_of, unit_id, intent FROM (${SCORED_INTENTS} AND as_of = {day:Date})`,
    { day, id },
  );
}

export async function loadSnapshot(store: Store, snapshot: IntentSnapshot): Promise<Map<string, IntentRow['intent']>> {
  await takeSnapshot(store, snapshot);
  const intents = new Map<string, IntentRow['intent']>();
  const sql = `${COPIED_INTENTS} WHERE snapshot = {id:String}`;
  for await (const rows of store.stream<IntentRow>(sql, { id: snapshot.id })) {
    for (const { unit_id, intent } of rows) intents.set(unit_id, intent);
  }
  return intents;
}

/** Returns JSON lines of the snapshots that the span's logs name, and of the scored days, for the units that bid in it. */
export function readIntents(store: Store, { first, last }: LogSpan, limit: number): Promise<Uint8Array> {
  const newestOfBidders = `unit_id IN (SELECT arrayJoin(candidates.unit_id) FROM auctions WHERE ${IN_SPAN})
     ORDER BY as_of DESC, snapshot, unit_id LIMIT {limit:UInt32}`;
  return store.bytes(
    `(${COPIED_INTENTS} WHERE snapshot IN (SELECT intent_snapshot FROM auctions WHERE ${IN_SPAN}) AND ${newestOfBidders})
     UNION ALL
     (${SCORED_INTENTS} AND as_of <= toDate(parseDateTime64BestEffort({last:String})) AND ${newestOfBidders})`,
    { first, last, limit },
    'JSONEachRow',
  );
}
