/** The randomized experiment that every coupon is part of. */
import { createHmac } from 'node:crypto';
import type { Day } from '../base/day.ts';
import { DEFAULT_HOLDOUT_SHARE } from '../churn/windows/coupon-treatment.ts';

/** An advertiser is retained if it spends in the last this many days of the outcome period. */
export const RETENTION_DAYS = 7;

/** This is enough for narrow intervals. Older trials drop out, so that the targeting follows the market. */
export const MAX_TRIALS = 20_000;

/**
 * The draw is deterministic, but cannot be predicted without the salt. It includes the day because a first coupon
 * affects who is chosen a second time, so arms that were fixed for life would stop being comparable.
 */
export function isHeldOut(salt: string, advertiserId: string, day: Day, share = DEFAULT_HOLDOUT_SHARE): boolean {
  return createHmac('sha256', salt).update(`${day}:${advertiserId}`).digest().readUInt32BE() < share * 2 ** 32;
}
