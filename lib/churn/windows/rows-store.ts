/** Reads the windows, reports and actions of some listed units, and leaves them undecoded. */
import type { Day } from '../../base/day.ts';
import { currencyNumberSql } from '../../ingest/currency/store.ts';
import { type ChunkGatherer, gatherChunks } from '../../platform/clickhouse/bytes.ts';
import { chunkIds, type Params } from '../../platform/clickhouse/engine.ts';
import { type Columns, decodeColumns } from '../../platform/clickhouse/native-format.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import { NO_WINDOWS, type ReadPlan, type ReadRange } from './checkpoint.ts';
import { type ReportMeasure, SCORED_MEASURES, TARGETS, VERBS } from './history.ts';
import { selectHolds } from './holds.ts';
import type { PackedMarket, UnitRow } from './unpack.ts';

export type ReadParams = Params & ReadRange & { source: string; actionsThrough: Day };

interface RosterUnit extends UnitRow {
  /** The bucket of its advertiser, and lists of the buckets that hold its rows. */
  home: number;
  reports: string;
  actions: string;
  /** 1 for some unit in every part of an advertiser that is large enough to be split. */
  isLarge: number;
  /** The day of its first report and of its first action, or NEVER. */
  firstReport: Day;
  firstAction: Day;
}

/** The units to read, in order of advertiser. */
export interface Roster extends Omit<PackedMarket, 'windows' | 'reports' | 'actions'> {
  units: Columns<RosterUnit>;
  readParams: ReadParams;
}

export const OF_SOURCE = 'source = {source:String}';
/** Keeps the top 53 bits of a hash, which a JavaScript number holds exactly. */
export const hash53 = (column: string): string => `toFloat64(bitShiftRight(${column}, 11))`;
const UNIT = `${hash53('cityHash64(unit_id)')} AS unit`;

/** Matches all rows between two buckets and in some whole ones, which is cheap, and those of listed units in others. */
const ROWS = `${OF_SOURCE} AND (bucket > {low:UInt32} AND bucket < {high:UInt32} OR bucket IN {whole:Array(UInt32)}
  OR bucket IN {buckets:Array(UInt32)} AND unit_id IN {ids:Array(String)})`;

/** The network reads single precision, so only the measures that make labels need more. */
const measureSql = (name: ReportMeasure): string =>
  `${name === 'cost' || name === 'gmv' ? 'toFloat64' : 'toFloat32'}(report.${name}) AS ${name}`;

const signalNameSql = (index: number): string => `{signalNames:Array(String)}[${index + 1}]`;

function signalSql(index: number): string {
  const name = signalNameSql(index);
  return `toFloat32(if(mapContains(signals, ${name}), signals[${name}], nan)) AS signal${index}`;
}

/** Adding 0 turns the Bool `from_file` and the LowCardinality `currency` into plain numbers. */
const reportsSql = (measures: ReportMeasure[], { signalNames, rates }: Roster): string => `
  SELECT ${UNIT}, day, toUInt16(end_date) AS endDay,
    ${rates.size > 0 ? `toUInt32(${currencyNumberSql('report.currency')} + 0 * day) AS currency,` : ''}
    ${[...measures.map(measureSql), ...signalNames.map((_, index) => signalSql(index))]},
    if(empty(report.segment), 0, ${hash53('cityHash64(report.segment)')}) AS segment,
    ${hash53('report.content')} AS content, toFloat64(report.arrival) AS arrival,
    toFloat64(toUnixTimestamp64Milli(reported_at)) AS reportedAt, toUInt8(from_file + 0) AS fromFile, known
  FROM reports AS report WHERE ${ROWS} AND day BETWEEN {reportsFrom:UInt16} AND {through:UInt16}`;

/**
 * SQL for an enum's index, which is 0 for any other name. Adding `0 * day` makes it a plain column, since the decoder
 * cannot read LowCardinality.
 */
const enumIndexSql = (names: readonly string[], column: string): string =>
  `toUInt8(indexOf([${names.slice(1).map((name) => `'${name}'`)}], ${column}) + 0 * day)`;

const ACTION_COLUMNS = `${UNIT}, day, toFloat64(toUnixTimestamp64Milli(time)) AS at, toFloat64(event.arrival) AS arrival,
  ${enumIndexSql(TARGETS, 'event.target')} AS target, ${enumIndexSql(VERBS, 'action')} AS verb,
  if(target = 0 AND event.target != 'custom', CAST(event.target AS String), target_id) AS targetId,
  ifNull(toFloat64(old_value), nan) AS oldValue, ifNull(toFloat64(new_value), nan) AS newValue`;

const ACTIONS = `
  SELECT ${ACTION_COLUMNS} FROM actions AS event FINAL PREWHERE day >= {actionsFrom:Int32}
  WHERE ${ROWS} AND day <= {actionsThrough:UInt16}`;

/** The actions from before the range that still stand. The model knows a target of the user's own by its name alone. */
const STANDING_ACTIONS = `
  SELECT ${ACTION_COLUMNS} FROM actions AS event FINAL PREWHERE day < {from:Int32} WHERE ${ROWS}
  ORDER BY time DESC, event.arrival DESC LIMIT 1 BY unit_id, target, targetId, verb`;

/**
 * A read uses one thread, because several run at once. Its blocks hold a megabyte or two: each is costly to hand over,
 * but the memory of a much larger one is not reused.
 */
const limitBlocks = (rows: number): string =>
  `SETTINGS max_threads = 1, preferred_block_size_bytes = 0, max_block_size = ${rows}`;
