/** How coupons bear on churn labels, which must describe what would have happened without a coupon. */
import type { Day } from '../../base/day.ts';

/** By default, this share of the advertisers chosen for a coupon is held out as a control, and gets nothing. */
export const DEFAULT_HOLDOUT_SHARE = 0.1;

/** How long a coupon is assumed to act. It is a whole number of weeks, and within the default cooldown. */
export const OUTCOME_DAYS = 28;

/** A day on which an advertiser was assigned to an arm of the coupon experiment. A coupon acts from the next day on. */
export interface CouponAssignment {
  day: Day;
  treated: boolean;
  /** Its chance of being held out on that day. */
  holdoutShare?: number;
}

/**
 * The inverse-propensity weight of a window that ends on `asOf`, and whose label runs to `lastLabelDay`.
 *
 * A window that a coupon touched has weight 0. Those advertisers were chosen for being in trouble, so the rest would
 * look too safe. A held-out window therefore stands in for the treated ones as well.
 */
export function untreatedWeight(assignments: readonly CouponAssignment[] = [], asOf: Day, lastLabelDay: Day): number {
  let weight = 1;
  for (const { day, treated, holdoutShare = DEFAULT_HOLDOUT_SHARE } of assignments) {
    if (day >= lastLabelDay || day + OUTCOME_DAYS <= asOf) continue;
    if (treated) return 0;
    if (day >= asOf) weight /= holdoutShare;
  }
  return weight;
}
