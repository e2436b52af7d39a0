/** Reads the spend from which holds are judged, and keeps the holds and the users' releases of them. */
import type { Day, DayRange } from '../../base/day.ts';
import { NEVER } from '../../base/day.ts';
import { chunkIds, type Params } from '../../platform/clickhouse/engine.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import { convertedReportsSql } from '../reports/store.ts';
import type { Absence, Outlier, UnitSpend } from './hold.ts';
import { MIN_JUMP } from './outliers.ts';

/** Some of a source's advertisers: those whose hash, as a share of its range, is from `low` up to `high`. */
export interface Slice extends DayRange {
  source: string;
  low: number;
  high: number;
}

const IN_SLICE = `source = {source:String} AND day BETWEEN {from:UInt16} AND {through:UInt16}
  AND bucket >= {low:UInt64} AND bucket < {high:UInt64}`;

const toParams = (slice: Slice): Params => ({
  ...slice,
  low: Math.floor(slice.low * 2 ** 32),
  high: Math.floor(slice.high * 2 ** 32),
});

function selectSpend(store: Store, where: string, params: Params): Promise<UnitSpend[]> {
  const sorted = (column: string): string => `arraySort((_, at) -> at, groupArray(${column}), groupArray(day))`;
  return store.query(
    `SELECT unit_id, coalesce(nullIf(argMaxIf(advertiser, day, advertiser != ''), ''), unit_id) AS advertiser_id,
       min(end_day) AS endDay, ${sorted('day')} AS days, ${sorted('day_cost')} AS costs, ${sorted('day_clicks')} AS clicks
     FROM (
       SELECT unit_id, day, max(advertiser_id) AS advertiser, toUInt16(min(end_date)) AS end_day,
         toFloat64(sum(cost)) AS day_cost, sum(clicks) AS day_clicks
       FROM ${convertedReportsSql(where)} GROUP BY unit_id, day HAVING day_cost > 0)
     GROUP BY unit_id ORDER BY unit_id`,
    params,
  );
}

export const loadSpend = (store: Store, slice: Slice): Promise<UnitSpend[]> =>
  selectSpend(store, IN_SLICE, toParams(slice));

/**
 * Loads only the units that may have an outlier from the day `since` on: a cost far above their previous three, or a
 * first one above `minFirst`.
 */
export async function loadJumpySpend(store: Store, slice: Slice, since: Day, minFirst: number): Promise<UnitSpend[]> {
  const previous = [1, 2, 3].map((shift) => `arrayShiftRight(costs, ${shift})`);
  const jumpy = await store.query<{ unit_id: string; buckets: number[] }>(
    `SELECT unit_id, buckets FROM (
       SELECT unit_id, groupUniqArray(bucket) AS buckets,
         maxResample(${slice.from}, ${slice.through + 1}, 1)(toFloat32(cost), day) AS daily,
         arrayFilter(value -> value > 0, daily) AS costs,
         arrayFilter((_, value) -> value > 0, range(${slice.from}, ${slice.through + 1}), daily) AS days
       FROM reports WHERE ${IN_SLICE} GROUP BY unit_id)
     WHERE arrayExists(
       (at, value, a, b, c) -> at >= {since:UInt16} AND value >= if(a > 0, ${MIN_JUMP} * greatest(a, b, c), {minFirst:Float64}),
       days, costs, ${previous})`,
    { ...toParams(slice), since, minFirst },
  );
  const bucketsByUnit = new Map(jumpy.map(({ unit_id, buckets }) => [unit_id, buckets]));
  // The buckets are in the table's key, and the units are not.
  const where = `${IN_SLICE} AND bucket IN {buckets:Array(UInt32)} AND unit_id IN {ids:Array(String)}`;
  const units: UnitSpend[][] = [];
  for (const ids of chunkIds(bucketsByUnit.keys())) {
    const buckets = [...new Set(ids.flatMap((id) => bucketsByUnit.get(id) ?? []))];
    units.push(await selectSpend(store, where, { ...toParams(slice), ids, buckets }));
  }
  return units.flat();
}

/** The holds that begin on one day. */
export interface DayHolds {
  source: string;
  day: Day;
  absences: (Omit<Absence, 'first'> & { advertiser_id: string })[];
  outliers: Omit<Outlier, 'day'>[];
}

/** Lists the days that have holds, in order, for one source or for all. */
export function listHolds(store: Store, source: string | undefined, { from, through }: DayRange): Promise<DayHolds[]> {
  return store.query(
    `SELECT * EXCEPT derived FROM holds FINAL
     WHERE ${source === undefined ? 'true' : 'source = {source:String}'} AND day BETWEEN {from:Int32} AND {through:Int32}
       AND (notEmpty(absences) OR notEmpty(outliers)) ORDER BY source, day`,
    { source: source ?? '', from, through },
  );
}

/** For each day, the table keeps the row with the highest `version`. */
export const saveHolds = (store: Store, holds: DayHolds[], version: number): Promise<void> =>
  store.insert(
    'holds',
    holds.map((row) => ({ ...row, derived: version })),
  );

/** What is held on one day, in numbers. */
export interface HoldSummary {
  source: string;
  day: Day;
  /** The last day of the longest absence. */
  last: Day;
  advertisers: number;
  /** How many of the advertisers have really stopped, and from which day that is known. */
  stopped: number;
  stoppedOn: Day;
  values: number;
}

export function listHoldSummaries(store: Store): Promise<HoldSummary[]> {
  return store.query(
    `SELECT source, day, greatest(day, arrayMax(absences.last)) AS last, length(absences) AS advertisers,
       arrayCount(on -> on != ${NEVER}, absences.stoppedOn) AS stopped, arrayMin(absences.stoppedOn) AS stoppedOn,
       length(outliers) AS values
     FROM holds FINAL WHERE notEmpty(absences) OR notEmpty(outliers) ORDER BY source, day`,
  );
}

/** `id` is a unit or an advertiser, or is empty for all that the day holds. */
export interface Release {
  source: string;
  day: Day;
  id: string;
}

export const addReleases = (store: Store, releases: Release[]): Promise<void> => store.insert('releases', releases);

export const deleteReleases = (store: Store, source: string, days: DayRange): Promise<void> =>
  store.execute(
    'DELETE FROM releases WHERE source = {source:String} AND day BETWEEN {from:Int32} AND {through:Int32}',
    {
      source,
      ...days,
    },
  );

export const listReleases = (store: Store, source: string): Promise<Release[]> =>
  store.query('SELECT * FROM releases WHERE source = {source:String}', { source });
