/** A long test holds too many auctions to join to their feedback at once, so it is read in slices, which are then merged. */
import { groupBy } from 'es-toolkit';
import { sum } from '../../base/numbers.ts';
import { mapMetrics } from '../metrics.ts';
import type { AuctionGroup } from './ab-test.ts';
import type { Period } from './periods.ts';

export interface MinuteCount {
  minute: string;
  auctions: number;
}

/** Cuts a period at whole minutes, from its start, so that the earlier slices stay the same as the period grows. */
export function slicePeriod(period: Period, minutes: MinuteCount[], maxAuctions: number): Period[] {
  const slices: Period[] = [];
  let first = period.first;
  let size = 0;
  for (const { minute, auctions } of minutes) {
    if (size > 0 && size + auctions > maxAuctions) {
      slices.push({ ...period, first, last: new Date(Date.parse(minute) - 1).toISOString() });
      first = minute;
      size = 0;
    }
    size += auctions;
  }
  return [...slices, { ...period, first }];
}

/** Merges the groups of the same arm and market, by the law of total variance. */
export function mergeGroups(groups: AuctionGroup[]): AuctionGroup[] {
  return Object.values(groupBy(groups, ({ isChampion, market }) => `${isChampion}/${market}`)).map((parts) => {
    const auctions = sum(parts.map((part) => part.auctions));
    const average = (read: (part: AuctionGroup) => number): number =>
      sum(parts.map((part) => (part.auctions / auctions) * read(part)));
    const means = mapMetrics((metric) => average((part) => part.means[metric]));
    const variances = mapMetrics((metric) =>
      average((part) => part.variances[metric] + (part.means[metric] - means[metric]) ** 2),
    );
    return { ...parts[0], auctions, explored: sum(parts.map(({ explored }) => explored)), means, variances };
  });
}
