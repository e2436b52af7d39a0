/** Reads the call list's past alerts, and keeps track of the scores that have raised theirs. */
import type { Level } from '../../../schemas/generated.ts';
import { ENDINGS } from '../../alerts/store.ts';
import type { Day } from '../../base/day.ts';
import { chunkIds } from '../../platform/clickhouse/engine.ts';
import { putState, readState } from '../../platform/clickhouse/key-value.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import type { CallRun } from '../model/store.ts';
import type { Episode } from './plan-alerts.ts';

interface Subjects {
  source: string;
  level: Level;
}

async function selectEpisodes(
  store: Store,
  { source, level }: Subjects,
  condition: string,
  params: { ids: string[] } | { from: Day },
): Promise<Array<[string, Episode]>> {
  const rows = await store.query<Episode & { unit_id: string }>(
    `SELECT unit_id, id, toUInt32(splitByChar(':', id)[-1]) AS count, if(ending.status = '', 'active', ending.status) AS status,
       toUInt16(toDate(JSONExtractString(body, 'as_of'))) AS day, JSONExtractFloat(body, 'usual_daily_spend') AS usualDailySpend
     FROM (SELECT unit_id, id, body FROM alerts FINAL
       WHERE source = {source:String} AND level = {level:String} AND startsWith(id, 'fall:') AND ${condition}) AS alert
     LEFT JOIN ${ENDINGS} AS ending ON id = alert_id ORDER BY count DESC LIMIT 1 BY unit_id`,
    { source, level, ...params },
  );
  return rows.map(({ unit_id, ...episode }) => [unit_id, episode]);
}

/** The last episode of each of these advertisers or units that has had one. */
export async function loadLastEpisodes(
  store: Store,
  subjects: Subjects,
  subjectIds: string[],
): Promise<Map<string, Episode>> {
  const chunks = [];
  for (const ids of chunkIds(subjectIds)) {
    chunks.push(await selectEpisodes(store, subjects, 'unit_id IN {ids:Array(String)}', { ids }));
  }
  return new Map(chunks.flat());
}

export async function listActiveEpisodes(
  store: Store,
  subjects: Subjects,
  from: Day,
): Promise<Array<[string, Episode]>> {
  const episodes = await selectEpisodes(store, subjects, 'time >= toDate({from:UInt16})', { from });
  return episodes.filter(([, { status }]) => status === 'active');
}

/** The last run of a source that has raised its alerts, and the revision of the data whose actions were checked. */
export type AlertCheckpoint = Pick<CallRun, 'day' | 'run' | 'tier'> & { revision?: string };

const checkpointKey = (source: string): string => `call-alerts/${source}`;

export const loadAlertCheckpoint = (store: Store, source: string): Promise<AlertCheckpoint | undefined> =>
  readState(store, checkpointKey(source));

export const saveAlertCheckpoint = (store: Store, source: string, checkpoint: AlertCheckpoint): Promise<void> =>
  putState(store, checkpointKey(source), checkpoint);

/** Lists the days in a range that were scored, oldest first. */
export const listScoredDays = (
  store: Store,
  source: string,
  from: Day,
  through: Day,
): Promise<Array<Pick<CallRun, 'day' | 'run'>>> =>
  store.query(
    `SELECT toUInt16(as_of) AS day, run FROM call_days FINAL
     WHERE source = {source:String} AND day BETWEEN {from:Int32} AND {through:Int32} ORDER BY day`,
    { source, from, through },
  );
