/** Decides who is worth a call. Every floor in money is a share of the market's typical baseline. */

import { roundTo } from '../../base/numbers.ts';
import { hasStoppedWithOthers } from '../../ingest/holds/hold.ts';
import { findDropPattern, isMaterial } from '../reasons/drop-patterns.ts';
import { findCallReasons } from '../reasons/find-reasons.ts';
import { type CallReason, isPassing, isWarningSign } from '../reasons/reason.ts';
import { findSignalReasons } from '../reasons/signals.ts';
import { computeLevel } from './features.ts';
import { computeRecentPace, type MarketSeries } from './market.ts';
import type { AdvertiserSeries } from './series.ts';
import type { FallSettings } from './settings.ts';
import { countIdleDays } from './spans.ts';

/** What is expected of one advertiser. */
export interface Forecast {
  /** The chance of a fall. The rule gives none. */
  fall_risk: number | null;
  /** The money that is expected to be lost over the horizon. */
  loss_at_risk: number;
  /** The list is in order of this, highest first. */
  priority: number;
  /** What it would spend over the horizon at its recent pace. */
  baseline: number;
  worth_call: boolean;
  /** One that is worth a call always has a reason, and any other has none. */
  reasons: CallReason[];
}

/** Each is a least risk and a least stake, which is the expected loss times the risk. */
const POSSIBLE = { risk: 0.25, stake: 0.4 };
const LIKELY = { risk: 0.5, stake: 0.2 };
const NEARLY_CERTAIN = { risk: 0.85, stake: 0.3 };

function reaches(least: typeof LIKELY, { fall_risk, loss_at_risk }: Forecast, market: MarketSeries): boolean {
  const risk = fall_risk ?? 0;
  return risk >= least.risk && loss_at_risk * risk >= least.stake * market.typicalBaseline;
}

/** The list takes in a drop of this many days if it has a cause, such as a stock-out. A failed payment needs only one. */
const NEW_DROP_DAYS = 3;

const isFailedPayment = ({ kind }: CallReason): boolean => kind === 'payment-failed';

/** Whether a drop of this much money over the horizon is as large as a fall, and large enough to matter. */
const isLargeDrop = (drop: number, { baseline }: Forecast, market: MarketSeries, settings: FallSettings): boolean =>
  drop > settings.fallShare * baseline * market.recentMove && isMaterial(drop, market);

/** Whether the figures put an advertiser forward for a call, which its reasons must then bear out. */
function isCandidate(
  series: AdvertiserSeries,
  market: MarketSeries,
  settings: FallSettings,
  forecast: Forecast,
): boolean {
  function hasDropped(days: number): boolean {
    const level = computeLevel(series, market, settings.horizon, days);
    return isLargeDrop(series.baseline * market.recentMove * (1 - level), forecast, market, settings);
  }
  return (
    hasDropped(NEW_DROP_DAYS) ||
    (hasDropped(1) && findSignalReasons(series.units, series.timeline).some(isFailedPayment)) ||
    reaches(POSSIBLE, forecast, market) ||
    findDropPattern(series, market, settings) !== undefined
  );
}

/** A fall that is not yet likely needs two kinds of evidence, which keeps healthy whales off the list. */
function isBorneOut(forecast: Forecast, reasons: CallReason[], market: MarketSeries): boolean {
  const drop = reasons.find((reason) => reason.kind === 'spend-down');
  const hasHalved = drop && drop.recent < drop.usual / 2;
  const isSerious = hasHalved ? (forecast.fall_risk ?? 0) >= POSSIBLE.risk : reaches(POSSIBLE, forecast, market);
  const evidence = [drop, drop?.pattern, reasons.some(isWarningSign), isSerious];
  return evidence.filter(Boolean).length >= 2;
}

/** A call may overrule a model that expects a drop to pass. This share of the drop is then taken to be at risk. */
const LASTING_SHARE = 0.5;
/** Whatever else is true of an advertiser, less money than this at risk is not worth anyone's time. */
const MIN_LOSS_AT_RISK = 0.01;

/**
 * What would be lost if the drop that the reasons quote were to last. The last week's pace understates a drop that is
 * newer than that, or that follows a peak.
 */
function projectDrop(
  { baseline, timeline }: AdvertiserSeries,
  market: MarketSeries,
  { horizon }: FallSettings,
  reasons: CallReason[],
): number {
  const drop = reasons.find((reason) => reason.kind === 'spend-down');
  if (!drop || isPassing(reasons)) return 0;
  const isSettled = timeline.asOf - drop.since + 1 >= NEW_DROP_DAYS || reasons.some(isFailedPayment);
  const expected = Math.min(baseline * Math.min(1, market.recentMove), horizon * drop.usual * Math.min(1, drop.market));
  return isSettled ? expected - horizon * drop.recent : 0;
}

/** Returns what a call changes in a forecast, or undefined if there is to be none. */
export function decideCall(
  series: AdvertiserSeries,
  market: MarketSeries,
  settings: FallSettings,
  forecast: Forecast,
): Partial<Forecast> | undefined {
  const { advertiser, timeline, baseline } = series;
  const dropSoFar = baseline * Math.min(1, market.recentMove) - settings.horizon * computeRecentPace(series);
  const loss = Math.max(forecast.loss_at_risk, roundTo(LASTING_SHARE * dropSoFar, 2));
  // Under the rule, the priority is the last week's drop.
  const isLikely =
    forecast.fall_risk === null
      ? isLargeDrop(forecast.priority, forecast, market, settings)
      : reaches(LIKELY, forecast, market);
  if (!(loss > MIN_LOSS_AT_RISK * market.typicalBaseline)) return;
  if (!isLikely && !isCandidate(series, market, settings, forecast)) return;
  // One summary has already told of those that stopped together.
  if (hasStoppedWithOthers(advertiser.holds, timeline.days[countIdleDays(series.daily.cost)], timeline.asOf)) return;
  const reasons = findCallReasons(series, market, settings);
  if (!isLikely && !isBorneOut(forecast, reasons, market)) return;
  const quotedLoss = roundTo(LASTING_SHARE * projectDrop(series, market, settings, reasons), 2);
  return { worth_call: true, loss_at_risk: Math.max(loss, quotedLoss), reasons };
}

/** A team has time for this share of its advertisers, and for at least this many. */
const MAX_LIST_SHARE = 0.05;
const MIN_LIST_LENGTH = 10;
/** So many more are kept for their size, since the priority underrates a slow bleed or a new drop. */
const EXTRA_SHARE = 0.01;
const MIN_EXTRA = 3;

/**
 * Takes those outside a model's highest priorities off the list, apart from the nearly certain falls and the few largest
 * spenders. A large market comes in pieces, each of which is a random sample of it.
 */
export function shortenList<Row extends Forecast>(forecasts: Row[], market: MarketSeries): Row[] {
  const count = (share: number, least: number): number => Math.max(least, Math.round(share * forecasts.length));
  const dropped = forecasts
    .filter(({ worth_call, fall_risk }) => worth_call && fall_risk !== null)
    .sort((a, b) => b.priority - a.priority)
    .slice(count(MAX_LIST_SHARE, MIN_LIST_LENGTH))
    .filter((forecast) => !reaches(NEARLY_CERTAIN, forecast, market))
    .sort((a, b) => b.baseline - a.baseline)
    .slice(count(EXTRA_SHARE, MIN_EXTRA));
  for (const forecast of dropped) Object.assign(forecast, { worth_call: false, reasons: [] });
  return forecasts;
}
