/** The label: whether an advertiser went on to fall, and how much money went with it. */
import type { Day } from '../../base/day.ts';
import { untreatedWeight } from '../../churn/windows/coupon-treatment.ts';
import { REPORT } from '../../churn/windows/history.ts';
import { isClosed, selectReportRows } from '../../churn/windows/timeline.ts';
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
export function readFutureSpend({ units, timeline }: AdvertiserSeries, horizon: number, through: Day): number[] {
  const first = timeline.asOf + 1;
  const costs: number[] = [];
  for (let day = first; day < first + horizon; day++) costs.push(isClosed(timeline.calendar, day) ? 0 : Number.NaN);
  for (const { history } of units) {
    for (const row of selectReportRows(history, first, first + horizon - 1, through)) {
      costs[history.reports[row + REPORT.day] - first] += history.reports[row + REPORT.cost];
    }
  }
  return costs;
}

/** Its spend over the next `days` days, scaled to the length of the horizon, or NaN if that is not known. */
function measureSpend(series: AdvertiserSeries, days: number, horizon: number, through: Day): number {
  if (series.timeline.asOf + days > through) return Number.NaN;
  let total = 0;
  let knownDays = 0;
  for (const cost of readFutureSpend(series, days, through)) {
    if (Number.isNaN(cost)) continue;
    total += cost;
    knownDays++;
  }
  return knownDays >= MIN_KNOWN_SHARE * days ? (horizon * total) / knownDays : Number.NaN;
}

/**
 * Labels the series of one source and day, as known on `through`. An advertiser has no label if its next days are
 * unknown, or if a coupon may have changed them. With `days`, only that much of the horizon is looked at.
 */
export function labelSeries(
  everyone: AdvertiserSeries[],
  { horizon, fallShare }: FallSettings,
  through: Day,
  days: number = horizon,
): Array<Outcome | undefined> {
  const measured = everyone.map((series) => {
    const { asOf } = series.timeline;
    const weight = untreatedWeight(series.advertiser.coupons, asOf, asOf + days);
    const spend = weight > 0 ? measureSpend(series, days, horizon, through) : Number.NaN;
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
