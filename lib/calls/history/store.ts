/** The SQL for the history of a few units or advertisers: their daily totals, their risks and their actions. */
import type { Action, Level } from '../../../schemas/generated.ts';
import { factSubjectSql } from '../../alerts/names-store.ts';
import { type DayRange, formatDay } from '../../base/day.ts';
import type { Measure } from '../../churn/features/indicators.ts';
import { listDays } from '../../ingest/days/store.ts';
import { convertedReportsSql } from '../../ingest/reports/store.ts';
import type { Unit } from '../../ingest/units/store.ts';
import { chunkIds } from '../../platform/clickhouse/engine.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import { MEAN_RISK } from '../at-risk/store.ts';
import { loadCallNames } from '../list/store.ts';

/** Some units, or some advertisers, of one source. */
export interface Subjects {
  source: string;
  level: Level;
  ids: string[];
}

/** Selects the subjects' units. `units` is costly to scan, so an advertiser's are first narrowed down in `unit_facts`. */
function memberUnitsSql(level: Level, ofSource = 'source = {source:String}'): string {
  const inIds = 'IN {ids:Array(String)}';
  if (level === 'unit') return `units WHERE ${ofSource} AND unit_id ${inIds}`;
  const candidates = `SELECT unit_id FROM unit_facts WHERE ${ofSource} AND (advertiser_id ${inIds} OR unit_id ${inIds})`;
  return `units WHERE ${ofSource} AND unit_id IN (${candidates}) AND advertiser_id ${inIds}`;
}

/**
 * Returns one unit of each subject, for every source that has it. An advertiser has its latest name and owner, as on
 * the call list.
 */
export async function findSubjects(store: Store, level: Level, ids: string[]): Promise<Unit[]> {
  const units = await store.query<Unit>(
    `SELECT * FROM ${memberUnitsSql(level, 'true')} LIMIT 1 BY source, ${level}_id`,
    {
      ids,
    },
  );
  if (level === 'unit') return units;
  const named: Unit[] = [];
  for (const source of new Set(units.map((unit) => unit.source))) {
    const names = await loadCallNames(store, { source, level }, ids);
    for (const unit of units.filter((unit) => unit.source === source)) {
      named.push({ ...unit, ...names.get(unit.advertiser_id) });
    }
  }
  return named;
}

export const listMemberUnits = (store: Store, subjects: Subjects): Promise<Pick<Unit, 'unit_id' | 'unit_name'>[]> =>
  store.query(`SELECT unit_id, unit_name FROM ${memberUnitsSql(subjects.level)} ORDER BY unit_id`, { ...subjects });

/** Finds advertisers by part of an id or of any name that they have had, however long ago they last spent. */
export async function searchAdvertisers(store: Store, search: string, limit: number): Promise<string[]> {
  const rows = await store.query<{ id: string }>(
    `SELECT ${factSubjectSql('advertiser')} AS id FROM unit_facts
     WHERE reported AND (positionCaseInsensitiveUTF8(id, {search:String}) OR positionCaseInsensitiveUTF8(advertiser_name, {search:String}))
     GROUP BY id ORDER BY max(has([lowerUTF8(id), lowerUTF8(advertiser_name)], lowerUTF8({search:String}))) DESC, max(advertiser_name), id
     LIMIT {limit:UInt32}`,
    { search, limit },
  );
  return rows.map(({ id }) => id);
}

/** Each measure for each day of a range. A day that is not closed is unknown, and so null. */
export type DailyTotals<Name extends Measure = Measure> = Record<Name, (number | null)[]>;

