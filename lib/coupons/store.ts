/**
 * The ledger of coupons, with optimistic concurrency. Plans are numbered, and each is computed from all earlier ones.
 * Two runs that plan at once, for any days and sources, compete for the same number, and the loser starts again from the
 * winner's plan. This enforces the budget and the cooldown without a lock.
 */

import { sumBy } from 'es-toolkit';
import { type Coupon, couponSchema, type Redemption } from '../../schemas/generated.ts';
import type { Day } from '../base/day.ts';
import { decideOnce, readDecision } from '../platform/clickhouse/decisions.ts';
import { chunkIds } from '../platform/clickhouse/engine.ts';
import { putState, readState } from '../platform/clickhouse/key-value.ts';
import type { Store } from '../platform/clickhouse/store.ts';
import type { StoreCounts } from '../platform/inputs/input.ts';
import { type Assignment, type Targeting, toCents } from './plan.ts';
import { advertiserNamesSql } from './programme-store.ts';
import { selectNewRedemptions } from './redemptions.ts';

/** One source's coupons for one day. */
export interface Plan {
  day: string;
  source: string;
  targeting: Targeting['name'];
  /** This source's part of the day's budget. */
  budget: number;
  /** The whole day's budget. Release 0.1.0 did not record it. */
  daily_budget: number | null;
  holdout_share: number;
  chosen: Assignment[];
  /** The outbox's destinations that were set up when the plan was made. */
  destinations: string[];
}

export interface PlanTotals extends Omit<Plan, 'chosen' | 'destinations' | 'holdout_share'> {
  given: number;
  treated: number;
  holdout: number;
}

const planKey = (number: number): string => `coupon-plan/v1/${number}`;

/** Copies a decided plan into the tables. The outbox reads those, so no coupon is sent before its plan is final. */
async function copyPlan(
  store: Store,
  number: number,
  { chosen, destinations, holdout_share, ...plan }: Plan,
): Promise<void> {
  const { day, source } = plan;
  const coupons = chosen.map(({ treated, loss_at_risk: _, ...known }) => ({
    ...known,
    id: `coupon:${day}:${known.advertiser_id}`,
    day,
    source,
    destinations,
    holdout_share,
    amount: treated ? known.offer : 0,
    arm: treated ? 'treated' : 'holdout',
  }));
  await store.insert('coupons', coupons);
  const given = sumBy(coupons, ({ amount }) => toCents(amount)) / 100;
  const treated = chosen.filter((one) => one.treated).length;
  await store.insert('coupon_plans', [{ number, ...plan, given, treated, holdout: chosen.length - treated }]);
}

/** Oldest first. */
export const listPlans = (store: Store): Promise<PlanTotals[]> =>
  store.query('SELECT * EXCEPT number FROM coupon_plans FINAL ORDER BY number');

/** Adds plans until `propose` has no more. A plan that a killed run had decided is copied before any other is proposed. */
export async function extendLedger(
  store: Store,
  propose: (earlier: PlanTotals[]) => Promise<Plan | undefined>,
): Promise<void> {
  for (;;) {
    const earlier = await listPlans(store);
    const key = planKey(earlier.length);
    const proposal = (await readDecision<Plan>(store, key)) ?? (await propose(earlier));
    if (!proposal) return;
    await copyPlan(store, earlier.length, await decideOnce(store, key, proposal));
  }
}

const FIELDS = couponSchema.fields.map(({ name }) => name);

const RESTORED = 'coupons-restored';

/**
 * Call this on a store that has just been restored. The lost store may have sent any of the backup's coupons, and may
 * have paid for any day that has ended since, so neither happens again.
 */
export async function markCouponsRestored(store: Store, today: Day): Promise<void> {
  await extendLedger(store, async () => undefined);
  await putState(store, RESTORED, today);
}

export const loadRestorationDay = (store: Store): Promise<Day | undefined> => readState(store, RESTORED);

