/** An alert keeps the names that it was raised with. Lists show the current ones, so that it follows a change of owner. */
import type { Alert } from '../../schemas/alert.ts';
import type { Store } from '../platform/clickhouse/store.ts';

/** The latest names and owner of each unit and each advertiser among `ids`. */
function currentNamesSql(ids: string): string {
  const latest = (column: string): string =>
    `argMaxIf(fact.${column}, (last_day, last_arrival), fact.${column} != '') AS ${column}`;
  const ofLevel = (level: string, id: string): string =>
    `SELECT source, '${level}' AS level, ${id} AS subject_id, ${latest('advertiser_name')}, ${latest('owner')}
     FROM unit_facts AS fact WHERE subject_id IN ${ids} GROUP BY source, subject_id`;
  return `${ofLevel('unit', 'unit_id')} UNION ALL ${ofLevel('advertiser', "if(advertiser_id = '', unit_id, advertiser_id)")}`;
}

/** Selects the alerts whose current owner is in the parameter `owner`, in any letter case. */
export const HAS_OWNER = `(source, level, unit_id) IN (
  SELECT source, level, subject_id FROM (${currentNamesSql('(SELECT unit_id FROM alerts)')})
  WHERE has(arrayMap(name -> lowerUTF8(name), {owner:Array(String)}), lowerUTF8(owner)))`;

type Names = Record<'source' | 'level' | 'subject_id' | 'advertiser_name' | 'owner', string>;

export async function withCurrentNames<Listed extends Alert>(store: Store, alerts: Listed[]): Promise<Listed[]> {
  const ids = [...new Set(alerts.flatMap(({ unit_id }) => unit_id || []))];
  if (ids.length === 0) return alerts;
  const rows = await store.query<Names>(currentNamesSql('{ids:Array(String)}'), { ids });
  return alerts.map((alert) => {
    const { advertiser_name, owner } =
      rows.find(
        (row) => row.subject_id === alert.unit_id && row.source === alert.source && row.level === alert.level,
      ) ?? {};
    return { ...alert, ...(advertiser_name && { advertiser_name }), ...(owner && { owner }) };
  });
}
