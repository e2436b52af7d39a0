/** Finds and deletes the results that were made from withdrawn data. */
import type { Withdrawal } from '../../ingest/days/revision-store.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import type { ScoringRun } from './store.ts';

const IS_VOID = `source = {source:String} AND toUInt16(as_of) >= {from:UInt16}
  AND run BETWEEN {since:UInt64} AND {at:UInt64} OR has({models:Array(String)}, model)`;

/** Lists the scorings that read the withdrawn days, or that were made by one of these models. */
export function listVoidRuns(store: Store, withdrawal: Withdrawal, models: string[]): Promise<ScoringRun[]> {
  const sql = `SELECT * EXCEPT as_of, toUInt16(as_of) AS day FROM scored_days FINAL WHERE ${IS_VOID}`;
  return store.query(sql, { ...withdrawal, models });
}

/** The prefixes of the state that sums up scores or training: backtests, monitoring reports and retraining marks. */
const DERIVED_STATE = ['backtest/', 'watch/', 'retrained/'];

/** State that names no date from the withdrawn days on cannot have read them, unless one of these models made it. */
const IS_VOID_STATE = `toUnixTimestamp64Milli(time) >= {since:Int64} AND (
  startsWith(key, 'retrained/') OR has({models:Array(String)}, JSONExtractString(value, 'model'))
  OR arrayExists(date -> toUInt16(toDate(date)) >= {from:UInt16}, extractAll(value, '"([0-9]{4}-[0-9]{2}-[0-9]{2})"')))`;

export async function deleteVoidResults(store: Store, withdrawal: Withdrawal, models: string[]): Promise<void> {
  const params = { ...withdrawal, models, prefixes: DERIVED_STATE };
  for (const table of ['scores', 'scored_days', 'call_days']) {
    await store.execute(`DELETE FROM ${table} WHERE ${IS_VOID}`, params);
  }
  await store.execute(
    `DELETE FROM notes WHERE arrayExists(prefix -> startsWith(key, prefix), {prefixes:Array(String)})
     AND ${IS_VOID_STATE}`,
    params,
  );
}
