/** The label: whether an advertiser went on to fall, and how much money went with it. */
import type { Day } from '../../base/day.ts';
import { indices } from '../../base/numbers.ts';
import { untreatedWeight } from '../../churn/windows/coupon-treatment.ts';
import { REPORT } from '../../churn/windows/history.ts';
import { isClosed, selectReportRows } from '../../churn/windows/timeline.ts';
import type { Calendar } from '../../ingest/days/calendar.ts';
import { maskHeldDays } from '../../ingest/holds/hold.ts';
import { computeMarketMove } from './market.ts';
import type { AdvertiserSeries } from './series.ts';
import type { FallSettings } from './settings.ts';

export interface Outcome {
  fell: boolean;
  /** The share of its baseline that it lost, after allowing for the market's move. It is negative if it grew. */
  shortfall: number;
  /** The whole shortfall in money if it fell, and otherwise 0. */
  lostMoney: number;
  /** One advertiser that was held out from a coupon stands in for those that got one. */
  weight: number;
}

/** A few days on which the whole feed was down are bridged, or each outage would cost a whole horizon of labels. */
const MIN_KNOWN_SHARE = 0.75;

/** Its spend on each day of the horizon, as known on `through`. A day that is not closed is NaN. */
export function readFutureSpend(
  { units, timeline }: AdvertiserSeries,
  calendar: Calendar,
  horizon: number,
  through: Day,
): number[] {
  const first = timeline.asOf + 1;
  const costs: number[] = [];
  for (let day = first; day < first + horizon; day++) costs.push(isClosed(calendar, day) ? 0 : Number.NaN);
  for (const { history } of units) {
    for (const row of selectReportRows(history, first, first + horizon - 1, through)) {
      costs[history.reports[row + REPORT.day] - first] += history.reports[row + REPORT.cost];
    }
  }
  return costs;
}

/** Its daily spend over the next `days` days, or NaN if they have not passed or it was held on one of them. */
function measureSpend(series: AdvertiserSeries, calendar: Calendar, days: number, through: Day): number {
  const { asOf } = series.timeline;
  if (asOf + days > through) return Number.NaN;
  const own = maskHeldDays(calendar, series.advertiser.holds, through);
  if (own !== calendar && indices(days, asOf + 1).some((day) => isClosed(own, day) !== isClosed(calendar, day))) {
    return Number.NaN;
  }
  let total = 0;
  let knownDays = 0;
  for (const cost of readFutureSpend(series, calendar, days, through)) {
    if (Number.isNaN(cost)) continue;
    total += cost;
    knownDays++;
  }
  return knownDays >= MIN_KNOWN_SHARE * days ? total / knownDays : Number.NaN;
}

/**
 * Labels the series of one source and day, as known on `through`. An advertiser has no label if its next days are
 * unknown, or if a coupon may have changed them. With `days`, only that much of the horizon is looked at.
 */
export function labelSeries(
  everyone: AdvertiserSeries[],
  calendar: Calendar,
  { horizon, fallShare }: FallSettings,
  through: Day,
  days: number = horizon,
): Array<Outcome | undefined> {
  const measured = everyone.map((series) => {
    const { asOf } = series.timeline;
    const weight = untreatedWeight(series.advertiser.coupons, asOf, asOf + days);
    const spend = weight > 0 ? horizon * measureSpend(series, calendar, days, through) : Number.NaN;
    return { baseline: series.baseline, spend, weight };
  });
  const move = computeMarketMove(measured.filter(({ spend }) => !Number.isNaN(spend)));
  return measured.map(({ baseline, spend, weight }) => {
    if (Number.isNaN(spend)) return undefined;
    const expected = baseline * move;
    const shortfall = expected > 0 ? Math.min(1, 1 - spend / expected) : 0;
    const fell = shortfall > fallShare;
    return { fell, shortfall, lostMoney: fell ? shortfall * expected : 0, weight };
  });
}
