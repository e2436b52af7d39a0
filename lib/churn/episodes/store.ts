/** What the stored scores and actions say about units' episodes of risk. */
import type { Level, Score } from '../../../schemas/generated.ts';
import { type Day, formatDay } from '../../base/day.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import type { Kind } from '../../registry/store.ts';
import { RULE } from '../scoring/scorer.ts';
import type { Scoring } from '../scoring/store.ts';
import { HISTORY_DAYS } from '../windows/history.ts';

const OF_SERIES = 'level = {level:String} AND task = {task:String} AND source = {source:String}';

/** For each of these units that had one lately, the last day up to `through` on which it was below the threshold. */
export async function calmDays(
  store: Store,
  source: string,
  level: Level,
  ids: string[],
  through: Day,
): Promise<Map<string, Day>> {
  const rows = await store.query<{ unit_id: string; day: Day }>(
    `SELECT unit_id, toUInt16(max(as_of)) AS day FROM daily_scores
     WHERE ${OF_SERIES} AND as_of BETWEEN {through:Date} - ${HISTORY_DAYS} AND {through:Date}
       AND unit_id IN {ids:Array(String)} AND NOT at_risk AND model != '${RULE}'
     GROUP BY unit_id`,
    { source, level, task: 'churn', ids, through: formatDay(through) },
  );
  return new Map(rows.map(({ unit_id, day }) => [unit_id, day]));
}

/** In pages and in order of id, so that the look-ups for each page read one narrow range. */
export async function* scoresAtRisk(
  store: Store,
  { level, task, source, day, model }: Scoring,
): AsyncIterable<Score[]> {
  for (let after = ''; ; ) {
    const scores = await store.query<Score>(
      `SELECT * EXCEPT run FROM scores FINAL
       WHERE ${OF_SERIES} AND as_of = {day:Date} AND model = {model:String} AND unit_id > {after:String} AND at_risk
       ORDER BY unit_id LIMIT 5000`,
      { level, task, source, day: formatDay(day), model, after },
    );
    if (scores.length === 0) return;
    yield scores;
    after = scores[scores.length - 1].unit_id;
  }
}

export async function newestScore(store: Store, kind: Kind, source: string, id: string): Promise<Score | undefined> {
  const sql = `SELECT * FROM daily_scores WHERE ${OF_SERIES} AND unit_id = {id:String} ORDER BY as_of DESC LIMIT 1`;
  return (await store.query<Score>(sql, { level: kind.level, task: kind.task, source, id }))[0];
}

/** The units with actions after a day, each with the time of its last. */
export function actedAfter(store: Store, source: string, day: Day): Promise<{ unit_id: string; time: string }[]> {
  return store.query(
    `SELECT unit_id, max(actions.time) AS time FROM actions FINAL
     WHERE source = {source:String} AND day > {day:UInt16} GROUP BY unit_id`,
    { source, day },
  );
}

/** One of an advertiser's units in each source that knows it. */
export function unitsStandingFor(store: Store, advertiserId: string): Promise<{ source: string; unit_id: string }[]> {
  return store.query(
    `SELECT source, unit_id FROM unit_facts WHERE if(advertiser_id = '', unit_id, advertiser_id) = {advertiserId:String}
     LIMIT 1 BY source`,
    { advertiserId },
  );
}
