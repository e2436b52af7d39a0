/** Coupons go to advertisers, and scores are of units. */
import type { Score } from '../../schemas/generated.ts';
import { sumOf } from '../base/numbers.ts';
import type { ChurnSettings } from '../churn/model/settings.ts';
import { OUTCOME_DAYS } from './experiment.ts';
import type { Features } from './uplift.ts';

export type UnitScore = Pick<Score, 'advertiser_id' | 'still_spending' | 'spend_at_risk' | 'window_cost' | 'intent'> & {
  category: string;
};

export interface Candidate {
  advertiser_id: string;
  daily_spend: number;
  /** Of its units that are still spending. */
  spend_at_risk: number;
  /** What it would spend over OUTCOME_DAYS, going by its scores. */
  expected_spend: number;
  features: Features;
}

/** Sums up one advertiser's units. Its intent and its categories are theirs, weighed by spend. */
export function candidateOf(
  units: UnitScore[],
  { window, horizon }: Pick<ChurnSettings, 'window' | 'horizon'>,
): Candidate {
  const cost = sumOf(units, (unit) => unit.window_cost);
  const pace = (cost * horizon) / window;
  const features: Features = { size: Math.log(cost / window), units: Math.log(units.length), risk: 0, lost: 0 };
  const add = (name: string, value: number): void => {
    if (value) features[name] = (features[name] ?? 0) + value;
  };
  for (const { still_spending, spend_at_risk, window_cost, intent, category } of units) {
    add(still_spending ? 'risk' : 'lost', spend_at_risk / pace);
    if (category) add(`category:${category}`, window_cost / cost);
    for (const indicator in intent) add(`intent:${indicator}`, (intent[indicator] * window_cost) / cost);
  }
  return {
    advertiser_id: units[0].advertiser_id,
    daily_spend: cost / window,
    spend_at_risk: features.risk * pace,
    expected_spend: (cost / window) * OUTCOME_DAYS * (1 - features.risk - features.lost),
    features,
  };
}
