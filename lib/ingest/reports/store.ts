/** Reports are written blind, and the current versions are picked on reading, so writers need no lock. */
import { type Report, reportSchema } from '../../../schemas/generated.ts';
import type { Day } from '../../base/day.ts';
import { byte, columnsOf, type EncodedRows, long, rowEncoder, short } from '../../platform/clickhouse/row-binary.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import { type Delivery, inSlices, type Range } from '../deliveries.ts';

const FIELDS = reportSchema.fields.map(({ name }) => name);
const MEASURES = reportSchema.fields.filter(({ type }) => [type].flat().includes('double'));
const IN_RANGE = 'day BETWEEN {from:UInt16} AND {through:UInt16}';

const encode = rowEncoder<Report>({
  ...columnsOf(reportSchema),
  delivery: long,
  arrival: long,
  from_file: byte,
  known: short,
});

/** `knownOf` gives the day from which a streamed restatement counts as known. A file's is set when it is published. */
export function encodeReports(reports: Report[], delivery: Delivery, knownOf = (_: Report): Day => 0): EncodedRows {
  const isFile = delivery.offset !== undefined;
  return encode(reports, {
    source: (report) => report.source ?? delivery.source,
    delivery: () => delivery.id,
    arrival: (_, index) => delivery.id + (isFile ? 0 : index),
    from_file: () => isFile,
    known: knownOf,
  });
}

/**
 * SQL for the current reports among those that meet `where`, which must keep or drop whole unit-days. The rows of one
 * unit-day (`unit_day` is its hash) add up. `replayVersions` in versions.ts applies the same three rules over time.
 */
