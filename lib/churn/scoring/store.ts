/** Scoring's SQL. Several models may have scored a day; the view `daily_scores` gives one score for each unit and day. */
import { type Score, scoreSchema } from '../../../schemas/generated.ts';
import type { OutboxTopic } from '../../alerts/outbox/store.ts';
import { type Day, formatDay } from '../../base/day.ts';
import type { Unit } from '../../ingest/units/store.ts';
import { chunkIds } from '../../platform/clickhouse/engine.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import type { ChurnTarget } from '../training/card.ts';
import { RULE_ID } from './scorer.ts';

/** One model's scoring of one source's day. */
export interface ScoringRun extends ChurnTarget {
  source: string;
  day: Day;
  model: string;
  /** Whether the model was trained on later days. */
  hindsight: boolean;
  /** When the run started, in milliseconds since the epoch. */
  run: number;
}

const IN_SERIES = 'level = {level:String} AND task = {task:String} AND source = {source:String}';
const IN_ONE_RUN = `${IN_SERIES} AND as_of = {day:Date} AND model = {model:String}`;

/** The last condition is the exact one. The two before it let ClickHouse use the primary key. */
const IN_RUNS = `level = {level:String} AND task = {task:String} AND model = {model:String}
  AND has({sources:Array(String)}, source) AND has({days:Array(Date)}, as_of)
  AND has(arrayZip({sources:Array(String)}, {days:Array(Date)}), (source, as_of))`;

/** Builds the parameters of IN_RUNS. The runs must all be by one model. */
function toRunParams(runs: ScoringRun[]): Record<string, string | string[]> {
  const [{ level, task, model }] = runs;
  return { level, task, model, sources: runs.map(({ source }) => source), days: runs.map(({ day }) => formatDay(day)) };
}

/** An entry is a whole scored day. Scores made with hindsight are not what was known at the time, so they are not sent. */
export const scoreTopic: OutboxTopic<Score> = {
  name: 'scores',
  schema: scoreSchema,
  entries: `SELECT concatWithSeparator('/', level, task, source, toString(as_of), model, toString(run)) AS id,
      fromUnixTimestamp64Milli(toInt64(run)) AS written_at,
      toJSONString(map('level', level, 'task', task, 'source', source, 'day', toString(as_of), 'model', model)) AS body
    FROM scored_days FINAL WHERE NOT hindsight`,
  key: (score) => score.unit_id,
  expand: (store, { body }) =>
    store.stream(`SELECT * EXCEPT run FROM scores FINAL WHERE ${IN_ONE_RUN}`, body as Record<string, string>),
};

/**
 * Records a run once all its shards are stored. Any score that an earlier run of that day left behind is deleted, since
 * a restatement has made its unit ineligible.
 */
export async function markScored(store: Store, scoringRun: ScoringRun): Promise<void> {
  const { level, task, source, day, model, hindsight, run } = scoringRun;
  const isStale = `${IN_RUNS} AND run < {run:UInt64}`;
  const params = { ...toRunParams([scoringRun]), run };
  const stale = await store.query(`SELECT 1 FROM scores FINAL WHERE ${isStale} LIMIT 1`, params);
  if (stale.length > 0) await store.execute(`DELETE FROM scores WHERE ${isStale}`, params);
  await store.insert('scored_days', [{ level, task, source, as_of: formatDay(day), model, hindsight, run }]);
}

/** Lists each day's latest run by a model that had no hindsight, in order of day. */
export function listRunsWithoutHindsight(store: Store, source: string, from: Day): Promise<ScoringRun[]> {
  return store.query(
    `SELECT * EXCEPT as_of, toUInt16(as_of) AS day FROM scored_days
     WHERE source = {source:String} AND day >= {from:Int32} AND NOT hindsight AND model != {rule:String}
     ORDER BY day, run DESC LIMIT 1 BY level, task, day`,
    { source, from, rule: RULE_ID },
  );
}

const SCORE_LISTS = {
  riskiest: 'ORDER BY coalesce(churn_risk, probability, 0) DESC, spend_at_risk DESC',
  spending: 'WHERE still_spending ORDER BY spend_at_risk DESC',
  stopping: 'WHERE still_spending AND at_risk ORDER BY churn_risk DESC',
  quiet: 'WHERE NOT still_spending ORDER BY spend_at_risk DESC',
};

export type ScoreList = keyof typeof SCORE_LISTS;

/** A name that was never given is an empty string. */
export type NamedScore = Score & Pick<Unit, 'unit_name' | 'advertiser_name' | 'owner'>;

/** A list this short is read with a plain query. A stream is planned on the event loop, so streams cannot overlap. */
const MAX_UNSTREAMED_ROWS = 1000;

