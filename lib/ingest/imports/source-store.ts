/** What a source holds that a new export is compared with. */
import type { Day, DayRange } from '../../base/day.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import { currentReportsSql } from '../reports/store.ts';
import type { UnitFacts } from './source-units.ts';

/** Loads a source's units, or only those in `unitIds`, with their costs on the days of `range` in their own currency. */
export async function loadUnitFacts(
  store: Store,
  source: string,
  range: DayRange,
  unitIds?: string[],
): Promise<UnitFacts[]> {
  const where = `source = {source:String} ${unitIds ? 'AND unit_id IN {ids:Array(String)}' : ''}`;
  const params = { source, ids: unitIds ?? [], ...range };
  const [units, costs] = await Promise.all([
    // A unit of an export that names no account has its source in that place.
    store.query<Omit<UnitFacts, 'costs'>>(
      `SELECT unit_id AS id, groupUniqArrayIf(unit_name, unit_name != '') AS names,
         nullIf(argMaxIf(advertiser_id, last_day, advertiser_id NOT IN ('', source)), '') AS advertiser
       FROM unit_facts WHERE ${where} GROUP BY unit_id ORDER BY unit_id`,
      params,
    ),
    store.query<{ unit_id: string; days: [Day, number][] }>(
      `SELECT unit_id, groupArray([day, total]) AS days FROM (
         SELECT unit_id, day, toFloat64(sum(cost)) AS total
         FROM ${currentReportsSql(`${where} AND day BETWEEN {from:Int32} AND {through:Int32}`)} GROUP BY unit_id, day)
       GROUP BY unit_id`,
      params,
    ),
  ]);
  const costsByUnit = new Map(costs.map(({ unit_id, days }) => [unit_id, days]));
  return units.map((unit) => ({ ...unit, costs: new Map(costsByUnit.get(unit.id)) }));
}

/** Lists the sources that have actions and no report yet. */
export async function listUnreportedSources(store: Store): Promise<string[]> {
  const rows = await store.query<{ source: string }>(
    'SELECT source FROM unit_facts GROUP BY source HAVING NOT max(reported)',
  );
  return rows.map(({ source }) => source);
}
