/** The terms of the coupon programme. What an admin has stored overrules the settings, which are the defaults. */
import { isNotNil, pickBy } from 'es-toolkit';
import { UserError } from '../base/errors.ts';
import { DEFAULT_HOLDOUT_SHARE } from '../churn/windows/coupon-treatment.ts';

export interface Programme {
  /** Coupons are issued only while this is true. */
  running: boolean;
  /** The most to give away for one day, over all sources. */
  budget: number | null;
  /** An advertiser whose coupon would be smaller than this gets none. */
  min_amount: number;
  /** If this is null, the largest coupon is a fifth of the budget. */
  max_amount: number | null;
  holdout_share: number;
}

/** A term that is null goes back to its default. */
export type ProgrammeChange = { [Term in keyof Programme]?: Programme[Term] | null };

export const MAX_BUDGET = 1e12;
/** A smaller holdout gives each of its members too much weight, and one above half measures less and gives less. */
export const HOLDOUT_SHARES = { min: 0.05, max: 0.5 };

const DEFAULT_CAP_SHARE = 0.2;

export const findCap = ({ budget, max_amount }: Programme): number =>
  max_amount ?? DEFAULT_CAP_SHARE * (budget ?? Infinity);

export function resolveProgramme(
  { couponBudget, couponCap }: { couponBudget?: number; couponCap?: number },
  stored: ProgrammeChange,
): Programme {
  const programme: Programme = {
    running: Boolean(couponBudget),
    budget: couponBudget ?? null,
    min_amount: 0,
    max_amount: couponCap ?? null,
    holdout_share: DEFAULT_HOLDOUT_SHARE,
    ...(pickBy(stored, isNotNil) as Partial<Programme>),
  };
  return { ...programme, running: programme.running && Boolean(programme.budget) };
}

/** Refuses a change after which no coupon could go out. A pause is never refused. */
export function validateProgramme(programme: Programme, change: ProgrammeChange): void {
  if (change.running === false) return;
  if (change.running && !programme.budget) throw new UserError('invalid', 'Coupons cannot start without a budget.');
  const largest = Math.min(findCap(programme), programme.budget ?? Infinity);
  if (programme.min_amount > largest) {
    const amounts = `The smallest coupon, ${programme.min_amount}, is above the largest, ${largest}.`;
    throw new UserError('invalid', `${amounts} Unless it is set, the largest is a fifth of the budget.`);
  }
}
