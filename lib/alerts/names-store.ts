/** An alert keeps the names that it was raised with. Lists show the current ones, so that it follows a change of owner. */
import type { Alert } from '../../schemas/alert.ts';
import type { Level } from '../../schemas/generated.ts';
import type { Store } from '../platform/clickhouse/store.ts';

/** The id of the unit or the advertiser that a row of `unit_facts` is about. A unit that names no advertiser is its own. */
export const factSubjectSql = (level: Level): string =>
  level === 'unit' ? 'unit_id' : "if(advertiser_id = '', unit_id, advertiser_id)";

/**
 * The latest names and owner of each subject whose `source` and `id` meet the condition, so that a campaign which ended
 * under a former owner does not count.
 */
export function latestNamesSql(level: Level, where: string): string {
  const latest = (column: string): string =>
    `argMaxIf(fact.${column}, (last_day, last_arrival), fact.${column} != '') AS ${column}`;
  return `SELECT source, '${level}' AS level, ${factSubjectSql(level)} AS id, ${latest('advertiser_name')}, ${latest('owner')},
      ${level === 'unit' ? latest('unit_name') : "'' AS unit_name"}
    FROM unit_facts AS fact WHERE ${where} GROUP BY source, id`;
}

const ofBothLevels = (toSql: (level: Level) => string): string => `${toSql('unit')} UNION ALL ${toSql('advertiser')}`;

/** Whether `owner` is in the parameter of that name, in any letter case. */
export const IS_OWNER = 'has(arrayMap(name -> lowerUTF8(name), {owner:Array(String)}), lowerUTF8(owner))';

/** Only a subject that has had one of the owners at some time can have one of them now. */
const ownedSql = (level: Level): string =>
  latestNamesSql(level, `id IN (SELECT ${factSubjectSql(level)} FROM unit_facts WHERE ${IS_OWNER})`);

/** Selects the alerts whose current owner is in the parameter `owner`. */
export const HAS_OWNER = `(source, level, unit_id) IN (
  SELECT source, level, id FROM (${ofBothLevels(ownedSql)}) WHERE ${IS_OWNER})`;

type Names = Record<'source' | 'level' | 'id' | 'advertiser_name' | 'owner', string>;

export async function withCurrentNames<Listed extends Alert>(store: Store, alerts: Listed[]): Promise<Listed[]> {
  const ids = [...new Set(alerts.flatMap(({ unit_id }) => unit_id || []))];
  if (ids.length === 0) return alerts;
  const sql = ofBothLevels((level) => latestNamesSql(level, 'id IN {ids:Array(String)}'));
  const rows = await store.query<Names>(sql, { ids });
  const names = new Map(rows.map((row) => [JSON.stringify([row.source, row.level, row.id]), row]));
  return alerts.map((alert) => {
    const { advertiser_name, owner } = names.get(JSON.stringify([alert.source, alert.level, alert.unit_id])) ?? {};
    return { ...alert, ...(advertiser_name && { advertiser_name }), ...(owner && { owner }) };
  });
}
