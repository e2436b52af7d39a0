/** Every coupon is a draw in a running experiment: who is held out, and what that means for the churn labels. */
import { createHmac } from 'node:crypto';
import type { Day } from '../base/day.ts';

/** One in this many of those chosen gets nothing. */
const HOLDOUT_ONE_IN = 10;

/** How long a coupon is taken to act. Whole weeks, and within the default cooldown. */
export const OUTCOME_DAYS = 28;

/** An advertiser is retained if it spends in this many days at the end of those. */
export const RETENTION_DAYS = 7;

/** A day on which an advertiser was chosen. The coupon acts from the next day on. */
export interface Choice {
  day: Day;
  treated: boolean;
}

/**
 * The same on every replay, and not to be foreseen without the salt. The day is part of it because who is chosen a
 * second time depends on the first coupon: arms that were fixed for life would stop being alike.
 */
export function isHeldOut(salt: string, advertiserId: string, day: Day): boolean {
  return createHmac('sha256', salt).update(`${day}:${advertiserId}`).digest().readUInt32BE() % HOLDOUT_ONE_IN === 0;
}

/**
 * How many times a window counts towards what would happen with no coupons, given that its label runs to `last`.
 * One that a coupon touched does not count. Dropping those is not enough, as they were chosen for being in trouble,
 * and the rest would look too safe. So a held-out window stands in for the treated ones as well.
 */
export function untreatedWeight(choices: readonly Choice[] = [], asOf: Day, last: Day): number {
  let weight = 1;
  for (const { day, treated } of choices) {
    if (day >= last || day + OUTCOME_DAYS <= asOf) continue;
    if (treated) return 0;
    if (day >= asOf) weight *= HOLDOUT_ONE_IN;
  }
  return weight;
}
