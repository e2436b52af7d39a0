/** Scores advertisers for the call list, and decides who is worth a call. */
import { roundTo } from '../../base/numbers.ts';
import { RULE_ID } from '../../churn/scoring/scorer.ts';
import { findCallReasons } from '../reasons/find-reasons.ts';
import type { CallReason } from '../reasons/reason.ts';
import type { Forecast } from './forecast.ts';
import { computeRecentPace, type MarketSeries } from './market.ts';
import type { AdvertiserSeries } from './series.ts';
import type { FallSettings } from './settings.ts';

/** `model` has the horizon that was asked for, `short` is a model with a shorter one, and `rule` is the biggest drop. */
export type CallTier = 'model' | 'short' | 'rule';

export interface CallScorer {
  /** The model's id, or RULE_ID. */
  id: string;
  tier: CallTier;
  settings: FallSettings;
}

export const createRuleScorer = (settings: FallSettings): CallScorer => ({ id: RULE_ID, tier: 'rule', settings });

export interface CallScore extends Forecast {
  advertiser_id: string;
  /** Empty unless the source's calls are about units. */
  unit_id: string;
  baseline: number;
  /** Whether it spent on the last day on which the market did not rest. */
  still_spending: boolean;
  reasons: CallReason[];
}

/** A loss is worth a call only from this share of the mean advertiser's baseline. */
const MIN_LOSS_SHARE = 0.05;

/** The rule takes the drop so far, beyond the market's, to last through the horizon. */
function forecastByRule(series: AdvertiserSeries, market: MarketSeries, settings: FallSettings): Forecast {
  const expected = series.baseline * market.recentMove;
  const drop = expected - settings.horizon * computeRecentPace(series);
  return {
    fall_risk: null,
    loss_at_risk: roundTo(Math.max(0, drop), 2),
    priority: drop,
    worth_call: drop > settings.fallShare * expected && drop >= MIN_LOSS_SHARE * market.meanBaseline,
  };
}

function isStillSpending({ daily, timeline }: AdvertiserSeries): boolean {
  const idleDays = daily.cost.findIndex((cost) => cost > 0);
  return idleDays >= 0 && timeline.restDays.slice(0, idleDays).every(Boolean);
}

/** Scores some or all of the advertisers of one source and day. */
export function scoreCalls(scorer: CallScorer, everyone: AdvertiserSeries[], market: MarketSeries): CallScore[] {
  return everyone.map((series) => {
    const forecast = forecastByRule(series, market, scorer.settings);
    return {
      advertiser_id: series.advertiser.id,
      unit_id: series.level === 'unit' ? series.id : '',
      ...forecast,
      baseline: roundTo(series.baseline, 2),
      still_spending: isStillSpending(series),
      reasons: findCallReasons(series, market, forecast),
    };
  });
}
