/**
 * The reports table. Writers only append, and so need no lock; readers pick the current versions. Every list of columns
 * here comes from schemas/report.avsc.
 */
import type { Field } from '../../../schemas/avro.ts';
import { type Report, reportSchema } from '../../../schemas/generated.ts';
import { type Day, type DayRange, NEVER } from '../../base/day.ts';
import { chunkIds } from '../../platform/clickhouse/engine.ts';
import { nativeEncoder } from '../../platform/clickhouse/native-encoder.ts';
import {
  byte,
  type EncodedRows,
  long,
  rowEncoder,
  schemaWriters,
  short,
  toDateValue,
} from '../../platform/clickhouse/row-binary.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import { convertReportsSql, rateSql } from '../currency/store.ts';
import type { DayTotals } from '../days/totals.ts';
import type { Delivery } from '../deliveries.ts';
import { sliceDays } from './slices.ts';

const isMeasure = ({ type }: Field): boolean => [type].flat().includes('double');

export const FIELDS = reportSchema.fields.map(({ name }) => name);
export const MEASURES = reportSchema.fields.filter(isMeasure).map(({ name }) => name);
/** The rows of one file that agree in these fields add up to one version. */
export const VERSION_KEY = ['source', 'date', 'unit_id', 'segment', 'reported_at'];

/** The models read this many of a source's signals. */
const MAX_SIGNALS = 64;

/** A hash of what a score reads of a report besides its measures. */
const DETAILS = 'cityHash64(currency, end_date, mapSort(signals))';

const IN_RANGE = 'day BETWEEN {from:UInt16} AND {through:UInt16}';

const WRITERS = { ...schemaWriters(reportSchema), delivery: long, arrival: long, from_file: byte, known: short };
const encodeFileRows = rowEncoder<Report>(WRITERS);
const encodeBatch = nativeEncoder<Report>({ ...WRITERS, signals: 'numberMap' });

/** `getKnownDay` gives the first day whose score may use a streamed restatement. A file's is set when it is published. */
export function encodeReports(
  reports: Report[],
  delivery: Delivery,
  getKnownDay = (_: Report): Day => 0,
  arrivedAt?: number[],
): EncodedRows {
  const isFile = delivery.offset !== undefined;
  // A late report is placed just before its first arrival, so that it cannot pass one that arrived with it.
  const getStart = (index: number): number =>
    arrivedAt ? Math.max(0, 1000 * arrivedAt[index] - reports.length) : delivery.id;
  return (isFile ? encodeFileRows : encodeBatch)(reports, {
    source: (report) => report.source ?? delivery.source,
    delivery: () => delivery.id,
    arrival: (_, index) => getStart(index) + (isFile ? 0 : index),
    from_file: () => isFile,
    known: getKnownDay,
  });
}

/**
 * Builds a subquery for the current reports among those that meet `where`, which must keep or drop whole unit-days.
 * The rows that it returns for one unit-day (`unit_day` is its hash) add up. The numbered rules are in versions.ts.
 */
export function currentReportsSql(where: string): string {
  // Most unit-days have a single row, and need none of the rules.
  const contested = `SELECT unit_day FROM reports WHERE (${where}) GROUP BY unit_day HAVING count() > 1`;
  // Rule 1 gives each distinct row one time of arrival. `lateness` packs the stamp and the arrival into one integer,
  // which compares several times faster than a tuple.
  const versions = `
    SELECT unit_day, segment, reported_at, content, toUnixTimestamp64Milli(reported_at) > 0 AS is_stamped,
      if(max(from_file), maxIf(arrival, from_file), min(arrival)) AS arrived,
      bitShiftLeft(toUInt128(toUnixTimestamp64Milli(reported_at)), 64) + arrived AS lateness
    FROM reports WHERE (${where}) AND unit_day IN (${contested})
    GROUP BY unit_day, segment, reported_at, content`;
  // Rule 2 picks each segment's winner: the row with the latest stamp, unless a row without a stamp arrived after it.
  const segments = `
    SELECT unit_day, segment = '' AS is_whole,
      toUInt64(maxIf(lateness, is_stamped)) AS stamped_at, maxIf(arrived, NOT is_stamped) AS plain_at,
      greatest(stamped_at, plain_at) AS won_at,
      if(plain_at > stamped_at, argMaxIf(content, arrived, NOT is_stamped), argMax(content, lateness)) AS winner
    FROM (${versions}) GROUP BY unit_day, segment`;
  // Rule 3 drops the segments that are older than the whole day, and the whole day if it is older than a segment.
  const winners = `
    SELECT arrayJoin(arrayFilter((_, at, whole) -> at >= if(whole, segment_at, whole_at), contents, times, wholes))
    FROM (
      SELECT groupArray(winner) AS contents, groupArray(won_at) AS times, groupArray(is_whole) AS wholes,
        maxIf(won_at, is_whole) AS whole_at, maxIf(won_at, NOT is_whole) AS segment_at
      FROM (${segments}) GROUP BY unit_day)`;
  return `(
    SELECT *, unit_day FROM reports WHERE (${where}) AND unit_day NOT IN (${contested})
    UNION ALL
    SELECT *, unit_day FROM reports WHERE (${where}) AND content IN (${winners}) LIMIT 1 BY content)`;
}

