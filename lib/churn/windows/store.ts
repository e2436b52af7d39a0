/**
 * Reads advertisers' histories. Rows are kept in order of `bucket`, the hash of the advertiser that they name, so a
 * shard, which is a range of buckets, is a few contiguous reads.
 */

import type { Day } from '../../base/day.ts';
import { sumOf, thinned } from '../../base/numbers.ts';
import type { Choice } from '../../coupons/experiment.ts';
import { readCalendar } from '../../ingest/days/store.ts';
import type { Range } from '../../ingest/deliveries.ts';
import { inChunks, type Params } from '../../platform/clickhouse/engine.ts';
import { type Columns, columnsIn } from '../../platform/clickhouse/native-format.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import { MEASURES } from '../features/indicators.ts';
import type { Market } from './history.ts';
import { type Member, type PackedMarket, TARGETS, unpack, VERBS } from './unpack.ts';

/**
 * An advertiser with more units is read as several of this size, in order of unit id, so that neither memory nor a live
 * score's delay depends on it. What the model sees of a unit's siblings are ratios, which such a part estimates well.
 */
const PART_UNITS = 2000;

/** The units from one bucket and unit id to another, inclusive. */
export interface Shard {
  source: string;
  first: [number, string];
  last: [number, string];
  units: number;
  /** No advertiser is split: scores at the advertiser level need that. */
  whole: boolean;
}

const OF_SOURCE = 'source = {source:String}';
const hash53 = (column: string): string => `toFloat64(bitShiftRight(${column}, 11))`;
const UNIT = `${hash53('cityHash64(unit_id)')} AS unit`;

/** SQL for the units that `facts` picks, as they were described by `through`. `home` is their advertiser's bucket. */
function described(facts: string): string {
  const earliest = (column: string): string =>
    `argMinIf(fact.${column}, (first_day, -first_arrival), fact.${column} != '' AND first_day <= {through:UInt16})`;
  return `
    SELECT unit_id AS id, coalesce(nullIf(${earliest('advertiser_id')}, ''), id) AS advertiser,
      murmurHash3_32(advertiser) AS home, ${earliest('category')} AS category,
      groupUniqArrayIf(bucket, reported) AS reports, groupUniqArrayIf(bucket, NOT reported) AS actions
    FROM unit_facts AS fact WHERE ${OF_SOURCE} AND ${facts}
    GROUP BY unit_id HAVING min(first_day) <= {through:UInt16}`;
}

/** SQL for those units, each with its `place` in its advertiser and the `part` that this puts it in. */
function members(facts: string, kept = 'true'): string {
  return `
    SELECT *, row_number() OVER (PARTITION BY home, advertiser ORDER BY id) - 1 AS place,
      intDiv(place, {partUnits:UInt32}) AS part
    FROM (${described(facts)}) WHERE ${kept}`;
}

const partUnits = (whole: boolean): number => (whole ? 2 ** 32 - 1 : PART_UNITS);

/** Splits a source, as it was by `through`, into shards of about `size` units. */
export async function shardsOf(
  store: Store,
  source: string,
  through: Day,
  size = 20_000,
  whole = false,
): Promise<Shard[]> {
  const shards = await store.query<Pick<Shard, 'first' | 'last' | 'units'>>(
    `SELECT min((home, lowest)) AS first, max((home, highest)) AS last, sum(size) AS units
     FROM (
       SELECT home, min(id) AS lowest, max(id) AS highest, count() AS size,
         sum(size) OVER (ORDER BY home, part ROWS UNBOUNDED PRECEDING) - size AS before
       FROM (${members('true')}) GROUP BY home, part)
     GROUP BY intDiv(before, {size:UInt32}) ORDER BY first`,
    { source, through, size: Math.max(1, Math.floor(size)), partUnits: partUnits(whole) },
  );
  return shards.map((shard) => ({ source, whole, ...shard }));
}

/** The same advertisers every time, picked by their hash, with about `size` units in all. */
export async function sampleShards(
  store: Store,
  source: string,
  through: Day,
  size: number,
  whole = false,
): Promise<Shard[]> {
  const shards = await shardsOf(store, source, through, size / 4, whole);
  return thinned(shards, Math.ceil((shards.length * size) / sumOf(shards, ({ units }) => units)) || 1);
}

/** All rows between two buckets, which is the cheap way to read, and the rows of some units in other buckets. */
const ROWS = `${OF_SOURCE} AND (
  bucket > {low:UInt32} AND bucket < {high:UInt32} OR bucket IN {buckets:Array(UInt32)} AND unit_id IN {ids:Array(String)})`;

