/**
 * Reports that equal an earlier version. The table ignores a streamed row whose `content` it has seen, which makes a
 * redelivery harmless. A report that returns to earlier figures is therefore stored again under a `content` of its own.
 */
import type { Day } from '../../base/day.ts';
import type { EncodedRows } from '../../platform/clickhouse/row-binary.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import type { Import } from '../imports/record.ts';
import { dropStaged, insertStaged } from '../imports/store.ts';
import { currentReportsSql, FIELDS, MEASURES, VERSION_KEY } from './store.ts';

interface Batch {
  id: number;
  rows: EncodedRows;
  count: number;
  sources: { source: string; days: Day[] }[];
}

const IN_DAYS = 'source IN {sources:Array(String)} AND day IN {days:Array(UInt16)}';
const STAGED = 'staged_reports WHERE delivery = {id:UInt64}';
const COLUMNS = [...FIELDS, 'delivery', 'arrival', 'from_file', 'known'];

const toParams = ({ id, sources }: Pick<Batch, 'id' | 'sources'>) => ({
  id,
  sources: sources.map(({ source }) => source),
  days: [...new Set(sources.flatMap(({ days }) => days))],
});

/** Inserts what `select` picks from the batch, which it finds in the staging table. */
async function insertThroughStaging(store: Store, batch: Batch, select: string): Promise<void> {
  try {
    await insertStaged(store, 'reports', batch.rows);
    await store.execute(`INSERT INTO reports (${COLUMNS}, content) ${select}`, toParams(batch));
  } finally {
    await dropStaged(store, 'reports', batch.id);
  }
}

/**
 * A merge may already have dropped the batch's copy of a row, so this counts the rows that are new and no others. Equal
 * rows have the same source, day and bucket, so it reads only the granules that hold the batch's advertisers in those
 * weeks. Left to choose a PREWHERE itself, ClickHouse takes longer to estimate the set's selectivity than to read them.
 */
async function hasRepeats(store: Store, batch: Batch): Promise<boolean> {
  const inBatch = `FROM reports WHERE indexHint(${IN_DAYS}) AND delivery = {id:UInt64}`;
  const [{ fresh }] = await store.query<{ fresh: number }>(
    `SELECT uniqExactIf(content, delivery = {id:UInt64}) - countIf(delivery != {id:UInt64}) AS fresh FROM reports
     PREWHERE day IN {days:Array(UInt16)} AND content IN (SELECT content ${inBatch})
     WHERE indexHint(${IN_DAYS} AND bucket IN (SELECT bucket ${inBatch}))`,
    toParams(batch),
  );
  return fresh < batch.count;
}

/** Call it once the batch is stored. It makes current each of its last words that was ignored for having been seen. */
export async function restoreEarlierVersions(store: Store, batch: Batch): Promise<void> {
  if (!(await hasRepeats(store, batch))) return;
  const current = currentReportsSql(`${IN_DAYS} AND unit_day IN (SELECT unit_day FROM ${STAGED})`);
  const lastWords = `(SELECT *, unit_day FROM ${STAGED} ORDER BY arrival DESC LIMIT 1 BY unit_day, segment, reported_at)`;
  // A stamp overrules arrival, so a stamped report can return only in place of one with the same stamp, or none.
  const ignored = `SELECT unit_day FROM ${lastWords}
    WHERE cityHash64(${FIELDS}) NOT IN (SELECT cityHash64(${FIELDS}) FROM ${current})
      AND (toUnixTimestamp64Milli(reported_at) = 0
        OR (unit_day, segment, reported_at) IN (SELECT unit_day, segment, reported_at FROM ${current})
        OR (unit_day, segment) IN (SELECT unit_day, segment FROM ${current} WHERE toUnixTimestamp64Milli(reported_at) = 0))`;
  const select = `SELECT ${COLUMNS}, cityHash64(content, delivery) FROM ${lastWords} WHERE unit_day IN (${ignored})`;
  await insertThroughStaging(store, batch, select);
}

/** Stores reports under the earlier time at which they first arrived. One that has come again since keeps that time. */
export function insertLateReports(store: Store, batch: Batch): Promise<void> {
  const isUnseen = `content NOT IN (SELECT content FROM reports WHERE ${IN_DAYS})`;
  return insertThroughStaging(store, batch, `SELECT ${COLUMNS}, content FROM ${STAGED} AND ${isUnseen}`);
}

/** Whether any report for an import's days has come since, which may have replaced some of its own. */
export async function hasLaterReports(store: Store, record: Import): Promise<boolean> {
  const sql = `SELECT 1 FROM reports WHERE ${IN_DAYS} AND delivery > {id:UInt64} LIMIT 1`;
  return (await store.query(sql, toParams(record))).length > 0;
}

/** Counts the unit-days whose figures an import replaced, by the import that had brought them, or 0 for a stream. */
export async function countReplacedReports(store: Store, record: Import): Promise<{ id: number; rows: number }[]> {
  const params = toParams(record);
  const older = `${IN_DAYS} AND delivery < {id:UInt64}`;
  if ((await store.query(`SELECT 1 FROM reports WHERE ${older} LIMIT 1`, params)).length === 0) return [];
  const touched = `unit_day IN (SELECT unit_day FROM reports WHERE ${IN_DAYS} AND delivery = {id:UInt64})`;
  const isCurrent = `content IN (SELECT content FROM ${currentReportsSql(`${IN_DAYS} AND ${touched}`)})`;
  return store.query(
    `SELECT if(from_file, delivery, 0) AS id, uniqExact(unit_day) AS rows
     FROM ${currentReportsSql(`${older} AND ${touched}`)} WHERE NOT ${isCurrent} GROUP BY id ORDER BY id`,
    params,
  );
}

/** Forecasts that count for a file that is only staged. A row with an older stamp than the stored one replaces nothing. */
export function countReportsToReplace(
  store: Store,
  staged: Pick<Import, 'id' | 'sources'>,
): Promise<{ id: number; rows: number }[]> {
  const sums = MEASURES.map((name) => `sum(${name}) AS new_${name}`);
  const differs = MEASURES.map((name) => `abs(toFloat64(new_${name}) - toFloat64(${name})) > 1e-6`).join(' OR ');
  return store.query(
    `SELECT if(from_file, delivery, 0) AS id, uniqExact(source, unit_id, date) AS rows
     FROM ${currentReportsSql(IN_DAYS)} AS stored
     JOIN (
       SELECT source, unit_id, date, segment AS new_segment, reported_at AS new_stamp, ${sums}
       FROM ${STAGED} GROUP BY ${VERSION_KEY}) AS incoming USING (source, unit_id, date)
     WHERE (toUnixTimestamp64Milli(new_stamp) = 0 OR new_stamp >= reported_at)
       AND if(new_segment = segment, ${differs}, new_segment = '' OR segment = '')
     GROUP BY id ORDER BY id`,
    toParams(staged),
  );
}
