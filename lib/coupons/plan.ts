/** Plans one day's coupons: who is chosen, for how much, and who is held out. */
import type { Day } from '../base/day.ts';
import { seededRandom, shuffle } from '../base/random.ts';
import type { CouponCandidate } from './candidates.ts';
import { isHeldOut } from './experiment.ts';

export interface Offer extends CouponCandidate {
  /** The coupon that it gets, unless it is held out. */
  offer: number;
}

export interface Assignment extends Offer {
  treated: boolean;
  chosen_by: Targeting['name'] | 'chance';
  expected_saving: number;
  /** Null while the targeting is by risk, when `expected_saving` is only the spend at risk. */
  measured_saving: number | null;
}

export interface Targeting {
  name: 'risk' | 'uplift';
  /** The spend that this coupon can be expected to save. */
  expectedSaving(offer: Offer): number;
}

export interface PlanTerms {
  day: Day;
  budget: number;
  cap: number;
  minAmount?: number;
  holdoutShare?: number;
  salt: string;
  /** The largest share of the budget that is given at random, so that the experiment also covers untargeted advertisers. */
  lotteryShare?: number;
}

const DEFAULT_LOTTERY_SHARE = 0.1;
/** However large the budget is, the lottery takes at most this share of a day's candidates. */
const MAX_LOTTERY_REACH = 0.01;

/** Rounds down to cents. Rounding to micros first keeps 0.29 at 29 cents, although `0.29 * 100` is slightly less. */
export const toCents = (money: number): number => Math.floor(Math.round(money * 1e6) / 1e4);

/** Offers one day of the advertiser's spend, to two significant digits. There is no offer if less than that is at risk. */
export function makeOffer(candidate: CouponCandidate, cap: number): Offer[] {
  const offer = toCents(Math.min(cap, Number(candidate.daily_spend.toPrecision(2)))) / 100;
  return offer > 0 && offer <= candidate.loss_at_risk ? [{ ...candidate, offer }] : [];
}

/**
 * Sources share the day's budget by their recent spend, so that the first to close a day does not take it all.
 * `givenElsewhere` is what the other sources have already given for that day.
 */
export function computeSourceBudget(dailyBudget: number, spendShare: number, givenElsewhere: number): number {
  const remaining = Math.max(0, dailyBudget - givenElsewhere);
  // An unlimited budget times a share of 0 is NaN, which counts as nothing.
  return toCents(Math.min(remaining, dailyBudget * spendShare || 0)) / 100;
}

/** Greedily fills the budget with the coupons that save the most for their cost. No candidate may be in its cooldown. */
export function planCoupons(candidates: CouponCandidate[], targeting: Targeting, terms: PlanTerms): Assignment[] {
  const { day, budget, cap, minAmount = 0, holdoutShare, salt, lotteryShare = DEFAULT_LOTTERY_SHARE } = terms;
  const offers = candidates
    .flatMap((candidate) => makeOffer(candidate, Math.min(cap, budget)))
    .filter(({ offer }) => offer >= minAmount)
    .map((offer) => ({ ...offer, saving: targeting.expectedSaving(offer) }))
    .sort((a, b) => b.saving / b.offer - a.saving / a.offer);
  const chosen = new Map<string, Assignment>();
  let spent = 0;

  function choose(queue: typeof offers, limit: number, chosen_by: Assignment['chosen_by']): void {
    for (const { saving, ...offer } of queue) {
      // The arm is drawn only after the advertiser is chosen, so both arms pass the same selection.
      if (chosen.has(offer.advertiser_id) || spent + toCents(offer.offer) > toCents(limit)) continue;
      const treated = !isHeldOut(salt, offer.advertiser_id, day, holdoutShare);
      if (treated) spent += toCents(offer.offer);
      const measured_saving = targeting.name === 'uplift' ? saving : null;
      const expected_saving = measured_saving ?? offer.spend_at_risk;
      chosen.set(offer.advertiser_id, { ...offer, treated, chosen_by, expected_saving, measured_saving });
    }
  }

  const lottery = shuffle([...offers], seededRandom(day)).slice(0, Math.ceil(MAX_LOTTERY_REACH * offers.length));
  if (lotteryShare > 0) choose(lottery, lotteryShare * budget, 'chance');
  const worthwhile = offers.filter(({ saving, offer }) => saving >= offer);
  choose(worthwhile, budget, targeting.name);
  return [...chosen.values()].sort(
    (a, b) => (b.measured_saving ?? b.loss_at_risk) - (a.measured_saving ?? a.loss_at_risk),
  );
}