/** The network reads single precision, so only what makes a label needs more. Scores have no use for `gmv`. */
const reportsSql = (forLabels: boolean): string => `
  SELECT ${UNIT}, day, toUInt16(end_date) AS endDay, toFloat64(report.cost) AS cost,
    ${forLabels ? 'toFloat64(report.gmv)' : '0'} AS gmv,
    ${MEASURES.filter((name) => name !== 'cost').map((name) => `toFloat32(report.${name}) AS ${name}`)},
    if(empty(report.segment), 0, ${hash53('cityHash64(report.segment)')}) AS segment,
    ${hash53('report.content')} AS content, toFloat64(report.arrival) AS arrival,
    toFloat64(toUnixTimestamp64Milli(reported_at)) AS reportedAt, toUInt8(from_file + 0) AS fromFile, known
  FROM reports AS report WHERE ${ROWS} AND day BETWEEN {from:UInt16} AND {through:UInt16}`;

const placeIn = (names: string[], column: string): string =>
  `toUInt8(indexOf([${names.map((name) => `'${name}'`)}], ${column}) - 1 + 0 * day)`;

const ACTION_COLUMNS = `${UNIT}, day, toFloat64(toUnixTimestamp64Milli(time)) AS at, toFloat64(event.arrival) AS arrival,
  ${placeIn(TARGETS, 'event.target')} AS target, target_id AS targetId, ${placeIn(VERBS, 'action')} AS verb,
  ifNull(toFloat64(old_value), nan) AS oldValue, ifNull(toFloat64(new_value), nan) AS newValue`;

/** Of the actions before the range, only the last of each kind on each target still matters. */
const ACTIONS = `
  SELECT ${ACTION_COLUMNS} FROM actions AS event FINAL
  WHERE ${ROWS} AND day BETWEEN {from:UInt16} AND {actionsThrough:UInt16}
  UNION ALL
  SELECT ${ACTION_COLUMNS} FROM actions AS event FINAL PREWHERE day < {from:UInt16} WHERE ${ROWS}
  ORDER BY at DESC, arrival DESC LIMIT 1 BY unit, target, targetId, verb`;

/** Labels must know who was chosen for a coupon, in whichever source. */
const COUPONS = `
  SELECT advertiser_id, groupArray((day, arm = 'treated')::Tuple(day UInt16, treated Bool)) AS choices FROM coupons FINAL
  WHERE toUInt16(day) BETWEEN {from:UInt16} AND {through:UInt16}
    AND murmurHash3_32(advertiser_id) BETWEEN {firstBucket:UInt32} AND {lastBucket:UInt32}
  GROUP BY advertiser_id`;

type Reading = Params & Range & { source: string; actionsThrough: Day };

/** Who is to be read, in order of advertiser, with the `home` of each and lists of the buckets that keep its rows. */
interface Roster extends Omit<PackedMarket, 'reports' | 'actions'> {
  members: Columns<Member & { home: number; reports: string; actions: string }>;
  reading: Reading;
}

async function readRoster(store: Store, membersSql: string, reading: Reading): Promise<Roster> {
  const { source, through } = reading;
  const [listed, [calendar, lastClosed], imports] = await Promise.all([
    store.chunks(
      `SELECT ${hash53('cityHash64(id)')} AS unit, id, advertiser, category, home,
         place % {partUnits:UInt32} = 0 AS isFirst, 
         arrayStringConcat(member.reports, ',') AS reports, arrayStringConcat(member.actions, ',') AS actions
       FROM (${membersSql}) AS member ORDER BY home, advertiser, id`,
      reading,
      'Native',
    ),
    readCalendar(store, source, through),
    store.query<{ id: number; closed: Day }>(
      `SELECT id, held.closed AS closed FROM imports FINAL ARRAY JOIN sources AS held
       WHERE held.source = {source:String} AND kind = 'reports' AND state = 'done'`,
      { source },
    ),
  ]);
  const nobody = { unit: [], id: [], advertiser: [], category: [], home: [], isFirst: [], reports: [], actions: [] };
  const closedAfter = new Map(imports.map(({ id, closed }) => [id, closed]));
  return { source, calendar, lastClosed, closedAfter, members: { ...nobody, ...columnsIn(listed) }, reading };
}

/** One thread, since several reads run at once, and whole blocks, since each chunk is dear to hand over. */
const IN_BULK = 'max_threads = 1, preferred_block_size_bytes = 0';

