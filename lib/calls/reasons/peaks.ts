/** Takes the market's past peaks, such as Black Friday, out of daily spend. A series is indexed by days ago. */

import { median } from '../../base/statistics/quantiles.ts';
import type { MarketSeries } from '../model/market.ts';
import { meanOver, WEEK } from '../model/spans.ts';
import { USUAL_DAYS } from './change-point.ts';
import { computeMedianDay } from './spend.ts';

/** A peak is this many times the market's median over the days on either side of it. A long season is therefore none. */
const PEAK_MULTIPLE = 1.25;
const NEIGHBOUR_DAYS = 14;

const knownLifts = new WeakMap<MarketSeries, number[]>();

/** How many times its ordinary level the market spent on each day of a peak that is over, and 1 on other days. */
export function measurePeakLifts(market: MarketSeries): number[] {
  const { cost: costs } = market.index;
  const lifts =
    knownLifts.get(market) ??
    costs.map((cost, ago) => {
      const ordinary = median(costs.slice(Math.max(0, ago - NEIGHBOUR_DAYS), ago + NEIGHBOUR_DAYS + 1));
      const isOver = costs.slice(0, ago).some((later) => later <= PEAK_MULTIPLE * ordinary);
      return isOver && ordinary > 0 && cost > PEAK_MULTIPLE * ordinary ? cost / ordinary : 1;
    });
  knownLifts.set(market, lifts);
  return lifts;
}

/**
 * The daily spend of the last week, less what it owes to a peak of the market, whether or not that is over. As not every
 * advertiser joins in, the lift takes it no lower than its own median day.
 */
export function computeOrdinaryPace(costs: number[], { index }: MarketSeries): number {
  const pace = meanOver(costs, 0, WEEK);
  const lift = meanOver(index.cost, 0, WEEK) / median(index.cost.slice(0, USUAL_DAYS));
  return lift > PEAK_MULTIPLE ? Math.min(pace, Math.max(computeMedianDay(costs), pace / lift)) : pace;
}

/**
 * A peak would inflate the usual level, and hide a decline that ran through it. Each of its days is divided by the
 * market's lift, but not to below the week before, since not every advertiser joins in.
 */
export function flattenPeaks(costs: number[], lifts: number[]): number[] {
  const flattened = costs.slice();
  for (let ago = 0; ago < costs.length; ago++) {
    if (!(lifts[ago] > 1)) continue;
    let total = 0;
    let days = 0;
    for (let earlier = ago + 1; earlier < costs.length && days < WEEK; earlier++) {
      if (lifts[earlier] !== 1) continue;
      total += costs[earlier];
      days++;
    }
    flattened[ago] = Math.min(costs[ago], Math.max(total / days || 0, costs[ago] / lifts[ago]));
  }
  return flattened;
}
