/** Reads one run's scores in the order of the list, with each advertiser's name and owner. */
import { compact } from 'es-toolkit';
import type { Level } from '../../../schemas/generated.ts';
import { factSubjectSql, IS_OWNER, latestNamesSql } from '../../alerts/names-store.ts';
import { chunkIds } from '../../platform/clickhouse/engine.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import { RESTING_SQL } from '../contacts/store.ts';
import { HELD_OUT_SQL } from '../holdout/store.ts';
import type { CallScore } from '../model/score.ts';
import type { CallRun } from '../model/store.ts';
import type { CallNames, CallSource } from './call.ts';
import type { OffList } from './row.ts';

export interface CallFilter {
  /** Include those that are not worth a call, and those that are off the list. */
  all?: boolean;
  /** Leave out those that were contacted or are held out. Alerts and coupons take no notice of either. */
  onList?: boolean;
  /** One owner or several, in any letter case. */
  owner?: string | string[];
  /** The id of one advertiser, or of one unit if the calls are about units. */
  id?: string;
  /** Part of a name or an id, in any letter case. */
  search?: string;
}

const namesSql = (level: Level, ids: string): string =>
  `SELECT id, advertiser_name, owner, unit_name FROM (${latestNamesSql(level, `source = {source:String} AND id IN ${ids}`)})`;

const OFF_LIST = `multiIf(NOT worth_call, NULL, advertiser_id IN (${HELD_OUT_SQL}), 'held-out',
  loss_at_risk < returning_loss, 'contacted', NULL)`;

/** Finding every subject's latest name is most of the work, so it is done only if `withNames` or a filter needs it. */
function namedScoresSql({ level }: CallRun, { all, onList, owner, id, search }: CallFilter, withNames = true): string {
  const nameFilters = compact([
    owner?.length && IS_OWNER,
    search &&
      "positionCaseInsensitiveUTF8(concatWithSeparator('\\n', id, advertiser_name, unit_name), {search:String})",
  ]);
  // Only a subject that has matched at some time can match now.
  const everMatched = nameFilters.map(
    (filter) =>
      `AND id IN (SELECT ${factSubjectSql(level)} AS id FROM unit_facts WHERE source = {source:String} AND ${filter})`,
  );
  const scores = `SELECT *, ${level}_id AS id FROM call_scores FINAL
    WHERE source = {source:String} AND as_of = toDate({day:UInt16}) AND run = {run:UInt64}
      AND ${all ? 'true' : 'worth_call'} AND ${id ? 'id = {id:String}' : 'true'} ${everMatched.join(' ')}`;
  const marked = `SELECT *, ${OFF_LIST} AS off_list FROM (${scores}) AS scored LEFT JOIN (${RESTING_SQL}) AS resting USING id`;
  const names = `LEFT JOIN (${namesSql(level, `(SELECT id FROM (${scores}))`)}) AS named USING id`;
  return `(${marked}) AS score ${withNames || nameFilters.length > 0 ? names : ''}
    WHERE ${[onList && !all ? 'off_list IS NULL' : 'true', ...nameFilters].join(' AND ')}`;
}

const toParams = ({ source, day, run }: CallRun, { owner = [], id = '', search = '' }: CallFilter) => ({
  source,
  day,
  run,
  owner: [owner].flat(),
  id,
  search,
});

export type NamedCallScore = CallScore & CallNames & { off_list?: OffList | null };

export async function listCallScores(
  store: Store,
  run: CallRun,
  filter: CallFilter,
  limit = Infinity,
): Promise<NamedCallScore[]> {
  const rows = await store.query<Omit<NamedCallScore, 'reasons'> & { reasons: string }>(
    `SELECT advertiser_id, unit_id, advertiser_name, owner, fall_risk, loss_at_risk, priority, worth_call, baseline,
       still_spending, reasons, off_list
     FROM ${namedScoresSql(run, filter)} ORDER BY priority DESC, id LIMIT {limit:UInt32}`,
    { ...toParams(run, filter), limit: Math.min(limit, 2 ** 32 - 1) },
  );
  return rows.map((row) => ({ ...row, reasons: JSON.parse(row.reasons) }));
}

type CallTotals = Pick<CallSource, 'scored' | 'worth_call' | 'loss_at_risk' | 'contacted' | 'held_out'>;

export async function sumCallScores(store: Store, run: CallRun, filter: CallFilter): Promise<CallTotals> {
  const [{ scored, calls, loss, contacted, held_out }] = await store.query<Record<string, number>>(
    `SELECT count() AS scored, countIf(worth_call AND off_list IS NULL AS is_listed) AS calls,
       round(sumIf(loss_at_risk, is_listed), 2) AS loss, countIf(ifNull(off_list, '') = 'contacted') AS contacted,
       countIf(ifNull(off_list, '') = 'held-out') AS held_out
     FROM ${namedScoresSql(run, { ...filter, all: true }, false)}`,
    toParams(run, filter),
  );
  return { scored, worth_call: calls, loss_at_risk: loss, contacted, held_out };
}

export async function loadCallNames(
  store: Store,
  { source, level }: Pick<CallRun, 'source' | 'level'>,
  subjectIds: string[],
): Promise<Map<string, CallNames>> {
  const names = new Map<string, CallNames>();
  for (const ids of chunkIds(subjectIds)) {
    const rows = await store.query<CallNames & { id: string }>(namesSql(level, '{ids:Array(String)}'), { source, ids });
    for (const { id, advertiser_name, owner } of rows) names.set(id, { advertiser_name, owner });
  }
  return names;
}
