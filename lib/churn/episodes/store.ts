/** Finds where units' episodes start, from their stored scores. */
import type { Level } from '../../../schemas/generated.ts';
import { type Day, formatDay } from '../../base/day.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import { RULE_ID } from '../scoring/scorer.ts';
import { HISTORY_DAYS } from '../windows/history.ts';

/** Finds the last recent day, up to `through`, on which a model scored each unit below the threshold. */
export async function loadLastDaysBelowThreshold(
  store: Store,
  source: string,
  level: Level,
  ids: string[],
  through: Day,
): Promise<Map<string, Day>> {
  const rows = await store.query<{ unit_id: string; day: Day }>(
    `SELECT unit_id, toUInt16(max(as_of)) AS day FROM daily_scores
     WHERE level = {level:String} AND task = 'churn' AND source = {source:String}
       AND as_of BETWEEN {through:Date} - ${HISTORY_DAYS} AND {through:Date}
       AND unit_id IN {ids:Array(String)} AND NOT at_risk AND model != '${RULE_ID}'
     GROUP BY unit_id`,
    { source, level, ids, through: formatDay(through) },
  );
  return new Map(rows.map(({ unit_id, day }) => [unit_id, day]));
}
