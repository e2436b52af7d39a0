/**
 * Simulates scored advertisers with both potential outcomes: with a coupon and without. Advertisers do not affect one
 * another, and both runs use the same random numbers, so these two runs give the exact gain of any plan.
 */

import { type Day, formatDay } from '../lib/base/day.ts';
import { summarizeMarket } from '../lib/calls/model/market.ts';
import { type CallScorer, scoreCalls } from '../lib/calls/model/score.ts';
import { buildSeries } from '../lib/calls/model/series.ts';
import { computeUsualSpend } from '../lib/calls/reasons/spend.ts';
import type { ChurnModel } from '../lib/churn/model/model.ts';
import { scoreWindows } from '../lib/churn/scoring/score-windows.ts';
import { OUTCOME_DAYS } from '../lib/churn/windows/coupon-treatment.ts';
import type { MarketHistory } from '../lib/churn/windows/history.ts';
import { buildWindows } from '../lib/churn/windows/windows.ts';
import {
  buildCandidate,
  type CouponCandidate,
  type Listing,
  mayNeedCoupon,
  type UnitScore,
} from '../lib/coupons/candidates.ts';
import { RETENTION_DAYS } from '../lib/coupons/experiment.ts';
import { makeOffer } from '../lib/coupons/plan.ts';
import type { Trial } from '../lib/coupons/trial-analysis.ts';
import { Marketplace, type MarketplaceOptions } from '../lib/simulator/advertisers/marketplace.ts';
import { toMarket } from '../test/support/market.ts';

const HISTORY_DAYS = 60;

export interface Models {
  churn: ChurnModel;
  calls: CallScorer;
}

type Outcome = Pick<Trial, 'spend' | 'retained' | 'cost'>;

export interface Subject {
  candidate: CouponCandidate;
  treated: Outcome;
  untreated: Outcome;
}

/** An advertiser that is not on the call list has no loss at risk, and so gets no offer. */
function listAdvertisers(history: MarketHistory, day: Day, scorer: CallScorer): Map<string, Listing> {
  const everyone = buildSeries(history, day, 'advertiser', scorer.settings);
  const scores = scoreCalls(scorer, everyone, summarizeMarket(everyone, scorer.settings));
  return new Map(
    scores.map((score, row) => {
      const loss_at_risk = score.worth_call && mayNeedCoupon(score) ? score.loss_at_risk : 0;
      return [score.advertiser_id, { daily_spend: computeUsualSpend(everyone[row].daily.cost), loss_at_risk }];
    }),
  );
}

function scoreCandidates(market: Marketplace, { churn: model, calls }: Models): CouponCandidate[] {
  const history = toMarket(market.run(HISTORY_DAYS));
  const listings = listAdvertisers(history, market.day - 1, calls);
  const windows = buildWindows(history, market.day - 1, model.settings);
  const units = new Map<string, UnitScore[]>();
  scoreWindows(model, 'bench', windows).forEach((score, row) => {
    const unit = { ...score, category: windows[row].units[0].category };
    if (!units.get(score.advertiser_id)?.push(unit)) units.set(score.advertiser_id, [unit]);
  });
  return [...units].flatMap(([id, scores]) => {
    const listing = listings.get(id);
    const isCandidate = listing && listing.daily_spend >= 0.01 && scores.some((score) => score.still_spending);
    return isCandidate ? buildCandidate(scores, model.settings, listing) : [];
  });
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
  loss_at_risk: Infinity,
});

export function simulateCohort(options: MarketplaceOptions, models: Models, cap: number): Subject[] {
  const market = new Marketplace(options);
  const twin = new Marketplace(options);
  const candidates = scoreCandidates(market, models);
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
