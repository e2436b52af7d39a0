/** Chooses the reasons for a unit's score. They are data, and describe-reason.ts turns them into English. */
import { sum, zeros } from '../../base/numbers.ts';
import type { CustomFact } from '../features/custom-inputs.ts';
import { SATISFACTION_DECAY } from '../features/days.ts';
import { COST_COLUMN, INDICATORS, type Indicator, indicatorValue, MEASURES } from '../features/indicators.ts';
import type { Performance } from '../features/performance.ts';
import type { ChurnModel } from '../model/model.ts';
import type { Prediction } from '../model/predict.ts';
import type { Window } from '../windows/windows.ts';
import { type Attribution, isWorse } from './attribution.ts';

export type Reason =
  | CustomFact
  | { kind: 'planned-end' }
  | { kind: 'paused' }
  | { kind: 'idle'; days: number }
  /** `isSensitive` says that the advertiser weighs the indicator more than the market does. */
  | { kind: 'indicator-changed'; indicator: Indicator; recent: number; usual: number; isSensitive: boolean }
  /** A price that has no value, because the spend bought none of what it is the price of. */
  | { kind: 'nothing-bought'; indicator: Indicator; isSensitive: boolean }
  | { kind: 'budget-cut'; share: number; windowDays: number }
  | { kind: 'low-last-day'; cost: number; usual: number }
  | { kind: 'few-active-days'; activeDays: number; windowDays: number }
  | { kind: 'near-epsilon'; cost: number; windowDays: number; epsilon: number }
  | { kind: 'advertiser-shrinking'; spenders: number; spendersWeekBefore: number }
  /** These two are given only when there is no other reason. */
  | { kind: 'pace'; dailyCost: number }
  | { kind: 'no-warning-sign'; lostPercent: number };

const MAX_REASONS = 3;
const MAX_INDICATOR_REASONS = 2;

/** What it takes for something to be a reason. */
const THRESHOLDS = {
  /** An indicator adds more than this to the risk's logit. */
  contribution: 0.05,
  /** A signal or a target of the user's own adds more than this. */
  customContribution: 0.25,
  /** Its plain value has moved by at least this share, in the direction that the network saw. */
  plainChange: 0.02,
  /** An advertiser is sensitive to an indicator that it weighs this many times as much as the market does. */
  sensitivity: 1.25,
  /** The budget is below this share of what it was before the window. */
  budgetShare: 0.8,
  /** The last day's spend is below this share of the usual. */
  lastDayShare: 0.6,
  /** The window's spend is below this many times epsilon. */
  epsilonMultiple: 3,
};

/** The mean of each measure over the window's days with spend, weighted as the network weighs those days. */
function computeRecentMeasures({ costs, days }: Performance): number[] {
  const width = MEASURES.length;
  const sums = zeros(width);
  let weight = 1;
  let totalWeight = 0;
  for (let ago = 0; ago < days.length / width; ago++) {
    if (!(costs[ago] > 0)) continue;
    for (let measure = 0; measure < width; measure++) sums[measure] += weight * days[ago * width + measure];
    totalWeight += weight;
    weight *= SATISFACTION_DECAY;
  }
  return sums.map((weighted) => weighted / totalWeight);
}

/** Good news is never a reason. Higher spend counts as bad news only for an advertiser who is known to dislike it. */
function findIndicatorReasons({ attributions, intent, facts }: Prediction, model: ChurnModel): Reason[] {
  const dislikesSpend = model.intent.found && intent[COST_COLUMN] < 0;
  const isBadNews = (attribution: Attribution): boolean =>
    isWorse(attribution) || (dislikesSpend && attribution.column === COST_COLUMN);
  const largest = attributions
    .filter((attribution) => attribution.contribution > THRESHOLDS.contribution && isBadNews(attribution))
    .sort((a, b) => b.contribution - a.contribution)
    .slice(0, MAX_INDICATOR_REASONS);
  if (largest.length === 0) return [];

  const recentMeasures = computeRecentMeasures(facts.performance);
  const reasons: Reason[] = [];
  for (const { column, deviation } of largest) {
    const indicator = INDICATORS[column];
    const recent = indicatorValue(column, recentMeasures);
    const usual = indicatorValue(column, facts.performance.usual);
    const isSensitive =
      model.intent.found && indicator !== 'cost' && intent[column] / model.meanIntent[column] >= THRESHOLDS.sensitivity;
    if (recent === 0 && deviation > 0) {
      reasons.push({ kind: 'nothing-bought', indicator, isSensitive });
    } else if ((recent / usual - 1) * Math.sign(deviation) >= THRESHOLDS.plainChange) {
      reasons.push({ kind: 'indicator-changed', indicator, recent, usual, isSensitive });
    } else {
      // One odd day can make the plain value contradict the network. A lesser cause must not then pass for the main one.
      break;
    }
  }
  return reasons;
}

const findCustomReasons = ({ customAttributions }: Prediction): Reason[] =>
  customAttributions
    .filter(({ contribution }) => contribution > THRESHOLDS.customContribution)
    .sort((a, b) => b.contribution - a.contribution)
    .slice(0, MAX_INDICATOR_REASONS)
    .map(({ fact }) => fact);

const isFallInSpend = (reason: Reason): boolean =>
  reason.kind === 'indicator-changed' && reason.indicator === 'cost' && reason.recent <= reason.usual;

/** What has already happened to the unit comes first, then how its results changed, and then what makes it fragile. */
export function findReasons(window: Window, prediction: Prediction, model: ChurnModel): Reason[] {
  const { window: windowDays, horizon, epsilon, task } = model.settings;
  const { performance, actions, advertiser } = prediction.facts;
  const { cost, idleDays } = window;
  const reasons: Reason[] = [];
  if (window.hasPlannedEnd) reasons.push({ kind: 'planned-end' });
  if (actions.pausedNow === 1) reasons.push({ kind: 'paused' });
  if (!window.stillSpending) reasons.push({ kind: 'idle', days: idleDays });
  reasons.push(...findCustomReasons(prediction), ...findIndicatorReasons(prediction, model));

  const budgetShare = Math.exp(sum(actions.budgetChanges));
  if (budgetShare < THRESHOLDS.budgetShare) reasons.push({ kind: 'budget-cut', share: 1 - budgetShare, windowDays });

  const lastCost = performance.costs[idleDays];
  const usualCost = indicatorValue(COST_COLUMN, performance.usual);
  if (lastCost < THRESHOLDS.lastDayShare * usualCost && !reasons.some(isFallInSpend)) {
    reasons.push({ kind: 'low-last-day', cost: lastCost, usual: usualCost });
  }

  const activeDays = performance.costs.slice(0, windowDays).filter((daily) => daily > 0).length;
  if (activeDays <= windowDays / 2) reasons.push({ kind: 'few-active-days', activeDays, windowDays });
  if (cost < THRESHOLDS.epsilonMultiple * epsilon) reasons.push({ kind: 'near-epsilon', cost, windowDays, epsilon });

  const spenders = advertiser.spenders[idleDays];
  const spendersWeekBefore = advertiser.spenders[idleDays + 7];
  if (spenders <= spendersWeekBefore / 2) reasons.push({ kind: 'advertiser-shrinking', spenders, spendersWeekBefore });

  if (reasons.length > 0) return reasons.slice(0, MAX_REASONS);
  if (task !== 'churn') return [{ kind: 'pace', dailyCost: cost / windowDays }];
  return [{ kind: 'no-warning-sign', lostPercent: (100 * prediction.spendAtRisk * windowDays) / (cost * horizon) }];
}
