/** The SQL of the call list's scores. A day may be scored many times, and its latest complete run is the one that counts. */
import type { Level } from '../../../schemas/generated.ts';
import { type Day, formatDay } from '../../base/day.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import type { MarketSeries } from './market.ts';
import type { CallTier } from './score.ts';
import { MIN_ADVERTISERS } from './settings.ts';

/** One scoring of one source's day. Its scores are the rows of `call_scores` with its source, day and `run`. */
export interface CallRun {
  source: string;
  day: Day;
  /** When it started, in milliseconds since the epoch. */
  run: number;
  level: Level;
  /** The model's id, or RULE_ID. */
  model: string;
  tier: CallTier;
  horizon: number;
  /** A version of the reports that it read. */
  inputs: string;
  market: MarketSeries;
}

const OF_DAY = 'source = {source:String} AND as_of = {day:Date}';

export async function loadCallRun(store: Store, source: string, day: Day): Promise<CallRun | undefined> {
  const [row] = await store.query<Omit<CallRun, 'day' | 'market'> & { market: string }>(
    `SELECT * EXCEPT as_of FROM call_days FINAL WHERE ${OF_DAY}`,
    { source, day: formatDay(day) },
  );
  return row && { ...row, day, market: JSON.parse(row.market) };
}

export async function loadLastListedDay(store: Store, source: string): Promise<Day | undefined> {
  const sql = 'SELECT toUInt16(as_of) AS day FROM call_days WHERE source = {source:String} ORDER BY as_of DESC LIMIT 1';
  return (await store.query<{ day: Day }>(sql, { source }))[0]?.day;
}

export async function saveCallRun(store: Store, { day, market, ...run }: CallRun): Promise<void> {
  await store.insert('call_days', [{ ...run, as_of: formatDay(day), market: JSON.stringify(market) }]);
}

/** The run that was current until now is kept, because a reader may be half way through it. */
export async function deleteRunsBefore(store: Store, { source, day, run }: CallRun): Promise<void> {
  const older = `FROM call_scores WHERE ${OF_DAY} AND run < {run:UInt64}`;
  const params = { source, day: formatDay(day), run };
  if ((await store.query(`SELECT 1 ${older} LIMIT 1`, params)).length > 0)
    await store.execute(`DELETE ${older}`, params);
}

/** Whether a source's calls are about advertisers or units, as it was on a day. */
export async function loadCallLevel(store: Store, source: string, day: Day): Promise<Level> {
  const [{ advertisers }] = await store.query<{ advertisers: number }>(
    `SELECT count() AS advertisers FROM (
       SELECT DISTINCT coalesce(nullIf(max(advertiser_id), ''), unit_id) FROM unit_facts
       WHERE source = {source:String} AND reported AND first_day <= {day:UInt16}
       GROUP BY source, unit_id LIMIT ${MIN_ADVERTISERS})
     SETTINGS optimize_aggregation_in_order = 1`,
    { source, day },
  );
  return advertisers < MIN_ADVERTISERS ? 'unit' : 'advertiser';
}

/** A version of a source's reports up to a day. It changes when any of those days is restated, withdrawn or closed. */
export async function loadReportsVersion(store: Store, source: string, day: Day): Promise<string> {
  const [{ version }] = await store.query<{ version: string }>(
    `SELECT toString(sum(cityHash64(day, state, revision))) AS version FROM days FINAL
     WHERE source = {source:String} AND day <= {day:UInt16}`,
    { source, day },
  );
  return version;
}