/** `isShard` says that the roster has everyone who is at home between its first and its last member. */
async function pack(store: Store, roster: Roster, { isShard = true, forLabels = false } = {}): Promise<PackedMarket> {
  const { reading, members, ...rest } = roster;
  const { home, unit, id, advertiser, category, isFirst } = members;
  const [low = 0, high = 0] = isShard ? [home[0], home.at(-1)] : [];
  async function read(table: 'reports' | 'actions', sql: string): Promise<Uint8Array[]> {
    const elsewhere = new Map<string, number[]>();
    members[table].forEach((list, member) => {
      const outside = list
        ? list
            .split(',')
            .map(Number)
            .filter((bucket) => bucket <= low || bucket >= high)
        : [];
      if (outside.length > 0) elsewhere.set(id[member], outside);
    });
    const results: Uint8Array[][] = [];
    for (const ids of elsewhere.size > 0 ? inChunks(elsewhere.keys()) : [[]]) {
      const buckets = [...new Set(ids.flatMap((one) => elsewhere.get(one) ?? []))];
      const params = { ...reading, low, high: results.length === 0 ? high : low, buckets, ids };
      results.push(await store.chunks(`${sql} SETTINGS ${IN_BULK}`, params, 'Native'));
    }
    return results.flat();
  }
  const [reports, actions] = await Promise.all([read('reports', reportsSql(forLabels)), read('actions', ACTIONS)]);
  return { ...rest, members: { unit, id, advertiser, category, isFirst }, reports, actions };
}

function rosterOf(store: Store, { source, first, last, whole }: Shard, range: Range): Promise<Roster> {
  const within = (bucket: string, id: string): string =>
    `${bucket} BETWEEN {firstBucket:UInt32} AND {lastBucket:UInt32}
     AND (${bucket} > {firstBucket:UInt32} OR ${id} >= {firstId:String})
     AND (${bucket} < {lastBucket:UInt32} OR ${id} <= {lastId:String})`;
  const candidates = `unit_id IN (SELECT unit_id FROM unit_facts WHERE ${OF_SOURCE} AND ${within('bucket', 'unit_id')})`;
  const [[firstBucket, firstId], [lastBucket, lastId]] = [first, last];
  const bounds = { firstBucket, firstId, lastBucket, lastId, partUnits: partUnits(whole) };
  const reading = { source, ...range, ...bounds, actionsThrough: range.through };
  return readRoster(store, members(candidates, within('home', 'id')), reading);
}

/** Reports and actions up to `through`, with all that labels need. Hand the result to a worker, for `unpack`. */
export async function readShard(store: Store, shard: Shard, range: Range): Promise<PackedMarket> {
  const roster = await rosterOf(store, shard, range);
  const [packed, choices] = await Promise.all([
    pack(store, roster, { forLabels: true }),
    store.query<{ advertiser_id: string; choices: Choice[] }>(COUPONS, roster.reading),
  ]);
  return { ...packed, coupons: new Map(choices.map((row) => [row.advertiser_id, row.choices])) };
}

/**
 * For scoring: a way to read each piece of these shards, with whole advertisers and about `size` units. Finding a
 * shard's members takes a pass over all units, so shards are few and large, and pieces keep the memory small.
 */
export async function* piecesOf(
  store: Store,
  shards: Shard[],
  range: Range,
  size: number,
): AsyncGenerator<() => Promise<PackedMarket>> {
  for (const shard of shards) {
    const roster = await rosterOf(store, shard, range);
    const { isFirst } = roster.members;
    for (let first = 0, until = 0; first < isFirst.length; first = until) {
      until = first + size;
      while (until < isFirst.length && !isFirst[until]) until++;
      const columns = Object.entries(roster.members).map(([name, values]) => [name, values.slice(first, until)]);
      yield () => pack(store, { ...roster, members: Object.fromEntries(columns) });
    }
  }
}

/** For live scores: the advertisers of these units, with reports up to `through` and every action since. */
export async function readMarketOf(
  store: Store,
  source: string,
  unitIds: string[],
  range: Range,
  whole = false,
): Promise<Market> {
  const asked = 'IN {ids:Array(String)}';
  const candidates = `unit_id IN (
    SELECT unit_id FROM unit_facts WHERE ${OF_SOURCE}
    AND bucket IN (SELECT bucket FROM unit_facts WHERE ${OF_SOURCE} AND unit_id ${asked}))`;
  const sql = `SELECT * FROM (${members(candidates)}) QUALIFY max(id ${asked}) OVER (PARTITION BY advertiser, part)`;
  const packed: PackedMarket[] = [];
  for (const ids of unitIds.length ? inChunks(new Set(unitIds)) : [[]]) {
    const reading = { source, ...range, ids, partUnits: partUnits(whole), actionsThrough: 65_535 };
    packed.push(await pack(store, await readRoster(store, sql, reading), { isShard: false }));
  }
  // Two chunks may name units of one advertiser.
  const [{ calendar }] = packed;
  const all = unpack(packed).flatMap(({ advertisers }) => advertisers);
  return { source, calendar, advertisers: [...new Map(all.map((one) => [one.units[0].id, one])).values()] };
}
