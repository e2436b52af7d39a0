/** Reads the auction logs, with the feedback that the view `auction_outcomes` joins to them, and trims them. */

import type { Store } from '../../platform/clickhouse/store.ts';
import type { ArmFigures } from '../rollout/experiment.ts';

/** An auction whose feedback may still come must not count as one with no click. */
const RIPE = '(settled OR time <= fromUnixTimestamp64Milli({ripeBy:Int64}))';
/** An ad server that retries a request gets the same answer, and shows it once. */
const ONCE = "LIMIT 1 BY id, if(mechanism = '', toString(time), '')";

export interface Span {
  logs: number;
  ads: number;
  first: string;
  last: string;
}

/** Of the newest `most` logs that are ripe. */
export async function ripeSpan(store: Store, ripeBy: number, most: number): Promise<Span> {
  const [span] = await store.query<Span>(
    `SELECT count() AS logs, sum(size) AS ads, min(time) AS first, max(time) AS last
     FROM (SELECT time, candidates.size0 AS size FROM auctions FINAL WHERE ${RIPE} ORDER BY time DESC LIMIT {most:UInt32})`,
    { ripeBy, most },
  );
  return span;
}

const IN_SPAN = 'time BETWEEN parseDateTime64BestEffort({first:String}) AND parseDateTime64BestEffort({last:String})';

/** As JSON lines, in no order. Past `mostAds`, a random share of the logs is whole, and the rest keep only shown ads. */
export function readLogs(store: Store, ripeBy: number, span: Span, mostAds: number): Promise<Uint8Array> {
  return store.bytes(
    `SELECT id, time, slots, slot_weights, reserve, user, shown, mechanism, intent_as_of,
       cityHash64(id, time) % 10000 >= {whole:Float64} * 10000 AS partial,
       arrayFilter(ad -> NOT partial OR has(shown.unit_id, ad.unit_id), candidates) AS ads
     FROM auction_outcomes WHERE ${RIPE} AND ${IN_SPAN} ${ONCE} SETTINGS max_block_size = 1024`,
    { ripeBy, first: span.first, last: span.last, whole: mostAds / Math.max(1, span.ads) },
    'JSONEachRow',
  );
}

export interface IntentRow {
  as_of: string;
  unit_id: string;
  intent: Record<string, number>;
}

const OF_UNITS = "level = 'unit' AND task = 'churn'";
const INTENTS = `SELECT as_of, unit_id, intent FROM daily_scores WHERE ${OF_UNITS} AND notEmpty(intent)`;

export async function newestIntentDay(store: Store): Promise<string | null> {
  const [{ day }] = await store.query<{ day: string | null }>(
    `SELECT maxOrNull(as_of) AS day FROM scored_days WHERE ${OF_UNITS}`,
  );
  return day;
}

export async function intentsOn(store: Store, day: string): Promise<Map<string, IntentRow['intent']>> {
  const intents = new Map<string, IntentRow['intent']>();
  for await (const rows of store.stream<IntentRow>(`${INTENTS} AND as_of = {day:Date}`, { day })) {
    for (const { unit_id, intent } of rows) intents.set(unit_id, intent);
  }
  return intents;
}

/** As JSON lines: the newest intents, up to the span's end, of the units that bid in it. */
export function readIntents(store: Store, { first, last }: Span, most: number): Promise<Uint8Array> {
  return store.bytes(
    `${INTENTS} AND as_of <= toDate(parseDateTime64BestEffort({last:String}))
     AND unit_id IN (SELECT arrayJoin(candidates.unit_id) FROM auctions WHERE ${IN_SPAN})
     ORDER BY as_of DESC, unit_id, source LIMIT {most:UInt32}`,
    { first, last, most },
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

/** For each mechanism that adkeep served in this time, with the feedback so far. */
export function armFigures(store: Store, first: string, last: string): Promise<ArmFigures[]> {
  const over = (statistic: string): string =>
    `map(${Object.entries(PER_REQUEST).map(([metric, each]) => `'${metric}', ${statistic}(arraySum(ad -> toFloat64(${each}), shown))`)})`;
  return store.query(
    `SELECT mechanism, count() AS auctions, count(exploration) AS explored, ${over('avg')} AS means, ${over('varPop')} AS variances
     FROM (SELECT mechanism, exploration, shown FROM auction_outcomes WHERE mechanism != '' AND ${IN_SPAN} LIMIT 1 BY id)
     GROUP BY mechanism`,
    { first, last },
  );
}

/** Keeps the newest `most` auctions. Feedback goes with its auction, or after a day if none has come. */
export async function trimBuffer(store: Store, most: number): Promise<void> {
  const [oldest] = await store.query<{ time: string }>(
    'SELECT time FROM auctions FINAL ORDER BY time DESC LIMIT 1 OFFSET {offset:UInt64}',
    { offset: most - 1 },
  );
  // A plain DELETE frees the disk only when parts merge, and large ones here never do.
  const older = 'time < parseDateTime64BestEffort({time:String})';
  if (oldest) await store.execute(`ALTER TABLE auctions DELETE WHERE ${older} SETTINGS mutations_sync = 1`, oldest);
  const orphans = 'received < now() - INTERVAL 1 DAY AND auction_id NOT IN (SELECT id FROM auctions)';
  if ((await store.query(`SELECT 1 FROM feedback WHERE ${orphans} LIMIT 1`)).length > 0) {
    await store.execute(`DELETE FROM feedback WHERE ${orphans}`);
  }
}
