/** Advertisers whose right treatment is beyond doubt. The last day is a week after Black Friday. */
import { formatDay, parseDay } from '../../lib/base/day.ts';
import { seededRandom } from '../../lib/base/random.ts';

export const LAST_DAY = parseDay('2026-12-07');
export const DAYS = 120;
export const dayAgo = (ago: number) => formatDay(LAST_DAY - ago);

/** One unit's reports, with a tenth of noise. `costAt` takes days before the last, and a day of no spend has no row. */
export function unitReports(advertiser: string, unit: string, costAt: (ago: number) => number, more = (_ago) => ({})) {
  const random = seededRandom([...unit].reduce((seed, letter) => seed + letter.charCodeAt(0), 0));
  return Array.from({ length: DAYS }, (_, index) => DAYS - 1 - index).flatMap((ago) => {
    const cost = Math.round(costAt(ago) * (0.9 + 0.2 * random()));
    const names = { advertiser_id: advertiser, advertiser_name: `The ${advertiser} shop`, owner: 'Ana' };
    const results = { impressions: 100 * cost, clicks: 2 * cost, conversions: cost / 10, revenue: 4 * cost };
    return cost > 0 ? { date: dayAgo(ago), unit_id: unit, ...names, cost, ...results, ...more(ago) } : [];
  });
}

const until = (lastAgo: number) => (ago: number) => (ago >= lastAgo ? 1000 : 0);
export const blackFriday = (usual: number) => (ago: number) => (ago >= 7 && ago <= 14 ? 2 * usual : usual);

export const HEALTHY = [
  ...unitReports('whale', 'whale-1', () => 20_000),
  ...unitReports('twin', 'twin-old', until(4)),
  ...unitReports('twin', 'twin-new', (ago) => (ago < 4 ? 1000 : 0)),
  ...unitReports('planned', 'planned-1', until(4), () => ({ end_date: dayAgo(4) })),
];

export const TROUBLED = [
  ...unitReports('bleeding', 'bleeding-1', (ago) => Math.min(1000, 300 + 50 * ago)),
  ...unitReports('dark', 'dark-1', until(4), () => ({ end_date: dayAgo(-60) })),
  ...unitReports('unplanned', 'unplanned-1', until(4), (ago) => ({ end_date: ago > 20 ? dayAgo(4) : '' })),
];

export const HEALTHY_IDS = ['planned', 'twin', 'whale'];
export const TROUBLED_IDS = ['bleeding', 'dark', 'unplanned'];
