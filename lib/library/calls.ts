/** Makes one source's part of the call list from plain records, as the store would from the same file. */
import type { Report } from '../../schemas/generated.ts';
import type { Day } from '../base/day.ts';
import { type CallNames, toCall } from '../calls/list/call.ts';
import type { Call } from '../calls/list/row.ts';
import { summarizeMarket } from '../calls/model/market.ts';
import { type CallScore, type CallScorer, scoreCalls } from '../calls/model/score.ts';
import { buildSeries } from '../calls/model/series.ts';
import { MIN_ADVERTISERS } from '../calls/model/settings.ts';
import { type MarketHistory, REPORT } from '../churn/windows/history.ts';

export function listSourceCalls(
  scorer: CallScorer,
  market: MarketHistory,
  reports: Report[],
  day: Day,
): Array<{ score: CallScore; call: Call }> {
  const known = market.advertisers.filter(({ units }) => units.some((unit) => unit.reports[REPORT.day] <= day));
  const level = known.length < MIN_ADVERTISERS ? 'unit' : 'advertiser';
  const everyone = buildSeries(market, day, level, scorer.settings);

  // The latest name and owner stand.
  const names = new Map<string, CallNames>();
  const unitNames = new Map<string, string>();
  for (const report of reports.toSorted((a, b) => a.date.localeCompare(b.date))) {
    const id = (level === 'advertiser' && report.advertiser_id) || report.unit_id;
    const { advertiser_name = '', owner = '' } = names.get(id) ?? {};
    names.set(id, { advertiser_name: report.advertiser_name || advertiser_name, owner: report.owner || owner });
    if (report.unit_name) unitNames.set(report.unit_id, report.unit_name);
  }
  return scoreCalls(scorer, everyone, summarizeMarket(everyone, scorer.settings)).map((score, row) => {
    const named = { advertiser_name: '', owner: '', ...names.get(everyone[row].id), ...score };
    return { score, call: toCall({ source: market.source, day }, named, unitNames) };
  });
}
