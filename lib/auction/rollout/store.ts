/** Stores the history of the rollout, and reads what happened in each arm of a live test. */
import { decideOnce, listDecisions } from '../../platform/clickhouse/decisions.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import { IN_SPAN, OUTCOMES_IN_SPAN, WITHOUT_RETRIES } from '../logs/buffer-store.ts';
import { auctionState } from '../training/store.ts';
import type { AbTest, AuctionGroup } from './ab-test.ts';
import type { Period } from './periods.ts';
import { INITIAL_ROLLOUT, type Rollout } from './rollout.ts';
import { type MinuteCount, mergeGroups, slicePeriod } from './slices.ts';

/** Each change is a decision under its number, which is padded so that the keys sort. */
const CHANGES = 'auction/rollout/';
const NUMBER_WIDTH = 8;
const RESULTS = 'auction/test-result/';

/** The history starts from the one rollout that release 0.1.0 kept, if there is one. */
const loadOriginalRollout = async (store: Store): Promise<Rollout> => ({
  ...INITIAL_ROLLOUT,
  ...(await auctionState<Partial<Rollout>>('rollout').read(store)),
});

export interface StoredRollout {
  rollout: Rollout;
  changes: number;
}

export async function loadRollout(store: Store): Promise<StoredRollout> {
  const [last] = await store.query<{ key: string; value: string }>(
    'SELECT key, value FROM decisions WHERE startsWith(key, {prefix:String}) ORDER BY key DESC, time LIMIT 1',
    { prefix: CHANGES },
  );
  if (!last) return { rollout: await loadOriginalRollout(store), changes: 0 };
  return { rollout: JSON.parse(last.value), changes: Number(last.key.slice(CHANGES.length)) };
}

export async function loadRolloutHistory(store: Store): Promise<Rollout[]> {
  const changes = await listDecisions<Rollout>(store, CHANGES);
  return [await loadOriginalRollout(store), ...changes.map(({ value }) => value)];
}

/** Appends a change by compare-and-set. It is lost if another has been appended since `previous` was loaded. */
export async function proposeRollout(store: Store, previous: StoredRollout, next: Rollout): Promise<void> {
  await decideOnce(store, CHANGES + String(previous.changes + 1).padStart(NUMBER_WIDTH, '0'), next);
}

export const saveFinalResult = (store: Store, test: number, result: AbTest): Promise<AbTest> =>
  decideOnce(store, RESULTS + test, result);

export async function loadFinalResults(store: Store): Promise<Map<number, AbTest>> {
  const results = await listDecisions<AbTest>(store, RESULTS);
  return new Map(results.map(({ key, value }) => [Number(key.slice(RESULTS.length)), value]));
}

const PER_REQUEST = {
  rpm: 'ad.clicked * ad.cpc',
  ctr: 'ad.clicked',
  acr: 'ad.carted',
  cvr: 'ad.converted',
  gpm: 'ad.gmv',
};

const aggregate = (statistic: string): string =>
  `map(${Object.entries(PER_REQUEST).map(([metric, each]) => `'${metric}', ${statistic}(arraySum(ad -> toFloat64(${each}), shown))`)})`;

const MARKET = "JSONExtractString(extra, 'market')";
/** A champion may be a tuned GSP, so the mechanism's name alone does not tell the arm. */
const IS_CHAMPION = "model != '' OR mechanism = 'learned'";

const GROUPINGS = {
  arm: { isChampion: IS_CHAMPION, market: "''", condition: "mechanism != ''" },
  armAndMarket: { isChampion: IS_CHAMPION, market: MARKET, condition: 'true' },
  market: { isChampion: 'false', market: MARKET, condition: "market != ''" },
};

type Grouping = keyof typeof GROUPINGS;

function queryGroups(store: Store, period: Period, by: Grouping): Promise<AuctionGroup[]> {
  const { isChampion, market, condition } = GROUPINGS[by];
  return store.query(
    `SELECT isChampion, market, count() AS auctions, count(exploration) AS explored,
       ${aggregate('avg')} AS means, ${aggregate('varPop')} AS variances
     FROM (
       SELECT toBool(${isChampion}) AS isChampion, ${market} AS market, exploration, shown FROM ${OUTCOMES_IN_SPAN}
       WHERE test BETWEEN {firstTest:Int64} AND {lastTest:Int64} AND ${condition} ${WITHOUT_RETRIES}
     )
     GROUP BY isChampion, market`,
    { ...period },
  );
}

const AUCTIONS_PER_SLICE = 250_000;
/** Feedback thins out with time, so a full slice is read again only once it has grown older by this share. */
const REREAD_AGE_SHARE = 0.1;
const cachedSlices = new WeakMap<Store, Map<string, { expires: number; groups: AuctionGroup[] }>>();

/** Groups a period's auctions, with the feedback so far. */
export async function loadAuctionGroups(
  store: Store,
  period: Period,
  by: Grouping,
  auctionsPerSlice = AUCTIONS_PER_SLICE,
): Promise<AuctionGroup[]> {
  const minutes = await store.query<MinuteCount>(
    `SELECT toDateTime64(toStartOfMinute(time), 3, 'UTC') AS minute, count() AS auctions FROM auctions
     WHERE ${IN_SPAN} GROUP BY minute ORDER BY minute`,
    { ...period },
  );
  const now = Date.now();
  const cache = new Map([...(cachedSlices.get(store) ?? [])].filter(([, { expires }]) => expires > now));
  cachedSlices.set(store, cache);
  const groups: AuctionGroup[][] = [];
  for (const slice of slicePeriod(period, minutes, auctionsPerSlice)) {
    const key = JSON.stringify([slice, by]);
    const expires = now + REREAD_AGE_SHARE * (now - Date.parse(slice.last));
    const entry = cache.get(key) ?? { expires, groups: await queryGroups(store, slice, by) };
    if (slice.last !== period.last) cache.set(key, entry);
    groups.push(entry.groups);
  }
  return mergeGroups(groups.flat());
}
