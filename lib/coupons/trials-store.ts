/** What the coupon experiment reads from the other tables: who could be chosen, and what became of those who were. */

import type { Day } from '../base/day.ts';
import { currentReports } from '../ingest/reports/store.ts';
import type { Store } from '../platform/clickhouse/store.ts';
import type { UnitScore } from './candidates.ts';
import type { Trial } from './evidence.ts';
import { OUTCOME_DAYS, RETENTION_DAYS } from './experiment.ts';
import { COUPONS } from './store.ts';

const UNIT_CHURN = "level = 'unit' AND task = 'churn'";

/** The model that last scored this day. The rule has no say in money. */
export async function modelThatScored(store: Store, source: string, day: Day): Promise<string | undefined> {
  const [row] = await store.query<{ model: string }>(
    `SELECT model FROM scored_days WHERE ${UNIT_CHURN} AND source = {source:String} AND as_of = toDate({day:UInt16})
     AND model != 'rule' ORDER BY run DESC LIMIT 1`,
    { source, day },
  );
  return row?.model;
}

export interface ScoredDay {
  source: string;
  day: Day;
  model: string;
}

/** The scores of each advertiser with spend at risk that is out of its cooldown, in any source, but for this very plan. */
export function scoresByAdvertiser(
  store: Store,
  scored: ScoredDay,
  cooldownDays: number,
): AsyncIterable<{ units: UnitScore[] }[]> {
  return store.stream(
    `SELECT groupArray((advertiser_id, still_spending, spend_at_risk, window_cost, intent, category)::Tuple(
       advertiser_id String, still_spending Bool, spend_at_risk Float64, window_cost Float64,
       intent Map(String, Float64), category String)) AS units
     FROM scores FINAL
     LEFT JOIN (SELECT unit_id, category FROM units WHERE source = {source:String}) AS described USING unit_id
     WHERE ${UNIT_CHURN} AND source = {source:String} AND as_of = toDate({day:UInt16}) AND model = {model:String}
       AND advertiser_id NOT IN (
         SELECT advertiser_id FROM coupons WHERE toUInt16(day) >= {day:UInt16} - {cooldownDays:UInt16}
         AND (source, toUInt16(day)) != ({source:String}, {day:UInt16}))
     GROUP BY advertiser_id HAVING sumIf(spend_at_risk, still_spending) > 0 ORDER BY advertiser_id`,
    { ...scored, cooldownDays },
  );
}

/** Enough for narrow intervals. Older ones fall out, so the targeting follows the market. */
const MOST_TRIALS = 20_000;

const CLOSED = "days FINAL WHERE state = 'closed'";

/** Outcomes are counted in closed days, so an outage only delays them. A day that is not yet there is 0. */
const HORIZONS = `(
  SELECT source, day, leadInFrame(day, ${OUTCOME_DAYS}) OVER later AS last_day,
    leadInFrame(day, ${OUTCOME_DAYS - RETENTION_DAYS + 1}) OVER later AS first_late_day
  FROM ${CLOSED}
  WINDOW later AS (PARTITION BY source ORDER BY day ROWS BETWEEN CURRENT ROW AND ${OUTCOME_DAYS} FOLLOWING))`;

const RIPE = `(
  SELECT * FROM (SELECT * REPLACE toUInt16(day) AS day FROM ${COUPONS}) AS coupons
  JOIN ${HORIZONS} AS horizons USING (source, day) WHERE last_day > 0 ORDER BY id DESC LIMIT ${MOST_TRIALS})`;

/** Each unit of each of those coupons' advertisers, with the days that count. */
const WATCHED = `(
  SELECT source, unit_id, id, day + 1 AS first_day, first_late_day, last_day
  FROM (SELECT source, unit_id, advertiser_id FROM units) AS theirs JOIN ${RIPE} AS ripe USING (source, advertiser_id))`;

/**
 * The latest coupons whose outcome is in. When none of a day's has been reported as redeemed, the reports are taken to
 * be missing, and all count as fully used.
 */
export async function readTrials(store: Store): Promise<Trial[]> {
  const [ripe] = await store.query<{ count: number; first: Day; last: Day }>(
    `SELECT count() AS count, min(day) AS first, max(last_day) AS last FROM ${RIPE}`,
  );
  if (ripe.count === 0) return [];
  const reports = currentReports(
    `day > {first:UInt16} AND day <= {last:UInt16} AND (source, unit_id) IN (SELECT source, unit_id FROM ${WATCHED})`,
  );
  const spends = `(
    SELECT id, toFloat64(sum(cost)) AS spend, sumIf(cost, day >= first_late_day) > 0 AS stayed
    FROM (SELECT source, unit_id, day, cost FROM ${reports}) AS reports JOIN ${WATCHED} AS watched USING (source, unit_id)
    WHERE day BETWEEN first_day AND last_day AND (source, day) IN (SELECT source, day FROM ${CLOSED}) GROUP BY id)`;
  return store.query(
    `SELECT advertiser_id, daily_spend, spend_at_risk, expected_spend, features, offer, toBool(arm = 'treated') AS treated,
       spend, toBool(stayed) AS retained,
       if(day IN (SELECT toUInt16(day) FROM ${COUPONS} WHERE redeemed > 0), redeemed, amount) AS cost
     FROM ${RIPE} AS ripe LEFT JOIN ${spends} AS spends USING id ORDER BY id`,
    ripe,
  );
}
