/** Stored scores. Readers that want one score for each unit and day use the view `daily_scores`. */
import type { Score } from '../../../schemas/generated.ts';
import { type Day, formatDay } from '../../base/day.ts';
import type { Unit } from '../../ingest/units/store.ts';
import { inChunks } from '../../platform/clickhouse/engine.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import type { Kind } from '../../registry/store.ts';
import { RULE } from './scorer.ts';

/** One model's scores of one source's day. */
export interface Scoring extends Kind {
  source: string;
  day: Day;
  model: string;
  hindsight: boolean;
  /** When it started, in milliseconds. */
  run: number;
}

const OF_SCORINGS = `level = {level:String} AND task = {task:String} AND model = {model:String}
  AND has({sources:Array(String)}, source) AND has({days:Array(Date)}, as_of)
  AND has(arrayZip({sources:Array(String)}, {days:Array(Date)}), (source, as_of))`;

/** The scorings are all by one model. */
function paramsOf(scorings: Scoring[]): Record<string, string | string[]> {
  const [{ level, task, model }] = scorings;
  const [sources, days] = [scorings.map(({ source }) => source), scorings.map(({ day }) => formatDay(day))];
  return { level, task, model, sources, days };
}

/** Call it once every shard is stored. A restatement may have left a unit of an earlier run no longer eligible. */
export async function markScored(store: Store, scoring: Scoring): Promise<void> {
  const { level, task, source, day, model, hindsight, run } = scoring;
  const [stale, params] = [`${OF_SCORINGS} AND run < {run:UInt64}`, { ...paramsOf([scoring]), run }];
  const left = await store.query(`SELECT 1 FROM scores FINAL WHERE ${stale} LIMIT 1`, params);
  if (left.length) await store.execute(`DELETE FROM scores WHERE ${stale}`, params);
  await store.insert('scored_days', [{ level, task, source, as_of: formatDay(day), model, hindsight, run }]);
}

const LISTS = {
  riskiest: 'ORDER BY coalesce(churn_risk, probability, 0) DESC, spend_at_risk DESC',
  spending: 'WHERE still_spending ORDER BY spend_at_risk DESC',
  stopping: 'WHERE still_spending AND at_risk ORDER BY churn_risk DESC',
  quiet: 'WHERE NOT still_spending ORDER BY spend_at_risk DESC',
};

/** A name that was never given is empty. */
export type NamedScore = Score & Pick<Unit, 'unit_name' | 'advertiser_name' | 'owner'>;

export type List = keyof typeof LISTS;

export async function* streamScores(
  store: Store,
  scorings: Scoring[],
  list: List,
  limit?: number,
): AsyncIterable<NamedScore[]> {
  const [id, name] = scorings[0].level === 'unit' ? ['unit_id', 'max(unit_name)'] : ['advertiser_id', "''"];
  const order = `${LISTS[list]}, window_cost DESC, source, unit_id`;
  // A short list looks up only its own names.
  const [cut, named] = limit
    ? [`${order} LIMIT {limit:UInt32}`, `${id} IN (SELECT unit_id FROM listed)`]
    : ['', 'true'];
  // Rows are wide, so blocks are kept small. Unless its ratio is 0, a sort fills half the machine before it spills.
  const sql = `WITH listed AS (SELECT * FROM (SELECT * FROM scores FINAL WHERE ${OF_SCORINGS}) ${cut})
     SELECT listed.* EXCEPT run, names.name AS unit_name, names.advertiser AS advertiser_name, names.manager AS owner
     FROM listed LEFT JOIN (
       SELECT source AS origin, ${id} AS id, ${name} AS name, max(advertiser_name) AS advertiser, max(owner) AS manager
       FROM units WHERE has({sources:Array(String)}, source) AND ${named}
       GROUP BY origin, id HAVING name || advertiser || manager != ''
     ) AS names ON listed.source = names.origin AND listed.unit_id = names.id
     ${order} SETTINGS max_block_size = 8192, max_bytes_ratio_before_external_sort = 0`;
  const params = { ...paramsOf(scorings), limit: limit ?? 0 };
  // A stream is planned on the event loop, so short lists could not be read side by side.
  if (!limit || limit > 1000) return yield* store.stream<NamedScore>(sql, params);
  const scores = await store.query<NamedScore>(sql, params);
  if (scores.length > 0) yield scores;
}

/** Those that a model made without hindsight, in order of day. Of two for one day, the later stands. */
export function firstHandScorings(store: Store, source: string, from: Day): Promise<Scoring[]> {
  return store.query(
    `SELECT * EXCEPT as_of, toUInt16(as_of) AS day FROM scored_days
     WHERE source = {source:String} AND day >= {from:Int32} AND NOT hindsight AND model != {rule:String}
     ORDER BY day, run DESC LIMIT 1 BY level, task, day`,
    { source, from, rule: RULE },
  );
}

/** The stored probability of each of these units that has one. */
export async function risksOf(store: Store, scoring: Scoring, unitIds: string[]): Promise<Map<string, number>> {
  const risks = new Map<string, number>();
  for (const ids of inChunks(unitIds)) {
    const rows = await store.query<{ unit_id: string; risk: number }>(
      `SELECT unit_id, coalesce(churn_risk, probability) AS risk FROM scores FINAL
       WHERE ${OF_SCORINGS} AND unit_id IN {ids:Array(String)}`,
      { ...paramsOf([scoring]), ids },
    );
    for (const { unit_id, risk } of rows) risks.set(unit_id, risk);
  }
  return risks;
}

export interface ScoreTotals {
  scored: number;
  still_spending: number;
  /** These two count only those still spending. */
  at_risk: number;
  spend_at_risk: number;
}

export async function scoreTotals(store: Store, scorings: Scoring[]): Promise<ScoreTotals> {
  const [totals] = await store.query<ScoreTotals>(
    `SELECT count() AS scored, countIf(s.still_spending) AS still_spending,
       countIf(s.still_spending AND s.at_risk) AS at_risk, sumIf(s.spend_at_risk, s.still_spending) AS spend_at_risk
     FROM scores AS s FINAL WHERE ${OF_SCORINGS}`,
    paramsOf(scorings),
  );
  return totals;
}
