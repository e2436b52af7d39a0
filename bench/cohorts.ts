/**
 * Simulates scored advertisers with both potential outcomes: with a coupon and without. Advertisers do not affect one
 * another, and both runs use the same random numbers, so these two runs give the exact gain of any plan.
 */

import { formatDay } from '../lib/base/day.ts';
import type { ChurnModel } from '../lib/churn/model/model.ts';
import { scoreWindows } from '../lib/churn/scoring/score-windows.ts';
import { OUTCOME_DAYS } from '../lib/churn/windows/coupon-treatment.ts';
import { buildWindows } from '../lib/churn/windows/windows.ts';
import { buildCandidate, type CouponCandidate, type UnitScore } from '../lib/coupons/candidates.ts';
import { RETENTION_DAYS } from '../lib/coupons/experiment.ts';
import { makeOffer } from '../lib/coupons/plan.ts';
import type { Trial } from '../lib/coupons/trial-analysis.ts';
import { Marketplace, type MarketplaceOptions } from '../lib/simulator/advertisers/marketplace.ts';
import { toMarket } from '../test/support/market.ts';

const HISTORY_DAYS = 25;

type Outcome = Pick<Trial, 'spend' | 'retained' | 'cost'>;

export interface Subject {
  candidate: CouponCandidate;
  treated: Outcome;
  untreated: Outcome;
}

function scoreCandidates(market: Marketplace, model: ChurnModel): CouponCandidate[] {
  const windows = buildWindows(toMarket(market.run(HISTORY_DAYS)), market.day - 1, model.settings);
  const units = new Map<string, UnitScore[]>();
  scoreWindows(model, 'bench', windows).forEach((score, row) => {
    const unit = { ...score, category: windows[row].units[0].category };
    if (!units.get(score.advertiser_id)?.push(unit)) units.set(score.advertiser_id, [unit]);
  });
  return [...units.values()]
    .map((scores) => buildCandidate(scores, model.settings))
    .filter((candidate) => candidate.spend_at_risk > 0);
}

function simulateOutcomes(market: Marketplace, coupons: [string, number][]): Outcome[] {
  const outcomes = new Map<unknown, Outcome>();
  for (const [id, amount] of coupons) {
    outcomes.set(id, { spend: 0, retained: false, cost: amount && market.giveCoupon(id, amount) ? amount : 0 });
  }
  for (let left = OUTCOME_DAYS; left > 0; left--) {
    const today = formatDay(market.day);
    for (const { date, advertiser_id, cost } of market.step().reports) {
      const outcome = outcomes.get(advertiser_id);
      if (!outcome || date !== today) continue;
      outcome.spend += cost;
      outcome.retained ||= left <= RETENTION_DAYS && cost > 0;
    }
  }
  return [...outcomes.values()];
}

/** Makes a candidate eligible for a coupon, however little of its spend is at risk. */
export const makeEligible = (candidate: CouponCandidate): CouponCandidate => ({
  ...candidate,
  spend_at_risk: Infinity,
});

export function simulateCohort(options: MarketplaceOptions, model: ChurnModel, cap: number): Subject[] {
  const market = new Marketplace(options);
  const twin = new Marketplace(options);
  const candidates = scoreCandidates(market, model);
  for (let day = 0; day < HISTORY_DAYS; day++) twin.step();
  const coupons = candidates.map((candidate): [string, number] => [
    candidate.advertiser_id,
    makeOffer(makeEligible(candidate), cap)[0].offer,
  ]);
  const treated = simulateOutcomes(twin, coupons);
  const untreated = simulateOutcomes(
    market,
    coupons.map(([id]) => [id, 0]),
  );
  return candidates.map((candidate, row) => ({ candidate, treated: treated[row], untreated: untreated[row] }));
}
