/** One day's coupons: who is chosen, for how much, and who is held out. */
import type { Day } from '../base/day.ts';
import { seeded, shuffle } from '../base/random.ts';
import type { Candidate } from './candidates.ts';
import { isHeldOut } from './experiment.ts';

export interface Offer extends Candidate {
  /** The coupon that it gets, unless it is held out. */
  offer: number;
}

export interface Chosen extends Offer {
  treated: boolean;
  chosen_by: Targeting['name'] | 'chance';
  expected_saving: number;
}

export interface Targeting {
  name: 'risk' | 'uplift';
  /** The spend that this coupon can be expected to save. */
  saving(offer: Offer): number;
}

export interface Terms {
  day: Day;
  budget: number;
  cap: number;
  salt: string;
  /** The most of the budget that goes by lot, so that the experiment also sees those whom the targeting passes over. */
  lotteryShare?: number;
}

/** However large the budget, the lottery takes no more of a day's candidates than this. */
const LOTTERY_REACH = 0.01;

/** Rounded down, but 0.29 is 29 cents although 0.29 * 100 falls short of that. */
export const toCents = (money: number): number => Math.floor(Math.round(money * 1e6) / 1e4);

/** A day of the advertiser's spend, as a round figure. None, if that is more than is at risk. */
export function offerTo(candidate: Candidate, cap: number): Offer[] {
  const offer = toCents(Math.min(cap, Number(candidate.daily_spend.toPrecision(2)))) / 100;
  return offer > 0 && offer <= candidate.spend_at_risk ? [{ ...candidate, offer }] : [];
}

/** Fills the budget with the coupons that save the most for their price. The candidates are all out of cooldown. */
export function planCoupons(candidates: Candidate[], targeting: Targeting, terms: Terms): Chosen[] {
  const { day, budget, cap, salt, lotteryShare = 0.1 } = terms;
  const offers = candidates
    .flatMap((candidate) => offerTo(candidate, Math.min(cap, budget)))
    .map((offer) => ({ ...offer, expected_saving: targeting.saving(offer) }))
    .sort((a, b) => b.expected_saving / b.offer - a.expected_saving / a.offer);
  const chosen = new Map<string, Chosen>();
  let spent = 0;

  function choose(queue: typeof offers, limit: number, chosen_by: Chosen['chosen_by']): void {
    for (const offer of queue) {
      // Its arm is drawn only once it is chosen, so both arms pass the same test.
      if (chosen.has(offer.advertiser_id) || spent + toCents(offer.offer) > toCents(limit)) continue;
      const treated = !isHeldOut(salt, offer.advertiser_id, day);
      if (treated) spent += toCents(offer.offer);
      chosen.set(offer.advertiser_id, { ...offer, treated, chosen_by });
    }
  }

  const lottery = shuffle([...offers], seeded(day)).slice(0, Math.ceil(LOTTERY_REACH * offers.length));
  if (lotteryShare > 0) choose(lottery, lotteryShare * budget, 'chance');
  const worthwhile = offers.filter(({ expected_saving, offer }) => expected_saving >= offer);
  choose(worthwhile, budget, targeting.name);
  return [...chosen.values()].sort((a, b) => b.expected_saving - a.expected_saving);
}
