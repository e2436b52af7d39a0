/** Judges histories in memory by the rules that the store applies to its days. */
import { range } from 'es-toolkit';
import { groupBy } from '../base/collections.ts';
import { NEVER } from '../base/day.ts';
import { type AdvertiserHistory, REPORT, type UnitHistory } from '../churn/windows/history.ts';
import { applyHolds, indexHolds } from '../churn/windows/holds.ts';
import { isClosed, selectReportRows } from '../churn/windows/timeline.ts';
import { type Calendar, lastClosedDay } from '../ingest/days/calendar.ts';
import { findGaps, listAbsences } from '../ingest/holds/absences.ts';
import type { UnitSpend } from '../ingest/holds/hold.ts';
import { computeLevels } from '../ingest/holds/levels.ts';
import { computeTypicalCosts, findInflatedDays, findJumps, selectOutliers } from '../ingest/holds/outliers.ts';
import { buildPanel } from '../ingest/holds/panel.ts';

function listSpend(unit: UnitHistory, advertiser_id: string, lastClosed: number): UnitSpend {
  const { id, reports } = unit;
  const spend: UnitSpend = { unit_id: id, advertiser_id, endDay: NEVER, days: [], costs: [], clicks: [] };
  const current = selectReportRows(unit, 0, lastClosed, lastClosed);
  for (const [day, rows] of groupBy(current, (row) => reports[row + REPORT.day])) {
    const sum = (column: number): number => rows.reduce((total, row) => total + reports[row + column], 0);
    if (sum(REPORT.cost) <= 0) continue;
    spend.endDay = Math.min(spend.endDay, ...rows.map((row) => reports[row + REPORT.endDay]));
    spend.days.push(day);
    spend.costs.push(sum(REPORT.cost));
    spend.clicks.push(sum(REPORT.clicks));
  }
  return spend;
}

/** Sets the calendar's levels and the advertisers' holds, and replaces absurd costs, all in place. */
export function holdSuspectData(advertisers: AdvertiserHistory[], calendar: Calendar): void {
  const { first, spenders } = calendar;
  const last = lastClosedDay(calendar);
  const days = range(first, last + 1).filter((day) => isClosed(calendar, day));
  const spends = advertisers.flatMap(({ id, units }) => units.map((unit) => listSpend(unit, id, last)));
  const panel = buildPanel(spends, days);
  const market = { ...panel, levels: computeLevels(panel) };
  const totals = days.map((day, index) => {
    calendar.levels[day - first] = market.levels[index];
    const cost = panel.advertisers.reduce((total, { costs }) => total + costs[index], 0);
    return { day, cost, spenders: spenders[day - first] };
  });
  const typicalCosts = computeTypicalCosts(totals);
  const jumps = spends.flatMap((spend) => findJumps(spend, typicalCosts));
  const outliers = selectOutliers(jumps, spends, findInflatedDays(jumps, totals));
  applyHolds(advertisers, indexHolds(listAbsences(market, findGaps(market)), outliers));
}
