/** The past of a few units or advertisers, as people look at it: current totals by day, risks and actions. */
import type { Action, Level } from '../../../schemas/generated.ts';
import { formatDay } from '../../base/day.ts';
import type { Measure } from '../../churn/features/indicators.ts';
import { listDays } from '../../ingest/days/store.ts';
import type { Range } from '../../ingest/deliveries.ts';
import { currentReports } from '../../ingest/reports/store.ts';
import type { Unit } from '../../ingest/units/store.ts';
import { inChunks } from '../../platform/clickhouse/engine.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import { MEAN_RISK } from '../at-risk/store.ts';

/** Units, or advertisers, of one source. */
export interface Subjects {
  source: string;
  level: Level;
  ids: string[];
}

/** SQL for the rows of `units` that the subjects consist of. */
function members(level: Level, ofSource = 'source = {source:String}'): string {
  const asked = 'IN {ids:Array(String)}';
  if (level === 'unit') return `units WHERE ${ofSource} AND unit_id ${asked}`;
  const candidates = `SELECT unit_id FROM unit_facts WHERE ${ofSource} AND (advertiser_id ${asked} OR unit_id ${asked})`;
  return `units WHERE ${ofSource} AND unit_id IN (${candidates}) AND advertiser_id ${asked}`;
}

/** One unit for each subject in each source that knows it, a named one if there is any. */
export function describeSubjects(store: Store, level: Level, ids: string[]): Promise<Unit[]> {
  return store.query(
    `SELECT * FROM ${members(level, 'true')} ORDER BY advertiser_name DESC, owner DESC LIMIT 1 BY source, ${level}_id`,
    { ids },
  );
}

/** Each measure for each day of a range. A day that is not closed is unknown, and so null. */
export type Daily<Name extends Measure = Measure> = Record<Name, (number | null)[]>;

/** In the order of `subjects.ids`. */
export async function dailyTotals<Name extends Measure>(
  store: Store,
  subjects: Subjects,
  range: Range,
  measures: readonly Name[],
): Promise<Daily<Name>[]> {
  const { source, level, ids } = subjects;
  const [days, units] = await Promise.all([
    listDays(store, source),
    level === 'unit'
      ? ids.map((id) => ({ unit_id: id, id }))
      : store.query<{ unit_id: string; id: string }>(`SELECT unit_id, advertiser_id AS id FROM ${members(level)}`, {
          ...subjects,
        }),
  ]);
  const closed = new Set(days.flatMap(({ day, state }) => (state === 'closed' ? [day] : [])));
  const blank = Array.from({ length: range.through + 1 - range.from }, (_, at) =>
    closed.has(range.from + at) ? 0 : null,
  );
  const totals = ids.map(() => Object.fromEntries(measures.map((name) => [name, [...blank]])) as Daily<Name>);
  const placeOf = new Map(units.map(({ unit_id, id }) => [unit_id, ids.indexOf(id)]));

  const ofUnits = 'source = {source:String} AND unit_id IN {ids:Array(String)}';
  const reports = currentReports(
    `${ofUnits} AND bucket IN {buckets:Array(UInt32)} AND day BETWEEN {from:UInt16} AND {through:UInt16}`,
  );
  for (const chunk of inChunks(placeOf.keys())) {
    const params = { source, ids: chunk, places: chunk.map((id) => placeOf.get(id) as number), ...range };
    const sql = `SELECT groupUniqArray(bucket) AS buckets FROM unit_facts WHERE ${ofUnits}`;
    const [{ buckets }] = await store.query<{ buckets: number[] }>(sql, params);
    const rows = await store.query<Record<Name | 'place' | 'day', number>>(
      `SELECT transform(unit_id, {ids:Array(String)}, {places:Array(UInt32)}, 0) AS place, day,
         ${measures.map((name) => `sum(report.${name}) AS ${name}`)} FROM ${reports} AS report GROUP BY place, day`,
      { ...params, buckets },
    );
    for (const row of rows.filter(({ day }) => closed.has(day))) {
      for (const name of measures) (totals[row.place][name] as number[])[row.day - range.from] += row[name];
    }
  }
  return totals;
}

export interface PastRisk {
  as_of: string;
  churn_risk: number;
}

/** As it was scored on each day. An advertiser's is the mean of its units', weighted by their spend. */
export function pastRisks(store: Store, subjects: Subjects, { from }: Range): Promise<PastRisk[]> {
  return store.query(
    `SELECT as_of, ${MEAN_RISK} AS churn_risk FROM daily_scores AS score
     WHERE level = 'unit' AND task = 'churn' AND source = {source:String} AND as_of >= {from:Date}
       AND unit_id IN (SELECT unit_id FROM ${members(subjects.level)}) AND score.churn_risk IS NOT NULL
     GROUP BY as_of ORDER BY as_of`,
    { ...subjects, from: formatDay(from) },
  );
}

export type PastAction = Omit<Action, 'source' | 'event_id' | 'advertiser_id'> & { date: string };

/** The newest 500. */
export function pastActions(store: Store, subjects: Subjects, { from }: Range): Promise<PastAction[]> {
  return store.query(
    `SELECT toDate(day) AS date, time, unit_id, target, target_id, action, old_value, new_value FROM actions FINAL
     WHERE day >= {from:UInt16} AND (source, bucket, unit_id) IN (
       SELECT source, bucket, unit_id FROM unit_facts
       WHERE source = {source:String} AND unit_id IN (SELECT unit_id FROM ${members(subjects.level)}))
     ORDER BY time DESC, arrival DESC LIMIT 500`,
    { ...subjects, from },
  );
}
