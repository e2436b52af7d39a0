/** Finds why an advertiser is on the call list. The reasons are data, which is stored and put into words when shown. */
import type { Forecast } from '../model/forecast.ts';
import { computeRecentPace, type MarketSeries } from '../model/market.ts';
import type { AdvertiserSeries } from '../model/series.ts';
import type { FallSettings } from '../model/settings.ts';

export interface CallReason {
  kind: 'spend-down';
  usual: number;
  recent: number;
}

export function findCallReasons(
  series: AdvertiserSeries,
  market: MarketSeries,
  forecast: Forecast,
  settings: FallSettings,
): CallReason[] {
  const usual = series.baseline / settings.horizon;
  const recent = computeRecentPace(series);
  return forecast.worth_call && recent < usual * market.recentMove ? [{ kind: 'spend-down', usual, recent }] : [];
}
