/** Finds the results that have got worse for an advertiser, beyond what has happened to the whole market. */

import type { Day } from '../../base/day.ts';
import { accumulateMeasures, type DailyMeasures } from '../model/series.ts';
import { totalOver } from '../model/spans.ts';
import { findChangePoint, USUAL_DAYS } from './change-point.ts';
import type { CauseReason, ResultIndicator } from './reason.ts';

type Measure = keyof DailyMeasures;

/** `events` is the count whose noise limits what can be told, and `sign` is 1 if a rise is bad news. */
const INDICATORS: Array<[ResultIndicator, { over: [Measure, Measure]; events: Measure; sign: number }]> = [
  ['cvr', { over: ['conversions', 'clicks'], events: 'conversions', sign: -1 }],
  ['cpc', { over: ['cost', 'clicks'], events: 'clicks', sign: 1 }],
  ['roi', { over: ['revenue', 'cost'], events: 'conversions', sign: -1 }],
  ['ctr', { over: ['clicks', 'impressions'], events: 'clicks', sign: -1 }],
];

/** A result must be this many times worse than the market's move explains, and by this many standard errors. */
const MIN_FACTOR = 1.25;
const MIN_Z_SCORE = 3.5;
const MIN_DAYS = 3;
/** Beyond this factor, a further fall says nothing more about when it began. */
const MAX_FACTOR = 10;

/** A rate over the last days, and over the weeks before them, from running totals. */
function compareRates(numerator: number[], denominator: number[], days: number): { recent: number; usual: number } {
  const rate = (from: number, until: number): number =>
    totalOver(numerator, from, until) / totalOver(denominator, from, until);
  return { recent: rate(0, days), usual: rate(days, days + USUAL_DAYS) };
}

/** Returns the worst news first, since return on spend follows from the conversion rate and the price. */
export function findWorseResults(daily: DailyMeasures, marketDaily: DailyMeasures, days: Day[]): CauseReason[] {
  const own = accumulateMeasures(daily);
  const market = accumulateMeasures(marketDaily);
  const reasons: CauseReason[] = [];
  for (const [indicator, { over, events, sign }] of INDICATORS) {
    if (indicator === 'roi' && reasons.length > 0) continue;
    const [numerator, denominator] = over.map((measure) => own[measure]);
    const worsening = (ratio: number): number => (sign > 0 ? ratio : 1 / ratio);
    function computeMarketMove(recentDays: number): number {
      const { recent, usual } = compareRates(market[over[0]], market[over[1]], recentDays);
      return Number.isFinite(recent / usual) && recent > 0 ? recent / usual : 1;
    }
    function measureWorsening(recentDays: number): number {
      const { recent, usual } = compareRates(numerator, denominator, recentDays);
      const isWorse = Number.isFinite(recent) && usual > 0 && worsening(recent / usual) >= MIN_FACTOR;
      if (recentDays < MIN_DAYS || !isWorse) return 0;
      // The market can excuse a change, but a good market does not make a steady advertiser's results worse.
      const excused = Math.max(1, worsening(computeMarketMove(recentDays)));
      const factor = Math.min(MAX_FACTOR, worsening(recent / usual) / excused);
      const usualEvents = totalOver(own[events], recentDays, recentDays + USUAL_DAYS);
      const expectedEvents =
        (usualEvents * totalOver(own.cost, 0, recentDays)) / totalOver(own.cost, recentDays, recentDays + USUAL_DAYS);
      const zScore = (1 - 1 / factor) / Math.sqrt(1 / expectedEvents + 1 / usualEvents);
      return factor >= MIN_FACTOR && zScore >= MIN_Z_SCORE ? 1 - 1 / factor : 0;
    }
    const changeDays = findChangePoint(days.length, measureWorsening);
    if (changeDays === 0) continue;
    const change = { since: days[changeDays - 1], ...compareRates(numerator, denominator, changeDays) };
    reasons.push({ kind: 'results', indicator, ...change, market: computeMarketMove(changeDays) });
  }
  return reasons;
}