/** The same, with all money in the reporting currency at the latest rates. Use it wherever money is added up or shown. */
export const convertedReportsSql = (where: string): string => convertReportsSql(currentReportsSql(where));

/** Lists the signals that a source had by this day, oldest first. */
export async function listSignalNames(store: Store, source: string, through: Day): Promise<string[]> {
  const rows = await store.query<{ name: string }>(
    `SELECT name FROM signal_names WHERE source = {source:String} AND first_day <= {through:UInt16}
     GROUP BY name ORDER BY min(first_day), name LIMIT ${MAX_SIGNALS}`,
    { source, through },
  );
  return rows.map(({ name }) => name);
}

/**
 * Counts a delivery's rows that lie in unit-days whose totals it changed. A file's rows are counted as they were
 * staged, before equal keys were summed. With `buckets`, only those parts of the days are read.
 */
async function countChangedRows(
  store: Store,
  table: 'reports' | 'staged_reports',
  delivery: number,
  range: DayRange,
  buckets?: number[],
): Promise<number> {
  const params = { delivery, buckets: buckets ?? [], ...range };
  const scope = buckets ? `${IN_RANGE} AND bucket IN {buckets:Array(UInt32)}` : IN_RANGE;
  const touched = `${scope} AND unit_day IN (SELECT unit_day FROM reports WHERE ${scope} AND delivery = {delivery:UInt64})`;
  const before = `${touched} AND delivery < {delivery:UInt64}`;
  const after = `${touched} AND delivery <= {delivery:UInt64}`;
  const isChanged = `unit_day IN (
    SELECT unit_day FROM (
      SELECT *, -1 AS sign FROM ${currentReportsSql(before)}
      UNION ALL SELECT *, 1 AS sign FROM ${currentReportsSql(after)})
    GROUP BY unit_day
    HAVING min(sign) = 1 OR groupBitOrIf(${DETAILS}, sign = 1) != groupBitOrIf(${DETAILS}, sign = -1) OR ${MEASURES.map((name) => `abs(toFloat64(sum(sign * ${name}))) > 1e-7`).join(' OR ')})`;

  const [{ earlier }] = await store.query<{ earlier: number }>(
    `SELECT count() AS earlier FROM reports WHERE ${before}`,
    params,
  );
  // Equal rows add up in a file. In a batch, a row counts only the first time that it is seen.
  const isUnseen = `content NOT IN (SELECT content FROM reports WHERE ${before})`;
  const { count, condition } =
    table === 'reports'
      ? { count: 'uniqExact(content)', condition: earlier ? `${isUnseen} AND ${isChanged}` : 'true' }
      : { count: 'count()', condition: earlier ? isChanged : touched };
  const [{ stored }] = await store.query<{ stored: number }>(
    `SELECT ${count} AS stored FROM ${table} WHERE ${scope} AND delivery = {delivery:UInt64} AND ${condition}`,
    params,
  );
  return stored;
}

/** More units than this are spread over most of a day's rows, so looking up their buckets would save nothing. */
const MAX_UNITS_FOR_LOOKUP = 500;

/** Lists every bucket in which these units have rows, or returns undefined if they are too many. */
async function findBuckets(store: Store, unitIds: Set<string>): Promise<number[] | undefined> {
  const [ids, secondChunk] = chunkIds(unitIds);
  if (secondChunk || ids.length > MAX_UNITS_FOR_LOOKUP) return undefined;
  const sql = 'SELECT DISTINCT bucket FROM unit_facts WHERE unit_id IN {ids:Array(String)}';
  return (await store.query<{ bucket: number }>(sql, { ids })).map(({ bucket }) => bucket);
}

/** Counts the reports of a stored batch that changed a total. */
export async function countNewReports(store: Store, delivery: number, reports: Report[]): Promise<number> {
  const days = [...new Set(reports.map(({ date }) => toDateValue(date)))];
  const range = { from: Math.min(...days), through: Math.max(...days) };
  const buckets = await findBuckets(store, new Set(reports.map(({ unit_id }) => unit_id)));
  return Math.min(reports.length, await countChangedRows(store, 'reports', delivery, range, buckets));
}

/** Builds the expression that merges one field over the staged rows of a version. */
function aggregateSql(field: Field): string {
  const { name, format } = field;
  if ([...VERSION_KEY, 'currency'].includes(name)) return name;
  // A signal, such as a balance, is repeated on each row of its unit and day.
  if (format === 'signal') return `avgMap(staged.${name})`;
  if (!isMeasure(field)) return `max(staged.${name})`;
  const total = `sum(staged.${name})`;
  // The order of a sum of doubles changes its last digits, which would make equal files differ, so it is rounded.
  return format === 'money' ? `toDecimal64(${total}, 6)` : `if(count() > 1, round(${total}, 6), ${total})`;
}

const AGGREGATED_FIELDS = reportSchema.fields.map((field) => `${aggregateSql(field)} AS ${field.name}`);