export function currentReports(where: string): string {
  // Most unit-days have one row, and skip the work.
  const contested = `SELECT unit_day FROM reports WHERE (${where}) GROUP BY unit_day HAVING count() > 1`;
  // 1. A streamed row that was seen before is a redelivery. A new file may go back to earlier values.
  // `lateness` orders by stamp and then by arrival, several times faster than a tuple does.
  const versions = `
    SELECT unit_day, segment, reported_at, content, toUnixTimestamp64Milli(reported_at) > 0 AS is_stamped,
      if(max(from_file), maxIf(arrival, from_file), min(arrival)) AS arrived,
      bitShiftLeft(toUInt128(toUnixTimestamp64Milli(reported_at)), 64) + arrived AS lateness
    FROM reports WHERE (${where}) AND unit_day IN (${contested})
    GROUP BY unit_day, segment, reported_at, content`;
  // 2. A segment's version is the last to arrive, leaving out those stamped earlier than one before them.
  const segments = `
    SELECT unit_day, segment = '' AS is_whole,
      toUInt64(maxIf(lateness, is_stamped)) AS stamped_at, maxIf(arrived, NOT is_stamped) AS plain_at,
      greatest(stamped_at, plain_at) AS won_at,
      if(plain_at > stamped_at, argMaxIf(content, arrived, NOT is_stamped), argMax(content, lateness)) AS winner
    FROM (${versions}) GROUP BY unit_day, segment`;
  // 3. A whole day replaces the segments that arrived before it, and a segment replaces an earlier whole day.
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

/** Every bucket in which these units have rows. */
export async function bucketsOf(store: Store, ids: string[]): Promise<number[]> {
  const sql = 'SELECT DISTINCT bucket FROM unit_facts WHERE unit_id IN {ids:Array(String)}';
  return (await store.query<{ bucket: number }>(sql, { ids })).map(({ bucket }) => bucket);
}

/**
 * How many of a delivery's rows, as `table` has them, are in unit-days whose total it changed. Given its `buckets`, this
 * reads only those, and not the whole of its days.
 */
export async function countStored(
  store: Store,
  table: string,
  delivery: number,
  range: Range,
  buckets?: number[],
): Promise<number> {
  const params = { delivery, buckets: buckets ?? [], ...range };
  const near = buckets ? `${IN_RANGE} AND bucket IN {buckets:Array(UInt32)}` : IN_RANGE;
  const touched = `${near} AND unit_day IN (SELECT unit_day FROM reports WHERE ${near} AND delivery = {delivery:UInt64})`;
  const [before, after] = ['<', '<='].map((sign) => `${touched} AND delivery ${sign} {delivery:UInt64}`);
  const changed = `
    SELECT unit_day FROM (
      SELECT *, -1 AS sign FROM ${currentReports(before)} UNION ALL SELECT *, 1 AS sign FROM ${currentReports(after)})
    GROUP BY unit_day
    HAVING min(sign) = 1 OR ${MEASURES.map(({ name }) => `abs(toFloat64(sum(sign * ${name}))) > 1e-7`).join(' OR ')}`;

  const [{ earlier }] = await store.query<{ earlier: number }>(
    `SELECT count() AS earlier FROM reports WHERE ${before}`,
    params,
  );
  // Equal rows add up in a file. In a batch, a row counts only the first time that it is seen.
  const [count, isFirst] =
    table === 'reports'
      ? ['uniqExact(content)', `content NOT IN (SELECT content FROM reports WHERE ${before})`]
      : ['count()', 'true'];
  const [{ stored }] = await store.query<{ stored: number }>(
    `SELECT ${count} AS stored FROM ${table} WHERE ${near} AND delivery = {delivery:UInt64}
     AND ${earlier ? `${isFirst} AND unit_day IN (${changed})` : table === 'reports' ? 'true' : touched}`,
    params,
  );
  return stored;
}

const KEYS = ['source', 'date', 'unit_id', 'segment', 'reported_at'];

/** The order of a sum of doubles changes its last digits, which would make equal files differ. */
function summed({ name, format }: (typeof MEASURES)[number]): string {
  if (!MEASURES.some((measure) => measure.name === name)) return KEYS.includes(name) ? name : `max(staged.${name})`;
  const total = `sum(staged.${name})`;
  return format === 'money' ? `toDecimal64(${total}, 6)` : `if(count() > 1, round(${total}, 6), ${total})`;
}

export interface StagedFile {
  id: number;
  timeZone: string;
  /** Each source's last closed day before this file. */
  lastClosed: Map<string, Day>;
}

/** Sums a staged file into `reports`, leaving out the unit-days that it only repeats. Safe to run again. */
export async function publishReports(store: Store, { id, timeZone, lastClosed }: StagedFile): Promise<number> {
  const days = await store.query<{ day: Day; rows: number }>(
    'SELECT day, count() AS rows FROM staged_reports WHERE delivery = {id:UInt64} GROUP BY day ORDER BY day',
    { id },
  );
  let stored = 0;
  for (const range of inSlices(days)) {
    const params = { id, timeZone, ...range, sources: [...lastClosed.keys()], closed: [...lastClosed.values()] };
    const staged = `staged_reports AS staged WHERE delivery = {id:UInt64} AND ${IN_RANGE}`;
    const older = `${IN_RANGE} AND delivery < {id:UInt64} AND source IN (SELECT staged.source FROM ${staged})`;
    const [{ rows, needsSums, overlaps }] = await store.query<Record<string, number>>(
      `SELECT count() AS rows, rows > uniqExact(cityHash64(${KEYS})) AS needsSums,
         (SELECT count() FROM reports WHERE ${older}) AS overlaps
       FROM ${staged}`,
      params,
    );
    const file = needsSums
      ? `(SELECT ${reportSchema.fields.map((field) => `${summed(field)} AS ${field.name}`)} FROM ${staged} GROUP BY ${KEYS})`
      : `(SELECT ${FIELDS} FROM ${staged})`;
    const isNews = `cityHash64(source, unit_id, date) IN (
      SELECT cityHash64(source, unit_id, date) FROM ${file}
      WHERE cityHash64(${FIELDS}) NOT IN (SELECT cityHash64(${FIELDS}) FROM ${currentReports(older)}))`;
    // A stamped restatement is known from its own day, but never on a day that was closed without it. Readers cap
    // this at the last day closed once the file is in.
    const known = `if(toUnixTimestamp64Milli(reported_at) = 0, 65535, greatest(
      toUInt16(toDate(reported_at, {timeZone:String})),
      arrayElement({closed:Array(UInt16)}, indexOf({sources:Array(String)}, source)) + 1))`;
    await store.execute(
      `INSERT INTO reports (${FIELDS}, delivery, arrival, from_file, known)
       SELECT *, {id:UInt64}, {id:UInt64}, true, ${known} FROM ${file} WHERE ${overlaps ? isNews : 'true'}
       SETTINGS optimize_on_insert = 0`,
      params,
    );
    stored += overlaps ? await countStored(store, 'staged_reports', id, range) : rows;
  }
  return stored;
}

export interface DayTotals {
  /** Unit-days, those with no cost too. */
  rows: number;
  /** Exact. */
  cost: string;
  /** How many units, and how many advertisers, spent. */
  spenders: number;
  advertisers: number;
}

/** Of the given days that have reports. */
export async function sumDays(store: Store, source: string, days: Day[]): Promise<Map<Day, DayTotals>> {
  const totals = new Map<Day, DayTotals>();
  if (days.length === 0) return totals;
  const where = 'source = {source:String} AND day IN {days:Array(UInt16)}';
  const sizes = await store.query<{ day: Day; rows: number }>(
    `SELECT day, count() AS rows FROM reports WHERE ${where} GROUP BY day ORDER BY day`,
    { source, days },
  );
  for (const range of inSlices(sizes)) {
    const sum = (table: string): Promise<(DayTotals & { day: Day; versions: number })[]> =>
      store.query(
        `SELECT day, count() AS versions, uniqExact(cityHash64(unit_id)) AS rows, toString(sum(report.cost)) AS cost,
           uniqExactIf(cityHash64(unit_id), report.cost > 0) AS spenders,
           uniqExactIf(bucket, report.cost > 0) AS advertisers
         FROM ${table} AS report GROUP BY day`,
        { source, days, ...range },
      );
    let sums = await sum(`(SELECT * FROM reports WHERE ${where} AND ${IN_RANGE})`);
    if (sums.some(({ versions, rows }) => versions > rows))
      sums = await sum(currentReports(`${where} AND ${IN_RANGE}`));
    for (const { day, versions: _, ...figures } of sums) totals.set(day, figures);
  }
  return totals;
}

export async function reportsArrivedWithin(store: Store, source: string, seconds: number): Promise<boolean> {
  const rows = await store.query(
    'SELECT 1 FROM reports WHERE source = {source:String} AND delivery > {since:Int64} LIMIT 1',
    { source, since: Math.round(1000 * (Date.now() - 1000 * seconds)) },
  );
  return rows.length > 0;
}