/**
 * The outbox's entries: one for each coupon that is really given. A destination that is added later gets none of the
 * earlier coupons, which someone may have paid by hand. Those of 0.1.0 name no destinations, and are only retried.
 */
export const TRIGGERS = `SELECT id, written_at, formatRowNoNewline('JSONEachRow', ${FIELDS}) AS body
  FROM coupons FINAL WHERE arm = 'treated' AND written_at > (SELECT max(time) FROM notes WHERE key = '${RESTORED}')
    AND (has(destinations, {destination:String})
      OR id IN (SELECT id FROM outbox_attempts WHERE destination = {destination:String}))`;

/** The coupons, with how much of each has been `redeemed`. */
export const COUPONS_WITH_REDEMPTIONS = `(
  SELECT coupons.*, least(coupons.amount, used.amount) AS redeemed
  FROM coupons FINAL LEFT JOIN redemptions AS used FINAL ON id = coupon_id)`;

export interface ListedCoupon extends Coupon {
  redeemed: number;
  advertiser_name: string | null;
}

const FILTERS = ['day', 'source', 'advertiser_id', 'arm'] as const;
type CouponFilter = Partial<Record<(typeof FILTERS)[number] | 'search', string>>;

const MATCHES_SEARCH = `(positionCaseInsensitiveUTF8(advertiser_id, {search:String}) > 0
  OR positionCaseInsensitiveUTF8(name, {search:String}) > 0)`;

/** Lists coupons newest first, starting after the id in `after`. Ids sort by day, because they start with it. */
export function listCoupons(store: Store, filter: CouponFilter, limit: number, after?: string) {
  const names = FILTERS.filter((name) => filter[name]);
  const conditions = [...names.map((name) => `${name} = {${name}:String}`), after ? 'id < {after:String}' : 'true'];
  const advertiserNames = advertiserNamesSql(`SELECT advertiser_id FROM coupons WHERE ${conditions.join(' AND ')}`);
  if (filter.search) conditions.push(MATCHES_SEARCH);
  return store.query<ListedCoupon>(
    `SELECT ${FIELDS}, redeemed, nullIf(name, '') AS advertiser_name
     FROM ${COUPONS_WITH_REDEMPTIONS} AS coupon LEFT JOIN ${advertiserNames} AS names USING advertiser_id
     WHERE ${conditions.join(' AND ')} ORDER BY id DESC LIMIT {limit:UInt32}`,
    { ...filter, limit, ...(after && { after }) },
  );
}

export interface CouponTotals extends Pick<PlanTotals, 'given' | 'treated' | 'holdout'> {
  redeemed: number;
  /** The number of redeemed ids that match no issued coupon. */
  unknown_redemptions: number;
}

export async function loadCouponTotals(store: Store): Promise<CouponTotals> {
  const [totals] = await store.query<CouponTotals>(
    `SELECT sum(amount) AS given, sum(coupon.redeemed) AS redeemed,
       countIf(arm = 'treated') AS treated, countIf(arm = 'holdout') AS holdout,
       (SELECT count() FROM redemptions FINAL WHERE coupon_id NOT IN (SELECT id FROM coupons WHERE arm = 'treated'))
         AS unknown_redemptions
     FROM ${COUPONS_WITH_REDEMPTIONS} AS coupon`,
  );
  return totals;
}

/** Stores only the redemptions that are new, and counts the rest as duplicates. */
export async function putRedemptions(store: Store, redemptions: Redemption[]): Promise<StoreCounts> {
  const sql = 'SELECT coupon_id, amount FROM redemptions FINAL WHERE coupon_id IN {ids:Array(String)}';
  const stored: Redemption[][] = [];
  for (const ids of chunkIds(new Set(redemptions.map(({ coupon_id }) => coupon_id)))) {
    stored.push(await store.query(sql, { ids }));
  }
  const fresh = selectNewRedemptions(redemptions, stored.flat());
  await store.insert('redemptions', fresh);
  return { stored: fresh.length, duplicate: redemptions.length - fresh.length };
}
