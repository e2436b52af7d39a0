/** The SQL of the experiment on calls. */
import type { Day } from '../../base/day.ts';
import type { Store } from '../../platform/clickhouse/store.ts';
import type { CallRun } from '../model/store.ts';
import { type CallTrial, TRIAL_DAYS } from './effect.ts';

const RUNNING_TRIALS = `call_trials
  WHERE source = {source:String} AND {day:UInt16} - toUInt16(as_of) BETWEEN 0 AND ${TRIAL_DAYS - 1}`;

/** The advertisers of `{source}` that are held out on `{day}`. */
export const HELD_OUT_SQL = `SELECT advertiser_id FROM ${RUNNING_TRIALS} AND held_out`;

/** Lists the advertisers that are worth a call and in no trial, with what each is expected to spend. */
export function listEntrants(
  store: Store,
  { source, day, run, horizon }: CallRun,
): Promise<Array<{ advertiser_id: string; expected_spend: number }>> {
  return store.query(
    `SELECT advertiser_id, (baseline - loss_at_risk) * ${TRIAL_DAYS} / {horizon:UInt16} AS expected_spend
     FROM call_scores FINAL WHERE source = {source:String} AND as_of = toDate({day:UInt16}) AND run = {run:UInt64}
       AND worth_call AND advertiser_id NOT IN (SELECT advertiser_id FROM ${RUNNING_TRIALS})`,
    { source, day, run, horizon },
  );
}

type Entry = Omit<CallTrial, 'was_contacted' | 'costs'> & { source: string; advertiser_id: string; as_of: string };

export const insertTrials = (store: Store, entries: Entry[]): Promise<void> => store.insert('call_trials', entries);

export function listTrials(
  store: Store,
  source: string,
): Promise<Array<CallTrial & { advertiser_id: string; day: Day }>> {
  return store.query(
    `SELECT advertiser_id, toUInt16(as_of) AS day, held_out, holdout_share, expected_spend,
       toBool(arrayExists(contacted -> contacted - day BETWEEN 0 AND ${TRIAL_DAYS - 1}, contact_days)) AS was_contacted
     FROM (SELECT * FROM call_trials FINAL WHERE source = {source:String}) AS trial
     LEFT JOIN (SELECT advertiser_id, groupArray(toUInt16(as_of)) AS contact_days FROM contacts
       WHERE source = {source:String} AND notEmpty(losses) GROUP BY advertiser_id) AS contact USING advertiser_id
     ORDER BY day, advertiser_id`,
    { source },
  );
}