const WINDOW_SETTINGS = limitBlocks(512);
const ROW_SETTINGS = limitBlocks(32_768);

const WINDOW_CURRENCIES = `arrayResize(arrayMap(code -> ${currencyNumberSql('code')}, currencies), length(report_days))`;

const windowsSql = ({ signalNames, rates }: Roster): string => `
  SELECT ${UNIT}, toUInt32(length(report_days)) AS reportCount, toUInt32(length(action_days)) AS actionCount,
    report_days::Array(UInt16) AS day, end_dates::Array(UInt16) AS endDay,
    ${rates.size > 0 ? `${WINDOW_CURRENCIES} AS currency,` : ''}
    ${[...SCORED_MEASURES, ...signalNames.map((_, index) => `signals[${signalNameSql(index)}] AS signal${index}`)]},
    toUInt32(length(targets)) AS targetCount, targets::Array(UInt8) AS target, target_ids AS targetId,
    action_days::Array(UInt16) AS actionDay, action_targets AS targetPlace,
    verbs::Array(UInt8) AS verb, old_values AS oldValue, new_values AS newValue
  FROM windows WHERE checkpoint = {checkpoint:UInt64} AND ${ROWS} ${WINDOW_SETTINGS}`;

/**
 * Returns the parameters of ROWS for one or more queries, which together match the units' rows. `isShard` promises that
 * these are all the units whose home bucket lies between those of the first and the last.
 */
function locateRows({ id, home, isLarge }: Roster['units'], bucketLists: string[], isShard: boolean): Params[] {
  const low = isShard ? (home[0] ?? 0) : 0;
  const high = isShard ? (home.at(-1) ?? 0) : 0;
  const whole = new Set(isShard ? [] : home);
  for (const [unit, bucket] of isShard ? [] : home.entries()) if (isLarge[unit]) whole.delete(bucket);
  const isInside = (bucket: number): boolean => (bucket > low && bucket < high) || whole.has(bucket);
  const otherBuckets = new Map<string, number[]>();
  id.forEach((unitId, unit) => {
    const list = bucketLists[unit];
    // Nearly every unit has a single bucket, which is read whole.
    if (list === '' || isInside(Number(list))) return;
    const outside = list
      .split(',')
      .map(Number)
      .filter((bucket) => !isInside(bucket));
    if (outside.length > 0) otherBuckets.set(unitId, outside);
  });
  return (otherBuckets.size > 0 ? chunkIds(otherBuckets.keys()) : [[]]).map((ids, index) => {
    const buckets = [...new Set(ids.flatMap((one) => otherBuckets.get(one) ?? []))];
    // Only the first query reads whole buckets.
    return index === 0 ? { low, high, whole: [...whole], buckets, ids } : { low, high: low, whole: [], buckets, ids };
  });
}

/** Whether every unit that has rows on the days which the plan takes from the windows is among those `found`. */
function hasEveryWindow(
  { unit, firstReport, firstAction }: Roster['units'],
  plan: ReadPlan,
  found: Set<number>,
): boolean {
  return unit.every(
    (hash, index) =>
      found.has(hash) || (firstReport[index] >= plan.reportsFrom && firstAction[index] >= plan.actionsFrom),
  );
}

/** Where each table's rows are put. */
export type Gatherers = Record<'windows' | 'reports' | 'actions', ChunkGatherer>;

const INTO_NEW_MEMORY: Gatherers = { windows: gatherChunks, reports: gatherChunks, actions: gatherChunks };

interface ReadOptions {
  measures?: ReportMeasure[];
  gather?: Gatherers;
}

export async function readPacked(
  store: Store,
  roster: Roster,
  isShard: boolean,
  { measures = SCORED_MEASURES, gather = INTO_NEW_MEMORY }: ReadOptions = {},
): Promise<PackedMarket> {
  const { readParams, units, ...rest } = roster;
  const { from, plan, signalNames } = rest;
  const { unit, id, advertiser, category, isFirst } = units;
  const params = {
    ...readParams,
    signalNames,
    checkpoint: plan.checkpoint,
    reportsFrom: Math.max(from, plan.reportsFrom),
    actionsFrom: plan.actionsFrom || from,
  };
  async function* read(sql: string, places: Params[]): AsyncGenerator<Uint8Array> {
    for (const place of places) yield* store.chunks(sql, { ...params, ...place }, 'Native');
  }
  const ofReports = locateRows(units, units.reports, isShard);
  const ofActions = locateRows(units, units.actions, isShard);
  const windowBuckets = units.reports.map((buckets, index) => buckets || units.actions[index]);
  const actionsSql = plan.actionsFrom ? ACTIONS : `(${STANDING_ACTIONS}) UNION ALL ${ACTIONS}`;
  const [windows, reports, actions] = await Promise.all([
    gather.windows(read(windowsSql(roster), plan.checkpoint ? locateRows(units, windowBuckets, isShard) : [])),
    gather.reports(read(`${reportsSql(measures, roster)} ${ROW_SETTINGS}`, ofReports)),
    gather.actions(read(`${actionsSql} ${ROW_SETTINGS}`, ofActions)),
  ]);
  // A newer checkpoint or an erasure may have removed windows since the plan was made.
  const found = decodeColumns<UnitRow>(windows, undefined, 'unit');
  if (!hasEveryWindow(units, plan, new Set(found.unit))) {
    return readPacked(store, { ...roster, plan: NO_WINDOWS }, isShard, { measures, gather });
  }
  const holds = selectHolds(rest.holds, advertiser, id);
  return { ...rest, holds, units: { unit, id, advertiser, category, isFirst }, windows, reports, actions };
}