/** Returns the totals of each subject, in the order of `subjects.ids`. */
export async function loadDailyTotals<Name extends Measure>(
  store: Store,
  subjects: Subjects,
  range: DayRange,
  measures: readonly Name[],
): Promise<DailyTotals<Name>[]> {
  const { source, level, ids } = subjects;
  const [days, units] = await Promise.all([
    listDays(store, source),
    level === 'unit'
      ? ids.map((id) => ({ unit_id: id, id }))
      : store.query<{ unit_id: string; id: string }>(
          `SELECT unit_id, advertiser_id AS id FROM ${memberUnitsSql(level)}`,
          {
            ...subjects,
          },
        ),
  ]);
  const closedDays = new Set(days.flatMap(({ day, state }) => (state === 'closed' ? [day] : [])));
  const emptySeries = Array.from({ length: range.through + 1 - range.from }, (_, offset) =>
    closedDays.has(range.from + offset) ? 0 : null,
  );
  const totals = ids.map(
    () => Object.fromEntries(measures.map((name) => [name, [...emptySeries]])) as DailyTotals<Name>,
  );
  const indexById = new Map(ids.map((id, index) => [id, index]));
  const subjectIndexByUnit = new Map(units.map(({ unit_id, id }) => [unit_id, indexById.get(id)]));

  const ofUnits = 'source = {source:String} AND unit_id IN {ids:Array(String)}';
  const reports = convertedReportsSql(
    `${ofUnits} AND bucket IN {buckets:Array(UInt32)} AND day BETWEEN {from:UInt16} AND {through:UInt16}`,
  );
  for (const chunk of chunkIds(subjectIndexByUnit.keys())) {
    const params = { source, ids: chunk, indexes: chunk.map((id) => subjectIndexByUnit.get(id) as number), ...range };
    const sql = `SELECT groupUniqArray(bucket) AS buckets FROM unit_facts WHERE ${ofUnits}`;
    const [{ buckets }] = await store.query<{ buckets: number[] }>(sql, params);
    const rows = await store.query<Record<Name | 'subject' | 'day', number>>(
      `SELECT transform(unit_id, {ids:Array(String)}, {indexes:Array(UInt32)}, 0) AS subject, day,
         ${measures.map((name) => `sum(report.${name}) AS ${name}`)} FROM ${reports} AS report GROUP BY subject, day`,
      { ...params, buckets },
    );
    for (const row of rows.filter(({ day }) => closedDays.has(day))) {
      for (const name of measures) (totals[row.subject][name] as number[])[row.day - range.from] += row[name];
    }
  }
  return totals;
}

export interface PastRisk {
  as_of: string;
  churn_risk: number;
}

/** Returns the risk as it was scored on each day. An advertiser's risk is the spend-weighted mean over its units. */
export function loadPastRisks(store: Store, subjects: Subjects, { from }: DayRange): Promise<PastRisk[]> {
  return store.query(
    `SELECT as_of, ${MEAN_RISK} AS churn_risk FROM daily_scores AS score
     WHERE level = 'unit' AND task = 'churn' AND source = {source:String} AND as_of >= {from:Date}
       AND unit_id IN (SELECT unit_id FROM ${memberUnitsSql(subjects.level)}) AND score.churn_risk IS NOT NULL
     GROUP BY as_of ORDER BY as_of`,
    { ...subjects, from: formatDay(from) },
  );
}

export type PastAction = Omit<Action, 'source' | 'event_id' | 'advertiser_id'> & { date: string };

const MAX_PAST_ACTIONS = 500;

/** Returns the latest actions, newest first. */
export function loadPastActions(store: Store, subjects: Subjects, { from }: DayRange): Promise<PastAction[]> {
  return store.query(
    `SELECT toDate(day) AS date, time, unit_id, target, target_id, action, old_value, new_value FROM actions FINAL
     WHERE day >= {from:UInt16} AND (source, bucket, unit_id) IN (
       SELECT source, bucket, unit_id FROM unit_facts
       WHERE source = {source:String} AND unit_id IN (SELECT unit_id FROM ${memberUnitsSql(subjects.level)}))
     ORDER BY time DESC, arrival DESC LIMIT ${MAX_PAST_ACTIONS}`,
    { ...subjects, from },
  );
}
