/** Builds an advertiser's candidacy for a coupon from its place on the call list and the churn scores of its units. */

import { sumBy } from 'es-toolkit';
import type { Score } from '../../schemas/generated.ts';
import type { CallScore } from '../calls/model/score.ts';
import { type CallReason, isPassing } from '../calls/reasons/reason.ts';
import { STOCK_SIGNAL } from '../calls/reasons/signals.ts';
import type { ChurnSettings } from '../churn/model/settings.ts';
import { OUTCOME_DAYS } from '../churn/windows/coupon-treatment.ts';
import type { Features } from './uplift.ts';

export type UnitScore = Pick<Score, 'advertiser_id' | 'still_spending' | 'spend_at_risk' | 'window_cost' | 'intent'> & {
  category: string;
};

/** What the call list knows of an advertiser. */
export interface Listing {
  /** Its usual spend, which one odd day cannot inflate. */
  daily_spend: number;
  loss_at_risk: number;
}

const LOW_STOCK_SHARE = 0.25;

/** A flag such as `out_of_stock` may change either way, but a level such as `stock_days` must have fallen. */
const isStockOut = (reason: CallReason): boolean =>
  reason.kind === 'signal' &&
  STOCK_SIGNAL.test(reason.signal) &&
  (reason.isFlag || reason.recent < LOW_STOCK_SHARE * reason.usual);

/** A coupon cannot mend a failed payment or an empty shelf, and is wasted on a dip that will pass. */
export const mayNeedCoupon = ({ reasons }: CallScore): boolean =>
  !isPassing(reasons) && !reasons.some((reason) => reason.kind === 'payment-failed' || isStockOut(reason));

export interface CouponCandidate extends Listing {
  advertiser_id: string;
  /** This counts only the units that are still spending. */
  spend_at_risk: number;
  /** The spend that its scores predict over OUTCOME_DAYS. */
  expected_spend: number;
  features: Features;
}

/** An advertiser's intent and category features are the spend-weighted means of its units'. */
export function buildCandidate(
  units: UnitScore[],
  { window, horizon }: Pick<ChurnSettings, 'window' | 'horizon'>,
  listing: Listing,
): CouponCandidate {
  const cost = sumBy(units, (unit) => unit.window_cost);
  const horizonSpend = (cost * horizon) / window;
  const features: Features = { size: Math.log(cost / window), units: Math.log(units.length), risk: 0, lost: 0 };
  const addFeature = (name: string, value: number): void => {
    if (value) features[name] = (features[name] ?? 0) + value;
  };
  for (const { still_spending, spend_at_risk, window_cost, intent, category } of units) {
    addFeature(still_spending ? 'risk' : 'lost', spend_at_risk / horizonSpend);
    if (category) addFeature(`category:${category}`, window_cost / cost);
    for (const indicator in intent) addFeature(`intent:${indicator}`, (intent[indicator] * window_cost) / cost);
  }
  return {
    advertiser_id: units[0].advertiser_id,
    ...listing,
    spend_at_risk: features.risk * horizonSpend,
    expected_spend: (cost / window) * OUTCOME_DAYS * (1 - features.risk - features.lost),
    features,
  };
}
