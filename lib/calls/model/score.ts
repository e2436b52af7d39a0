/** Scores advertisers for the call list, and decides who is worth a call. */

import { roundTo } from '../../base/numbers.ts';
import { RULE_ID } from '../../churn/scoring/scorer.ts';
import { computeModelId } from './card.ts';
import { computeFeatures } from './features.ts';
import { computeRecentPace, type MarketSeries } from './market.ts';
import { type CallModel, type Prediction, predict } from './model.ts';
import type { AdvertiserSeries } from './series.ts';
import type { FallSettings } from './settings.ts';
import { countIdleDays } from './spans.ts';
import { decideCall, type Forecast, shortenList } from './worth-a-call.ts';

/** `model` has the horizon that was asked for, `short` is a model with a shorter one, and `rule` is the biggest drop. */
export type CallTier = 'model' | 'short' | 'rule';

export interface CallScorer {
  /** The model's id, or RULE_ID. */
  id: string;
  tier: CallTier;
  settings: FallSettings;
  model?: CallModel;
}

/** Without a model, it is the rule. */
export function createScorer(requested: FallSettings, model?: CallModel): CallScorer {
  if (!model) return { id: RULE_ID, tier: 'rule', settings: requested };
  const tier = model.settings.horizon < requested.horizon ? 'short' : 'model';
  return { id: computeModelId(model), tier, settings: model.settings, model };
}

export interface CallScore extends Forecast {
  advertiser_id: string;
  /** Empty unless the source's calls are about units. */
  unit_id: string;
  /** Whether it spent on the last day on which the market did not rest. */
  still_spending: boolean;
}

type Estimate = Pick<Forecast, 'fall_risk' | 'loss_at_risk' | 'priority'>;

/** The rule takes the drop so far, beyond the market's, to last through the horizon. */
function estimateByRule(series: AdvertiserSeries, market: MarketSeries, { horizon }: FallSettings): Estimate {
  const drop = series.baseline * market.recentMove - horizon * computeRecentPace(series);
  // A boom is not taken to last, so nobody can lose more than its baseline.
  const loss = Math.max(0, drop) / Math.max(1, market.recentMove);
  return { fall_risk: null, loss_at_risk: roundTo(loss, 2), priority: drop };
}

/** Weighing the loss by the risk keeps healthy whales from the top. A higher power gives up money for right calls. */
const RISK_EXPONENT = 1.75;

function estimateByModel({ baseline }: AdvertiserSeries, market: MarketSeries, prediction: Prediction): Estimate {
  const risk = baseline > 0 ? prediction.risk : 0;
  // The market's coming move is unknown. A slump that has begun is taken to last, but a boom is not.
  const loss = prediction.lostShare * baseline * Math.min(1, market.recentMove);
  return { fall_risk: roundTo(risk, 4), loss_at_risk: roundTo(loss, 2), priority: loss * risk ** RISK_EXPONENT };
}

function isStillSpending(series: AdvertiserSeries): boolean {
  const idleDays = countIdleDays(series.daily.cost);
  return idleDays >= 0 && series.timeline.restDays.slice(0, idleDays).every(Boolean);
}

/** Scores some or all of the advertisers of one source and day, each with no look at the others. */
export function scoreEach(scorer: CallScorer, everyone: AdvertiserSeries[], market: MarketSeries): CallScore[] {
  const { model, settings } = scorer;
  const names = model?.inputs.map(({ name }) => name) ?? [];
  const predictions = model && predict(model, computeFeatures(everyone, market, settings, names));
  return everyone.map((series, row) => {
    const score: CallScore = {
      advertiser_id: series.advertiser.id,
      unit_id: series.level === 'unit' ? series.id : '',
      ...(predictions ? estimateByModel(series, market, predictions[row]) : estimateByRule(series, market, settings)),
      worth_call: false,
      baseline: roundTo(series.baseline, 2),
      still_spending: isStillSpending(series),
      reasons: [],
    };
    return Object.assign(score, decideCall(series, market, settings, score));
  });
}

export const scoreCalls = (scorer: CallScorer, everyone: AdvertiserSeries[], market: MarketSeries): CallScore[] =>
  shortenList(scoreEach(scorer, everyone, market), market);
