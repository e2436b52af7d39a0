/** Scores advertisers for the call list, and decides who is worth a call. */
import { roundTo } from '../../base/numbers.ts';
import { RULE_ID } from '../../churn/scoring/scorer.ts';
import { hasStoppedWithOthers } from '../../ingest/holds/hold.ts';
import { findCallReasons } from '../reasons/find-reasons.ts';
import type { CallReason } from '../reasons/reason.ts';
import { computeModelId } from './card.ts';
import { addChurnInputs } from './churn-inputs.ts';
import { computeFeatures } from './features.ts';
import type { Forecast } from './forecast.ts';
import { computeRecentPace, type MarketSeries } from './market.ts';
import { type CallModel, type Prediction, predict } from './model.ts';
import type { AdvertiserSeries } from './series.ts';
import type { FallSettings } from './settings.ts';
import { isBleeding, isFirstStop, isLargeDrop, isWorthTheRisk, shortenList } from './worth-a-call.ts';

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
  baseline: number;
  /** Whether it spent on the last day on which the market did not rest. */
  still_spending: boolean;
  reasons: CallReason[];
}

/** The rule takes the drop so far, beyond the market's, to last through the horizon. */
function forecastByRule(series: AdvertiserSeries, market: MarketSeries, settings: FallSettings): Forecast {
  const expected = series.baseline * market.recentMove;
  const drop = expected - settings.horizon * computeRecentPace(series);
  return {
    fall_risk: null,
    // A boom is not taken to last, so nobody can lose more than its baseline.
    loss_at_risk: roundTo(Math.max(0, drop) / Math.max(1, market.recentMove), 2),
    priority: drop,
    worth_call: isLargeDrop(drop, expected, market, settings) || isBleeding(series, market, settings),
  };
}

/** Weighing the loss by the risk keeps healthy whales from the top. A higher power gives up money for right calls. */
const RISK_EXPONENT = 1.5;

function forecastByModel(
  series: AdvertiserSeries,
  market: MarketSeries,
  settings: FallSettings,
  prediction: Prediction,
): Forecast {
  const risk = series.baseline > 0 ? prediction.risk : 0;
  // The market's coming move is unknown. A slump that has begun is taken to last, but a boom is not.
  const loss = prediction.lostShare * series.baseline * Math.min(1, market.recentMove);
  return {
    fall_risk: roundTo(risk, 4),
    loss_at_risk: roundTo(loss, 2),
    priority: loss * risk ** RISK_EXPONENT,
    worth_call:
      isWorthTheRisk(risk, loss, market) || isBleeding(series, market, settings) || isFirstStop(series, market),
  };
}

/** Forecasts for some or all of the advertisers of one source and day. */
export function forecastCalls(scorer: CallScorer, everyone: AdvertiserSeries[], market: MarketSeries): Forecast[] {
  const { model, settings } = scorer;
  addChurnInputs(everyone, model?.churn);
  const names = model?.inputs.map(({ name }) => name) ?? [];
  const predictions = model && predict(model, computeFeatures(everyone, market, names), names);
  const forecasts = everyone.map((series, row) => {
    const forecast = predictions
      ? forecastByModel(series, market, settings, predictions[row])
      : forecastByRule(series, market, settings);
    // One summary has already told of those that stopped together.
    const { advertiser, timeline } = series;
    forecast.worth_call &&= !hasStoppedWithOthers(
      advertiser.holds,
      timeline.days[countIdleDays(series)],
      timeline.asOf,
    );
    return forecast;
  });
  if (model) shortenList(everyone, forecasts, market);
  return forecasts;
}

const countIdleDays = ({ daily }: AdvertiserSeries): number => daily.cost.findIndex((cost) => cost > 0);

export function isStillSpending(series: AdvertiserSeries): boolean {
  const idleDays = countIdleDays(series);
  return idleDays >= 0 && series.timeline.restDays.slice(0, idleDays).every(Boolean);
}

/** Scores some or all of the advertisers of one source and day. */
export function scoreCalls(scorer: CallScorer, everyone: AdvertiserSeries[], market: MarketSeries): CallScore[] {
  return forecastCalls(scorer, everyone, market).map((forecast, row) => {
    const series = everyone[row];
    return {
      advertiser_id: series.advertiser.id,
      unit_id: series.level === 'unit' ? series.id : '',
      ...forecast,
      baseline: roundTo(series.baseline, 2),
      still_spending: isStillSpending(series),
      reasons: findCallReasons(series, market, forecast, scorer.settings),
    };
  });
}
