/**
 * Lists the units to read, and reads their histories. Rows are stored in order of `bucket`, the hash of the advertiser that they name. A
 * shard is a range of buckets, so it takes only a few contiguous reads.
 */

import { sumBy } from 'es-toolkit';
import { sampleEvenly } from '../../base/collections.ts';
import type { Day, DayRange } from '../../base/day.ts';
import { NEVER } from '../../base/day.ts';
import { loadRatesOn } from '../../ingest/currency/store.ts';
import { loadCalendar } from '../../ingest/days/store.ts';
import { MAX_HELD_DAYS } from '../../ingest/holds/absences.ts';
import { listHolds } from '../../ingest/holds/store.ts';
import { listSignalNames } from '../../ingest/reports/store.ts';
import { chunkIds } from '../../platform/clickhouse/engine.ts';
import { decodeColumns } from '../../platform/clickhouse/native-format.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import { NO_WINDOWS, type ReadRange } from './checkpoint.ts';
import { loadReadPlan } from './checkpoint-store.ts';
import type { CouponAssignment } from './coupon-treatment.ts';
import { MAX_SIBLINGS, type MarketHistory, REPORT_MEASURES } from './history.ts';
import { type Holds, indexHolds } from './holds.ts';
import { type Gatherers, hash53, OF_SOURCE, type ReadParams, type Roster, readPacked } from './rows-store.ts';
import { type PackedMarket, splitByAdvertiser, unpack } from './unpack.ts';

/** The units from one bucket and unit id to another, inclusive. */
export interface Shard {
  source: string;
  first: [number, string];
  last: [number, string];
  units: number;
  /** If true, no advertiser is split into parts. Scores at the advertiser level need that. */
  whole: boolean;
}

/** SQL for the units that match the condition `facts`, as known on `through`. `home` is their advertiser's bucket. */
function describeUnitsSql(facts: string): string {
  const earliest = (column: string): string =>
    `argMinIf(fact.${column}, (first_day, -first_arrival), fact.${column} != '' AND first_day <= {through:UInt16})`;
  // A unit belongs to the advertiser of its latest report. Of two that name the same day, the later arrival counts.
  const latestAdvertiser = `argMaxIf(fact.advertiser_id,
    (reported, least(last_day, {through:UInt16}), if(last_day <= {through:UInt16}, last_arrival, 0), first_day),
    fact.advertiser_id != '' AND first_day <= {through:UInt16})`;
  return `
    SELECT unit_id AS id, coalesce(nullIf(${latestAdvertiser}, ''), id) AS advertiser,
      murmurHash3_32(advertiser) AS home, ${earliest('category')} AS category,
      groupUniqArrayIf(bucket, reported) AS reports, groupUniqArrayIf(bucket, NOT reported) AS actions,
      min(if(reported, first_day, ${NEVER})) AS firstReport, min(if(reported, ${NEVER}, first_day)) AS firstAction
    FROM unit_facts AS fact WHERE ${OF_SOURCE} AND ${facts}
    GROUP BY unit_id HAVING min(first_day) <= {through:UInt16}`;
}

/** SQL for those units, each with its `place` among its advertiser's units and the `part` that it falls in. */
function listUnitsSql(facts: string, kept = 'true'): string {
  return `
    SELECT *, row_number() OVER (PARTITION BY home, advertiser ORDER BY id) - 1 AS place,
      intDiv(place, {partUnits:UInt32}) AS part
    FROM (${describeUnitsSql(facts)}) WHERE ${kept}`;
}

const MAX_UINT32 = 2 ** 32 - 1;
const partUnits = (whole: boolean): number => (whole ? MAX_UINT32 : MAX_SIBLINGS);

/** Shards are cut between groups of units. Counting each bucket's units is quick, and nearly exact. */
const BUCKET_GROUPS = `
  SELECT bucket AS home, 0 AS part, min(unit_id) AS lowest, max(unit_id) AS highest, uniqExactIf(unit_id, reported) AS size
  FROM unit_facts WHERE ${OF_SOURCE} AND first_day <= {through:UInt16} GROUP BY bucket`;

/** To cut between the parts of a very large advertiser, every unit must be placed. */
const PART_GROUPS = `
  SELECT home, part, min(id) AS lowest, max(id) AS highest, count() AS size
  FROM (${listUnitsSql('true')}) GROUP BY home, part`;

const DEFAULT_SHARD_UNITS = 20_000;
/** A sample is spread over about this many shards. */
const SHARDS_PER_SAMPLE = 4;

