/**
 * The ledger of coupons. Plans are numbered decisions, each made from all those before it. Two runs that plan at once,
 * whatever their days and sources, compete for one number, and the loser starts again from the winner's plan. That is
 * what keeps the budget and the cooldown, with no lock.
 */
import { type Coupon, couponSchema, type Redemption } from '../../schemas/generated.ts';
import { sumOf } from '../base/numbers.ts';
import { decided, decideOnce } from '../platform/clickhouse/decisions.ts';
import { inChunks } from '../platform/clickhouse/engine.ts';
import type { Store } from '../platform/clickhouse/store.ts';
import { type Chosen, type Targeting, toCents } from './plan.ts';

/** One source's coupons for one day. */
export interface Plan {
  day: string;
  source: string;
  targeting: Targeting['name'];
  /** This source's part of the day's budget. */
  budget: number;
  chosen: Chosen[];
}

export interface PlanTotals extends Omit<Plan, 'chosen'> {
  given: number;
  treated: number;
  holdout: number;
}

const keyOf = (number: number): string => `coupon-plan/v1/${number}`;

/** The outbox reads the coupons, so none goes out before its plan stands. */
async function copyPlan(store: Store, number: number, { chosen, ...plan }: Plan): Promise<void> {
  const { day, source } = plan;
  const coupons = chosen.map(({ treated, ...known }) => ({
    ...known,
    id: `coupon:${day}:${known.advertiser_id}`,
    day,
    source,
    amount: treated ? known.offer : 0,
    arm: treated ? 'treated' : 'holdout',
  }));
  await store.insert('coupons', coupons);
  const given = sumOf(coupons, ({ amount }) => toCents(amount)) / 100;
  const treated = chosen.filter((one) => one.treated).length;
  await store.insert('coupon_plans', [{ number, ...plan, given, treated, holdout: chosen.length - treated }]);
}

/** Oldest first. */
export const listPlans = (store: Store): Promise<PlanTotals[]> =>
  store.query('SELECT * EXCEPT number FROM coupon_plans FINAL ORDER BY number');

/** Adds plans until `propose` has none. A plan that a killed run had decided is copied before any other is proposed. */
export async function extendLedger(
  store: Store,
  propose: (earlier: PlanTotals[]) => Promise<Plan | undefined>,
): Promise<void> {
  for (;;) {
    const earlier = await listPlans(store);
    const key = keyOf(earlier.length);
    const proposal = (await decided<Plan>(store, key)) ?? (await propose(earlier));
    if (!proposal) return;
    await copyPlan(store, earlier.length, await decideOnce(store, key, proposal));
  }
}

const FIELDS = couponSchema.fields.map(({ name }) => name);

/** The outbox's entries. */
export const TRIGGERS = `SELECT id, written_at, formatRowNoNewline('JSONEachRow', ${FIELDS}) AS body
  FROM coupons FINAL WHERE arm = 'treated'`;

/** The coupons, with how much of each has been `redeemed`. */
export const COUPONS = `(
  SELECT coupons.*, least(coupons.amount, used.amount) AS redeemed
  FROM coupons FINAL LEFT JOIN redemptions AS used FINAL ON id = coupon_id)`;

export interface ListedCoupon extends Coupon {
  redeemed: number;
}

const FILTERS = ['day', 'source', 'advertiser_id', 'arm'] as const;
type CouponFilter = Partial<Record<(typeof FILTERS)[number], string>>;

/** Newest first, from just past the id in `after`. An id starts with its day. */
export function listCoupons(store: Store, filter: CouponFilter, limit: number, after?: string) {
  const names = FILTERS.filter((name) => filter[name]);
  const conditions = [...names.map((name) => `${name} = {${name}:String}`), after ? 'id < {after:String}' : 'true'];
  return store.query<ListedCoupon>(
    `SELECT ${FIELDS}, redeemed FROM ${COUPONS} WHERE ${conditions.join(' AND ')} ORDER BY id DESC LIMIT {limit:UInt32}`,
    { ...filter, limit, ...(after && { after }) },
  );
}

export interface CouponTotals extends Pick<PlanTotals, 'given' | 'treated' | 'holdout'> {
  redeemed: number;
  /** How many ids were redeemed that no trigger had. */
  unknown_redemptions: number;
}

export async function couponTotals(store: Store): Promise<CouponTotals> {
  const [totals] = await store.query<CouponTotals>(
    `SELECT sum(amount) AS given, sum(coupon.redeemed) AS redeemed,
       countIf(arm = 'treated') AS treated, countIf(arm = 'holdout') AS holdout,
       (SELECT count() FROM redemptions FINAL WHERE coupon_id NOT IN (SELECT id FROM coupons WHERE arm = 'treated'))
         AS unknown_redemptions
     FROM ${COUPONS} AS coupon`,
  );
  return totals;
}

const WHOLE_COUPON = 999_999_999_999;

/** One that tells of no more use than is known already is a duplicate. */
export async function putRedemptions(store: Store, redemptions: Redemption[]) {
  const known = new Map<string, number>();
  for (const ids of inChunks(new Set(redemptions.map(({ coupon_id }) => coupon_id)))) {
    const sql = 'SELECT coupon_id, amount FROM redemptions FINAL WHERE coupon_id IN {ids:Array(String)}';
    for (const row of await store.query<Redemption>(sql, { ids })) known.set(row.coupon_id, row.amount ?? 0);
  }
  const news = redemptions
    .map(({ coupon_id, amount }) => ({ coupon_id, amount: Number((amount ?? WHOLE_COUPON).toFixed(6)) }))
    .filter(({ coupon_id, amount }) => amount > (known.get(coupon_id) ?? -1) && known.set(coupon_id, amount));
  await store.insert('redemptions', news);
  return { stored: news.length, duplicate: redemptions.length - news.length };
}
