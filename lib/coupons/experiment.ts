/** The randomized experiment that every coupon is part of. */
import type { Day } from '../base/day.ts';
import { drawLot } from '../base/statistics/random-draw.ts';
import { DEFAULT_HOLDOUT_SHARE } from '../churn/windows/coupon-treatment.ts';

/** An advertiser is retained if it spends in the last this many days of the outcome period. */
export const RETENTION_DAYS = 7;

/** This is enough for narrow intervals. Older trials drop out, so that the targeting follows the market. */
export const MAX_TRIALS = 20_000;

/** What the experiment can conclude. */
export const VERDICTS = {
  'too-early': 'It is too early to tell: too few coupons have run their course.',
  unclear: 'It is too early to tell whether they pay: the gain could still be zero.',
  pays: 'They pay: they bring in more spend than they cost.',
  loses: 'They lose money: they bring in less spend than they cost.',
};

export function isHeldOut(salt: string, advertiserId: string, day: Day, share = DEFAULT_HOLDOUT_SHARE): boolean {
  return drawLot(salt, advertiserId, day) < share;
}