/** Splits a source, as it was by `through`, into shards of about `size` units. */
export async function listShards(
  store: Store,
  source: string,
  through: Day,
  size = DEFAULT_SHARD_UNITS,
  whole = false,
): Promise<Shard[]> {
  const params = { source, through, size: Math.max(1, Math.floor(size)), partUnits: partUnits(whole) };
  const cut = (groupsSql: string) =>
    store.query<Pick<Shard, 'first' | 'last' | 'units'> & { largest: number }>(
      `SELECT min((home, lowest)) AS first, max((home, highest)) AS last, sum(size) AS units, max(size) AS largest
       FROM (SELECT *, sum(size) OVER (ORDER BY home, part ROWS UNBOUNDED PRECEDING) - size AS before FROM (${groupsSql}))
       GROUP BY intDiv(before, {size:UInt32}) ORDER BY first`,
      params,
    );
  let shards = await cut(BUCKET_GROUPS);
  if (shards.some(({ largest }) => largest > params.partUnits)) shards = await cut(PART_GROUPS);
  return shards.map(({ first, last, units }) => ({ source, whole, first, last, units }));
}

/** Samples about `size` units. Advertisers are picked by their hash, so the sample is the same every time. */
export async function sampleShards(
  store: Store,
  source: string,
  through: Day,
  size: number,
  whole = false,
): Promise<Shard[]> {
  const shards = await listShards(store, source, through, size / SHARDS_PER_SAMPLE, whole);
  return sampleEvenly(shards, Math.ceil((shards.length * size) / sumBy(shards, ({ units }) => units)) || 1);
}

/** Labels must know who was chosen for a coupon, in whichever source. */
const COUPONS = `
  SELECT advertiser_id,
    groupArray((day, arm = 'treated', holdout_share)::Tuple(day UInt16, treated Bool, holdoutShare Float64)) AS assignments
  FROM coupons FINAL
  WHERE toUInt16(day) BETWEEN {from:UInt16} AND {through:UInt16}
    AND murmurHash3_32(advertiser_id) BETWEEN {firstBucket:UInt32} AND {lastBucket:UInt32}
  GROUP BY advertiser_id`;

async function loadHolds(store: Store, source: string, { from, through }: DayRange): Promise<Holds> {
  const days = await listHolds(store, source, { from: from - MAX_HELD_DAYS, through });
  return indexHolds(
    days.flatMap(({ day, absences }) => absences.map((absence) => ({ ...absence, first: day }))),
    days.flatMap(({ day, outliers }) => outliers.map((outlier) => ({ ...outlier, day }))),
  );
}

/** The facts are stored in order of unit, and grouping them in that order takes little more than half the time. */
async function readRoster(store: Store, unitsSql: string, readParams: ReadParams): Promise<Roster> {
  const { source, from, through } = readParams;
  const calendarRead = loadCalendar(store, source, through);
  const [listed, [calendar, lastClosed], imports, signalNames, holds, plan, rates] = await Promise.all([
    store.bytes(
      `SELECT ${hash53('cityHash64(id)')} AS unit, id, advertiser, category, home,
         place % {partUnits:UInt32} = 0 AS isFirst, place >= ${MAX_SIBLINGS - 1} AS isLarge,
         member.firstReport::UInt16 AS firstReport, member.firstAction::UInt16 AS firstAction,
         arrayStringConcat(member.reports, ',') AS reports, arrayStringConcat(member.actions, ',') AS actions
       FROM (${unitsSql}) AS member ORDER BY home, advertiser, id
       SETTINGS optimize_aggregation_in_order = 1, max_threads = 1`,
      readParams,
      'Native',
    ),
    calendarRead,
    store.query<{ id: number; closed: Day }>(
      `SELECT id, held.closed AS closed FROM imports FINAL ARRAY JOIN sources AS held
       WHERE held.source = {source:String} AND kind = 'reports' AND state = 'done'`,
      { source },
    ),
    listSignalNames(store, source, through),
    loadHolds(store, source, readParams),
    calendarRead.then(([, lastClosed]) => loadReadPlan(store, source, readParams, lastClosed)),
    loadRatesOn(store, through),
  ]);
  const noUnits = {
    unit: [],
    id: [],
    advertiser: [],
    category: [],
    home: [],
    isFirst: [],
    isLarge: [],
    reports: [],
    actions: [],
  };
  const closedAfter = new Map(imports.map(({ id, closed }) => [id, closed]));
  const units = { ...noUnits, ...decodeColumns(listed) } as Roster['units'];
  return { source, calendar, lastClosed, closedAfter, signalNames, holds, from, plan, units, readParams, rates };
}