/** Money in different currencies cannot be summed into one version, so each currency becomes a segment of its own. */
const splitByCurrencySql = (versions: string): string => `(
  SELECT * EXCEPT currencies REPLACE if(currencies > 1, trim(concat(segment, ' ', currency)), segment) AS segment
  FROM (SELECT *, count() OVER (PARTITION BY ${VERSION_KEY}) AS currencies FROM ${versions}))`;

/**
 * A file's restatement is known from the day of its stamp, but never on a day that was already closed without it.
 * Readers cap this at the last day that was closed once the file was in.
 */
const KNOWN_DAY = `if(toUnixTimestamp64Milli(reported_at) = 0, ${NEVER}, greatest(
  toUInt16(toDate(reported_at, {timeZone:String})),
  arrayElement({closed:Array(UInt16)}, indexOf({sources:Array(String)}, source)) + 1))`;

interface StagedFile {
  id: number;
  timeZone: string;
  /** Each source's last closed day before this file. */
  lastClosed: Map<string, Day>;
}

/**
 * Sums a staged file into `reports`, without the unit-days that it only repeats, and returns how many of its rows
 * changed a total. It is safe to run again.
 */
export async function publishReports(store: Store, { id, timeZone, lastClosed }: StagedFile): Promise<number> {
  const days = await store.query<{ day: Day; rows: number }>(
    'SELECT day, count() AS rows FROM staged_reports WHERE delivery = {id:UInt64} GROUP BY day ORDER BY day',
    { id },
  );
  const staged = `staged_reports AS staged WHERE delivery = {id:UInt64} AND ${IN_RANGE}`;
  const isOlder = `${IN_RANGE} AND delivery < {id:UInt64} AND source IN (SELECT staged.source FROM ${staged})`;
  let stored = 0;
  for (const range of sliceDays(days)) {
    const params = { id, timeZone, ...range, sources: [...lastClosed.keys()], closed: [...lastClosed.values()] };
    const [{ rows, needsSums, currencies, overlaps }] = await store.query<Record<string, number>>(
      `SELECT count() AS rows, rows > uniqExact(cityHash64(${VERSION_KEY})) AS needsSums, uniqExact(currency) AS currencies,
         (SELECT count() FROM reports WHERE ${isOlder}) AS overlaps
       FROM ${staged}`,
      params,
    );
    const sums = `(SELECT ${AGGREGATED_FIELDS} FROM ${staged} GROUP BY ${VERSION_KEY}, currency)`;
    const summed = currencies > 1 ? splitByCurrencySql(sums) : sums;
    const versions = needsSums ? summed : `(SELECT ${FIELDS} FROM ${staged})`;
    const changesUnitDay = `cityHash64(source, unit_id, date) IN (
      SELECT cityHash64(source, unit_id, date) FROM ${versions}
      WHERE cityHash64(${FIELDS}) NOT IN (SELECT cityHash64(${FIELDS}) FROM ${currentReportsSql(isOlder)}))`;
    await store.execute(
      `INSERT INTO reports (${FIELDS}, delivery, arrival, from_file, known)
       SELECT *, {id:UInt64}, {id:UInt64}, true, ${KNOWN_DAY} FROM ${versions}
       WHERE ${overlaps ? changesUnitDay : 'true'}
       SETTINGS optimize_on_insert = 0`,
      params,
    );
    stored += overlaps ? await countChangedRows(store, 'staged_reports', id, range) : rows;
  }
  return stored;
}

/** Sums the current reports of these days, each at its own day's exchange rate. A day without reports is left out. */
export async function sumDays(store: Store, source: string, days: Day[]): Promise<Map<Day, DayTotals>> {
  const totals = new Map<Day, DayTotals>();
  if (days.length === 0) return totals;
  const where = 'source = {source:String} AND day IN {days:Array(UInt16)}';
  const sizes = await store.query<{ day: Day; rows: number }>(
    `SELECT day, count() AS rows FROM reports WHERE ${where} GROUP BY day ORDER BY day`,
    { source, days },
  );
  for (const range of sliceDays(sizes)) {
    const sum = (reports: string): Promise<(DayTotals & { day: Day; versions: number })[]> =>
      store.query(
        `SELECT day, count() AS versions, uniqExact(cityHash64(unit_id)) AS rows, toString(sum(report.cost)) AS cost,
           uniqExactIf(cityHash64(unit_id), report.cost > 0) AS spenders,
           uniqExactIf(bucket, report.cost > 0) AS advertisers, hex(sum(content)) AS digest
         FROM ${convertReportsSql(reports, rateSql('day', '{days:Array(UInt16)}'))} AS report GROUP BY day`,
        { source, days, ...range },
      );
    // The plain sum is much cheaper, and it is right when every unit-day has a single row.
    const plainSums = await sum(`(SELECT * FROM reports WHERE ${where} AND ${IN_RANGE})`);
    const hasVersions = plainSums.some(({ versions, rows }) => versions > rows);
    const sums = hasVersions ? await sum(currentReportsSql(`${where} AND ${IN_RANGE}`)) : plainSums;
    for (const { day, versions: _, ...dayTotals } of sums) totals.set(day, dayTotals);
  }
  return totals;
}
