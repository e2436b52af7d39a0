/** Reads one run's scores in the order of the list, with each advertiser's name and owner. */
import type { Level } from '../../../schemas/generated.ts';
import { chunkIds } from '../../platform/clickhouse/engine.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import type { CallScore } from '../model/score.ts';
import type { CallRun } from '../model/store.ts';
import type { CallNames, CallSource } from './call.ts';

export interface CallFilter {
  /** Include those that are not worth a call. */
  all?: boolean;
  /** In any letter case. */
  owner?: string;
  /** Part of a name or an id, in any letter case. */
  search?: string;
}

/** A unit that names no advertiser is its own. */
const factSubjectSql = (level: Level): string =>
  level === 'unit' ? 'unit_id' : "if(advertiser_id = '', unit_id, advertiser_id)";

/** The latest name and owner of each subject, so that a campaign which ended under a former owner does not count. */
function namesSql(level: Level, ids: string): string {
  const latest = (column: string): string =>
    `argMaxIf(fact.${column}, (last_day, last_arrival), fact.${column} != '') AS ${column}`;
  return `SELECT ${factSubjectSql(level)} AS id, ${latest('advertiser_name')}, ${latest('owner')},
      ${level === 'unit' ? latest('unit_name') : "'' AS unit_name"}
    FROM unit_facts AS fact WHERE source = {source:String} AND id IN ${ids} GROUP BY id`;
}

function namedScoresSql({ level }: CallRun, { all, owner, search }: CallFilter): string {
  const scores = `SELECT *, ${level}_id AS id FROM call_scores FINAL
    WHERE source = {source:String} AND as_of = toDate({day:UInt16}) AND run = {run:UInt64} AND ${all ? 'true' : 'worth_call'}`;
  const conditions = [
    owner && 'lowerUTF8(owner) = lowerUTF8({owner:String})',
    search &&
      "positionCaseInsensitiveUTF8(concatWithSeparator('\\n', id, advertiser_name, unit_name), {search:String})",
  ];
  return `(${scores}) AS score LEFT JOIN (${namesSql(level, `(SELECT id FROM (${scores}))`)}) AS named USING id
    WHERE ${conditions.filter(Boolean).join(' AND ') || 'true'}`;
}

const toParams = ({ source, day, run }: CallRun, { owner = '', search = '' }: CallFilter) => ({
  source,
  day,
  run,
  owner,
  search,
});

export type NamedCallScore = CallScore & CallNames;

export async function listCallScores(
  store: Store,
  run: CallRun,
  filter: CallFilter,
  limit = Infinity,
): Promise<NamedCallScore[]> {
  const rows = await store.query<Omit<NamedCallScore, 'reasons'> & { reasons: string }>(
    `SELECT advertiser_id, unit_id, advertiser_name, owner, fall_risk, loss_at_risk, priority, worth_call, baseline,
       still_spending, reasons
     FROM ${namedScoresSql(run, filter)} ORDER BY priority DESC, id LIMIT {limit:UInt32}`,
    { ...toParams(run, filter), limit: Math.min(limit, 2 ** 32 - 1) },
  );
  return rows.map((row) => ({ ...row, reasons: JSON.parse(row.reasons) }));
}

type CallTotals = Pick<CallSource, 'scored' | 'worth_call' | 'loss_at_risk'>;

export async function sumCallScores(store: Store, run: CallRun, filter: CallFilter): Promise<CallTotals> {
  const [{ scored, calls, loss }] = await store.query<Record<'scored' | 'calls' | 'loss', number>>(
    `SELECT count() AS scored, countIf(worth_call) AS calls, round(sumIf(loss_at_risk, worth_call), 2) AS loss
     FROM ${namedScoresSql(run, { ...filter, all: true })}`,
    toParams(run, filter),
  );
  return { scored, worth_call: calls, loss_at_risk: loss };
}

export async function loadCallNames(
  store: Store,
  { source, level }: CallRun,
  subjectIds: string[],
): Promise<Map<string, CallNames>> {
  const names = new Map<string, CallNames>();
  for (const ids of chunkIds(subjectIds)) {
    const rows = await store.query<CallNames & { id: string }>(namesSql(level, '{ids:Array(String)}'), { source, ids });
    for (const { id, advertiser_name, owner } of rows) names.set(id, { advertiser_name, owner });
  }
  return names;
}