/** Reads the runs' scores with their names, filtered and ordered as `list` says. */
export async function* streamScores(
  store: Store,
  runs: ScoringRun[],
  list: ScoreList,
  limit?: number,
): AsyncIterable<NamedScore[]> {
  const isUnitLevel = runs[0].level === 'unit';
  const id = isUnitLevel ? 'unit_id' : 'advertiser_id';
  const name = isUnitLevel ? 'max(unit_name)' : "''";
  const order = `${SCORE_LISTS[list]}, window_cost DESC, source, unit_id`;
  // A limited list is cut before the join, and looks up only its own names.
  const cut = limit ? `${order} LIMIT {limit:UInt32}` : '';
  const isListed = limit ? `${id} IN (SELECT unit_id FROM listed)` : 'true';
  // The rows are wide, so blocks are kept small. By default a sort would fill half the machine before spilling to disk.
  const sql = `WITH listed AS (SELECT * FROM (SELECT * FROM scores FINAL WHERE ${IN_RUNS}) ${cut})
     SELECT listed.* EXCEPT run, names.name AS unit_name, names.advertiser AS advertiser_name, names.manager AS owner
     FROM listed LEFT JOIN (
       SELECT source AS origin, ${id} AS id, ${name} AS name, max(advertiser_name) AS advertiser, max(owner) AS manager
       FROM units WHERE has({sources:Array(String)}, source) AND ${isListed}
       GROUP BY origin, id HAVING name || advertiser || manager != ''
     ) AS names ON listed.source = names.origin AND listed.unit_id = names.id
     ${order} SETTINGS max_block_size = 8192, max_bytes_ratio_before_external_sort = 0`;
  const params = { ...toRunParams(runs), limit: limit ?? 0 };
  if (!limit || limit > MAX_UNSTREAMED_ROWS) return yield* store.stream<NamedScore>(sql, params);
  const scores = await store.query<NamedScore>(sql, params);
  if (scores.length > 0) yield scores;
}

const AT_RISK_PAGE_SIZE = 5000;

/** Pages through a run's scores that are at risk. They come in order of id, so each page's look-ups read one range. */
export async function* streamScoresAtRisk(store: Store, run: ScoringRun): AsyncIterable<Score[]> {
  const { level, task, source, day, model } = run;
  let after = '';
  while (true) {
    const scores = await store.query<Score>(
      `SELECT * EXCEPT run FROM scores FINAL WHERE ${IN_ONE_RUN} AND unit_id > {after:String} AND at_risk
       ORDER BY unit_id LIMIT ${AT_RISK_PAGE_SIZE}`,
      { level, task, source, day: formatDay(day), model, after },
    );
    if (scores.length === 0) return;
    yield scores;
    after = scores[scores.length - 1].unit_id;
  }
}

export async function loadLatestScore(
  store: Store,
  { level, task }: ChurnTarget,
  source: string,
  id: string,
): Promise<Score | undefined> {
  const sql = `SELECT * FROM daily_scores WHERE ${IN_SERIES} AND unit_id = {id:String} ORDER BY as_of DESC LIMIT 1`;
  return (await store.query<Score>(sql, { level, task, source, id }))[0];
}

/** Loads the probability that the run gave to each of these units, if it scored them. */
export async function loadRisks(store: Store, run: ScoringRun, unitIds: string[]): Promise<Map<string, number>> {
  const risks = new Map<string, number>();
  for (const ids of chunkIds(unitIds)) {
    const rows = await store.query<{ unit_id: string; risk: number }>(
      `SELECT unit_id, coalesce(churn_risk, probability) AS risk FROM scores FINAL
       WHERE ${IN_RUNS} AND unit_id IN {ids:Array(String)}`,
      { ...toRunParams([run]), ids },
    );
    for (const { unit_id, risk } of rows) risks.set(unit_id, risk);
  }
  return risks;
}

export interface ScoreTotals {
  scored: number;
  still_spending: number;
  /** This and `spend_at_risk` count only those that are still spending. */
  at_risk: number;
  spend_at_risk: number;
}

export async function loadScoreTotals(store: Store, runs: ScoringRun[]): Promise<ScoreTotals> {
  const [totals] = await store.query<ScoreTotals>(
    `SELECT count() AS scored, countIf(s.still_spending) AS still_spending,
       countIf(s.still_spending AND s.at_risk) AS at_risk, sumIf(s.spend_at_risk, s.still_spending) AS spend_at_risk
     FROM scores AS s FINAL WHERE ${IN_RUNS}`,
    toRunParams(runs),
  );
  return totals;
}

/** Loads the time of the last action of each unit that has acted after this day. */
export async function loadLastActionTimes(store: Store, source: string, after: Day): Promise<Map<string, string>> {
  const rows = await store.query<{ unit_id: string; time: string }>(
    `SELECT unit_id, max(actions.time) AS time FROM actions FINAL
     PREWHERE day > {after:UInt16} WHERE source = {source:String} GROUP BY unit_id`,
    { source, after },
  );
  return new Map(rows.map(({ unit_id, time }) => [unit_id, time]));
}

/** Finds one of the advertiser's units in each source. Loading that unit's history brings its siblings too. */
export function findAdvertiserUnits(
  store: Store,
  advertiserId: string,
): Promise<{ source: string; unit_id: string }[]> {
  return store.query(
    `SELECT source, unit_id FROM unit_facts WHERE if(advertiser_id = '', unit_id, advertiser_id) = {advertiserId:String}
     LIMIT 1 BY source`,
    { advertiserId },
  );
}