function readShardRoster(store: Store, { source, first, last, whole }: Shard, range: DayRange): Promise<Roster> {
  const within = (bucket: string, id: string): string =>
    `${bucket} BETWEEN {firstBucket:UInt32} AND {lastBucket:UInt32}
     AND (${bucket} > {firstBucket:UInt32} OR ${id} >= {firstId:String})
     AND (${bucket} < {lastBucket:UInt32} OR ${id} <= {lastId:String})`;
  const candidates = `unit_id IN (SELECT unit_id FROM unit_facts WHERE ${OF_SOURCE} AND ${within('bucket', 'unit_id')})`;
  const [firstBucket, firstId] = first;
  const [lastBucket, lastId] = last;
  const bounds = { firstBucket, firstId, lastBucket, lastId, partUnits: partUnits(whole) };
  const readParams = { source, ...range, ...bounds, actionsThrough: range.through };
  return readRoster(store, listUnitsSql(candidates, within('home', 'id')), readParams);
}

/** Reads a shard with everything that labels need. A worker then decodes the result with `unpack`. */
export async function readShard(store: Store, shard: Shard, range: DayRange): Promise<PackedMarket> {
  const roster = await readShardRoster(store, shard, range);
  const [packed, assignments] = await Promise.all([
    readPacked(store, { ...roster, plan: NO_WINDOWS }, true, { measures: REPORT_MEASURES }),
    store.query<{ advertiser_id: string; assignments: CouponAssignment[] }>(COUPONS, roster.readParams),
  ]);
  return { ...packed, coupons: new Map(assignments.map((row) => [row.advertiser_id, row.assignments])) };
}

export type PieceReader = (gather?: Gatherers) => Promise<PackedMarket>;

/** Yields a reader for each piece of a roster. A piece has whole advertisers and about `size` units. */
function* splitRoster(store: Store, roster: Roster, size: number, isShard: boolean): Generator<PieceReader> {
  for (const { first, until } of splitByAdvertiser(roster.units.isFirst, size)) {
    const columns = Object.entries(roster.units).map(([name, values]) => [name, values.slice(first, until)]);
    yield (gather) => readPacked(store, { ...roster, units: Object.fromEntries(columns) }, isShard, { gather });
  }
}

/**
 * Yields a reader for each piece of these shards, for scoring.
 * Listing a shard's units takes a pass over all units, so shards are few and large, and pieces keep the memory small.
 */
export async function* splitShards(
  store: Store,
  shards: Shard[],
  range: DayRange,
  size: number,
): AsyncGenerator<PieceReader> {
  for (const shard of shards) yield* splitRoster(store, await readShardRoster(store, shard, range), size, true);
}

/** Lists these units and their siblings. The ids must fit in one parameter. */
function readLiveRoster(
  store: Store,
  source: string,
  ids: string[],
  range: ReadRange,
  whole: boolean,
): Promise<Roster> {
  const asked = 'IN {ids:Array(String)}';
  const candidates = `unit_id IN (
    SELECT unit_id FROM unit_facts WHERE ${OF_SOURCE}
    AND bucket IN (SELECT bucket FROM unit_facts WHERE ${OF_SOURCE} AND unit_id ${asked}))`;
  const sql = `SELECT * FROM (${listUnitsSql(candidates)}) QUALIFY max(id ${asked}) OVER (PARTITION BY advertiser, part)`;
  return readRoster(store, sql, { source, ...range, ids, partUnits: partUnits(whole), actionsThrough: NEVER });
}

/** Like `readMarketForUnits`, but yields a reader for each piece of about `size` units, which a worker can decode. */
export async function* splitMarketForUnits(
  store: Store,
  source: string,
  unitIds: string[],
  range: ReadRange,
  { whole, size }: { whole: boolean; size: number },
): AsyncGenerator<PieceReader> {
  for (const ids of chunkIds(unitIds)) {
    yield* splitRoster(store, await readLiveRoster(store, source, ids, range, whole), size, false);
  }
}

/** Reads these units' advertisers for a live score, with their reports in the range and every action since. */
export async function readMarketForUnits(
  store: Store,
  source: string,
  unitIds: string[],
  range: ReadRange,
  whole = false,
): Promise<MarketHistory> {
  const packed: PackedMarket[] = [];
  for (const ids of unitIds.length ? chunkIds(new Set(unitIds)) : [[]]) {
    packed.push(await readPacked(store, await readLiveRoster(store, source, ids, range, whole), false));
  }
  // Two chunks may name units of one advertiser.
  const [{ calendar }] = packed;
  const all = unpack(packed).flatMap(({ advertisers }) => advertisers);
  return { source, calendar, advertisers: [...new Map(all.map((one) => [one.units[0].id, one])).values()] };
}
