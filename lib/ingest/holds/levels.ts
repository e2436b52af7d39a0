/** Measures market-wide slumps, such as holidays, on which advertisers are present but nearly all spend less. */
import { range } from 'es-toolkit';
import { roundTo } from '../../base/numbers.ts';
import { median } from './hold.ts';
import { listSameWeekdays, type Panel } from './panel.ts';

/** The median advertiser must spend less than this share of its usual. */
const MAX_SLUMP_LEVEL = 0.75;
const MIN_LEVEL = 0.05;

/** In the sign test, those who fell must outnumber the others by this many standard deviations. */
const CRITICAL_Z = 3.5;

const REFERENCE_WEEKS = 4;
const RECENT_DAYS = 14;

/** The mean of an advertiser's spend on these days, without the highest, which may be a spike or an error. */
function computeUsual(costs: Float64Array, indexes: number[]): number {
  let total = 0;
  let highest = 0;
  let count = 0;
  for (const index of indexes) {
    if (costs[index] <= 0) continue;
    total += costs[index];
    highest = Math.max(highest, costs[index]);
    count++;
  }
  return count > 1 ? (total - highest) / (count - 1) : total;
}

/**
 * Returns the market's level on each day. A slump is a fall against both the same weekday and the recent days, so a
 * weekend is none. A fall that lasts fades back to 1 as it becomes the usual.
 */
export function computeLevels({ days, advertisers }: Panel): number[] {
  return days.map((_, index) => {
    const references = [listSameWeekdays(days, index, REFERENCE_WEEKS), range(Math.max(0, index - RECENT_DAYS), index)];
    const spenders = advertisers.filter(({ costs }) => costs[index] > 0);
    let level = MIN_LEVEL;
    for (const indexes of references) {
      const ratios = spenders.map(({ costs }) => costs[index] / computeUsual(costs, indexes)).filter(Number.isFinite);
      const fallen = ratios.filter((ratio) => ratio < 1).length;
      if (2 * fallen - ratios.length <= CRITICAL_Z * Math.sqrt(ratios.length)) return 1;
      level = Math.max(level, median(ratios));
    }
    return level < MAX_SLUMP_LEVEL ? roundTo(level, 3) : 1;
  });
}
