/** Reads the coupon experiment's candidates from the scores, and its outcomes from the reports. */

import type { Day, DayRange } from '../base/day.ts';
import { OUTCOME_DAYS } from '../churn/windows/coupon-treatment.ts';
import { cacheUntilRevised } from '../ingest/days/cache-store.ts';
import { convertedReportsSql } from '../ingest/reports/store.ts';
import type { Store } from '../platform/clickhouse/store.ts';
import { ALIAS_PREFIX } from '../records/erasure.ts';
import type { UnitScore } from './candidates.ts';
import { MAX_TRIALS, RETENTION_DAYS } from './experiment.ts';
import { COUPONS_WITH_REDEMPTIONS } from './store.ts';
import type { Trial } from './trial-analysis.ts';

const IS_UNIT_CHURN = "level = 'unit' AND task = 'churn'";

/** Finds the model, or the rule, that last scored this day's units. */
export async function findScoringModel(store: Store, source: string, day: Day): Promise<string | undefined> {
  const [row] = await store.query<{ model: string }>(
    `SELECT model FROM scored_days WHERE ${IS_UNIT_CHURN} AND source = {source:String} AND as_of = toDate({day:UInt16})
     ORDER BY run DESC LIMIT 1`,
    { source, day },
  );
  return row?.model;
}

interface ScoredDay {
  source: string;
  day: Day;
  /** The model that scored the units, and the run that made the call list. */
  model: string;
  run: number;
}

/**
 * Streams the unit scores of each advertiser that is on the call list, still spends, is not excluded and is out of its
 * cooldown. A coupon from any source starts one, except one from this same source and day, so that a plan can be
 * computed again.
 */
export function streamAdvertiserScores(
  store: Store,
  { source, day, model, run }: ScoredDay,
  cooldownDays: number,
): AsyncIterable<{ units: UnitScore[] }[]> {
  return store.stream(
    `SELECT groupArray((advertiser_id, still_spending, spend_at_risk, window_cost, intent, category)::Tuple(
       advertiser_id String, still_spending Bool, spend_at_risk Float64, window_cost Float64,
       intent Map(String, Float64), category String)) AS units
     FROM scores FINAL
     LEFT JOIN (SELECT unit_id, category FROM units WHERE source = {source:String}) AS described USING unit_id
     WHERE ${IS_UNIT_CHURN} AND source = {source:String} AND as_of = toDate({day:UInt16}) AND model = {model:String}
       AND advertiser_id IN (
         SELECT advertiser_id FROM call_scores
         WHERE source = {source:String} AND as_of = toDate({day:UInt16}) AND run = {run:UInt64} AND worth_call)
       AND advertiser_id NOT IN (SELECT advertiser_id FROM coupon_exclusions FINAL WHERE excluded)
       AND advertiser_id NOT IN (
         SELECT advertiser_id FROM coupons WHERE toUInt16(day) >= {day:UInt16} - {cooldownDays:UInt16}
         AND (source, toUInt16(day)) != ({source:String}, {day:UInt16}))
     GROUP BY advertiser_id HAVING max(still_spending) ORDER BY advertiser_id`,
    { source, day, model, run, cooldownDays },
  );
}

const CLOSED_DAYS = "days FINAL WHERE state = 'closed'";

/** Outcome periods are counted in closed days, so an outage only delays them. A day that has not closed yet is 0. */
const OUTCOME_PERIODS = `(
  SELECT source, day, leadInFrame(day, ${OUTCOME_DAYS}) OVER later AS last_day,
    leadInFrame(day, ${OUTCOME_DAYS - RETENTION_DAYS + 1}) OVER later AS first_late_day
  FROM ${CLOSED_DAYS}
  WINDOW later AS (PARTITION BY source ORDER BY day ROWS BETWEEN CURRENT ROW AND ${OUTCOME_DAYS} FOLLOWING))`;

/** An erased advertiser's outcome is no longer known, so its coupons leave the experiment. */
const MATURE_COUPONS = `(
  SELECT * FROM (SELECT * REPLACE toUInt16(day) AS day FROM ${COUPONS_WITH_REDEMPTIONS}) AS coupons
  JOIN ${OUTCOME_PERIODS} AS horizons USING (source, day) 
  WHERE last_day > 0 AND NOT startsWith(advertiser_id, '${ALIAS_PREFIX}') ORDER BY id DESC LIMIT ${MAX_TRIALS})`;

/** Each unit of those coupons' advertisers, once for each closed day of its outcome period. */
const OBSERVED_DAYS = `(
  SELECT id, cityHash64(source, unit_id, toUInt16(observed_day)) AS unit_day, observed_day >= first_late_day AS is_late
  FROM (
    SELECT source, unit_id, id, first_late_day, arrayJoin(range(day + 1, last_day + 1)) AS observed_day
    FROM (SELECT source, unit_id, advertiser_id FROM units) AS theirs JOIN ${MATURE_COUPONS} AS mature USING (source, advertiser_id))
  WHERE (source, observed_day) IN (SELECT source, day FROM ${CLOSED_DAYS}))`;

type Outcome = Pick<Trial, 'spend' | 'retained'>;

const NO_SPEND: Outcome = { spend: 0, retained: false };

async function loadOutcomes(store: Store, range: DayRange): Promise<Map<string, Outcome>> {
  const reports = convertedReportsSql(
    `day BETWEEN {from:UInt16} AND {through:UInt16} AND unit_day IN (SELECT unit_day FROM ${OBSERVED_DAYS})`,
  );
  const rows = await store.query<Outcome & { id: string }>(
    `SELECT id, toFloat64(sum(cost)) AS spend, toBool(sumIf(cost, is_late) > 0) AS retained
     FROM (SELECT unit_day, cost FROM ${reports}) AS reports JOIN ${OBSERVED_DAYS} AS observed USING unit_day GROUP BY id`,
    { ...range },
  );
  return new Map(rows.map(({ id, ...outcome }) => [id, outcome]));
}

const cachedOutcomes = cacheUntilRevised<Map<string, Outcome>>();

/**
 * Loads the latest coupons whose outcome period has ended. If no coupon of a day was reported as redeemed, that day's
 * redemptions are assumed to be missing, and all its coupons count as fully used.
 */
export async function loadTrials(store: Store): Promise<Trial[]> {
  const coupons = await store.query<Omit<Trial, keyof Outcome> & { id: string; day: Day; last_day: Day }>(
    `SELECT id, day, last_day, advertiser_id, daily_spend, spend_at_risk, expected_spend, features, offer,
       toBool(arm = 'treated') AS treated, 1 - holdout_share AS propensity,
       if(day IN (SELECT toUInt16(day) FROM ${COUPONS_WITH_REDEMPTIONS} WHERE redeemed > 0), redeemed, amount) AS cost
     FROM ${MATURE_COUPONS} AS mature ORDER BY id`,
  );
  if (coupons.length === 0) return [];
  // Ids start with the day, so the first coupon is the earliest.
  const range = { from: coupons[0].day + 1, through: Math.max(...coupons.map(({ last_day }) => last_day)) };
  const ids = coupons.map(({ id }) => id);
  const outcomes = await cachedOutcomes(store, ids, () => loadOutcomes(store, range));
  return coupons.map(({ id, day, last_day, ...known }) => ({ ...known, ...(outcomes.get(id) ?? NO_SPEND) }));
}
