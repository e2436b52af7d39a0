/** Reads and trims the buffer of auction logs. The view `auction_outcomes` joins each log to its feedback. */

import type { Store } from '../../platform/clickhouse/store.ts';
import type { ArmStatistics } from '../rollout/ab-test.ts';
import { REQUEST_COLUMNS } from './extra-fields.ts';
import type { IntentRow } from './parse.ts';

/** A log is mature once no more feedback is expected. Before that, it must not count as an auction with no click. */
const IS_MATURE = '(settled OR time <= fromUnixTimestamp64Milli({matureBefore:Int64}))';
/** An ad server that retries a request gets the same answer, and shows it once. */
const WITHOUT_RETRIES = "LIMIT 1 BY id, if(mechanism = '', toString(time), '')";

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

const IN_SPAN = 'time BETWEEN parseDateTime64BestEffort({first:String}) AND parseDateTime64BestEffort({last:String})';

const PLAIN_COLUMNS = REQUEST_COLUMNS.filter((name) => name !== 'candidates').join(', ');

/**
 * Returns JSON lines in no order. If the span holds more than `maxAds` ads, a random sample of the logs stays complete
 * and the rest keep only their shown ads.
 */
export function readLogs(store: Store, matureBefore: number, span: LogSpan, maxAds: number): Promise<Uint8Array> {
  return store.bytes(
    `SELECT ${PLAIN_COLUMNS}, extra, time, shown, mechanism, intent_as_of,
       cityHash64(id, time) % 10000 >= {completeShare:Float64} * 10000 AS partial,
       arrayFilter(ad -> NOT partial OR has(shown.unit_id, ad.unit_id), candidates) AS ads,
       mapApply((name, cells) -> (name, arrayFilter((cell, ad) -> NOT partial OR has(shown.unit_id, ad.unit_id), cells, candidates)),
         candidate_extra) AS ads_extra
     FROM auction_outcomes WHERE ${IS_MATURE} AND ${IN_SPAN} ${WITHOUT_RETRIES} SETTINGS max_block_size = 1024`,
    { matureBefore, first: span.first, last: span.last, completeShare: maxAds / Math.max(1, span.ads) },
    'JSONEachRow',
  );
}

const IS_UNIT_CHURN = "level = 'unit' AND task = 'churn'";
const INTENTS = `SELECT as_of, unit_id, intent FROM daily_scores WHERE ${IS_UNIT_CHURN} AND notEmpty(intent)`;

export async function findNewestIntentDay(store: Store): Promise<string | null> {
  const [{ day }] = await store.query<{ day: string | null }>(
    `SELECT maxOrNull(as_of) AS day FROM scored_days WHERE ${IS_UNIT_CHURN}`,
  );
  return day;
}

export async function loadIntents(store: Store, day: string): Promise<Map<string, IntentRow['intent']>> {
  const intents = new Map<string, IntentRow['intent']>();
  for await (const rows of store.stream<IntentRow>(`${INTENTS} AND as_of = {day:Date}`, { day })) {
    for (const { unit_id, intent } of rows) intents.set(unit_id, intent);
  }
  return intents;
}

/** Returns JSON lines of the intents of the units that bid in the span, from the span's last day backwards. */
export function readIntents(store: Store, { first, last }: LogSpan, limit: number): Promise<Uint8Array> {
  return store.bytes(
    `${INTENTS} AND as_of <= toDate(parseDateTime64BestEffort({last:String}))
     AND unit_id IN (SELECT arrayJoin(candidates.unit_id) FROM auctions WHERE ${IN_SPAN})
     ORDER BY as_of DESC, unit_id, source LIMIT {limit:UInt32}`,
    { first, last, limit },
    'JSONEachRow',
  );
}

const PER_REQUEST = {
  rpm: 'ad.clicked * ad.cpc',
  ctr: 'ad.clicked',
  acr: 'ad.carted',
  cvr: 'ad.converted',
  gpm: 'ad.gmv',
};

/** Returns the statistics of each mechanism that adkeep served in this period, with the feedback so far. */
export function loadArmStatistics(store: Store, first: string, last: string): Promise<ArmStatistics[]> {
  const aggregate = (statistic: string): string =>
    `map(${Object.entries(PER_REQUEST).map(([metric, each]) => `'${metric}', ${statistic}(arraySum(ad -> toFloat64(${each}), shown))`)})`;
  return store.query(
    `SELECT mechanism, count() AS auctions, count(exploration) AS explored, ${aggregate('avg')} AS means, ${aggregate('varPop')} AS variances
     FROM (SELECT mechanism, exploration, shown FROM auction_outcomes WHERE mechanism != '' AND ${IN_SPAN} LIMIT 1 BY id)
     GROUP BY mechanism`,
    { first, last },
  );
}

/** Keeps the newest `limit` auctions. Feedback goes with its auction, or after a day if none has come. */
export async function trimBuffer(store: Store, limit: number): Promise<void> {
  const [oldest] = await store.query<{ time: string }>(
    'SELECT time FROM auctions FINAL ORDER BY time DESC LIMIT 1 OFFSET {offset:UInt64}',
    { offset: limit - 1 },
  );
  // A plain DELETE frees the disk only when parts merge, and large ones here never do.
  const older = 'time < parseDateTime64BestEffort({time:String})';
  if (oldest) await store.execute(`ALTER TABLE auctions DELETE WHERE ${older} SETTINGS mutations_sync = 1`, oldest);
  const orphans = 'received < now() - INTERVAL 1 DAY AND auction_id NOT IN (SELECT id FROM auctions)';
  if ((await store.query(`SELECT 1 FROM feedback WHERE ${orphans} LIMIT 1`)).length > 0) {
    await store.execute(`DELETE FROM feedback WHERE ${orphans}`);
  }
}
