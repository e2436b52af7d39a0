/** Chooses the reasons for a call, in the order in which a manager would say them: what happened, why, and where. */
import { uniqBy } from 'es-toolkit';
import type { MarketSeries } from '../model/market.ts';
import { type AdvertiserSeries, addUnit, createMeasures, listDailySpend } from '../model/series.ts';
import type { FallSettings } from '../model/settings.ts';
import { listNamedUnits } from './describe-reason.ts';
import { findDropPattern } from './drop-patterns.ts';
import { flattenPeaks, measurePeakLifts } from './peaks.ts';
import { CAUSE_ORDER, type CallReason, type CauseReason } from './reason.ts';
import { findWorseResults } from './results.ts';
import { findSignalReasons } from './signals.ts';
import { describeDrop, describeWeeks, findDropDays, findFragilePattern, findSpike } from './spend.ts';
import { findCuts, findJointStop, findLosingUnits, findPlannedEnd, hasMonthlyCap, type UnitDays } from './units.ts';

const MAX_CAUSES = 3;

function rankCauses(found: CauseReason[]): CauseReason[] {
  const isExplained = found.some(({ kind }) => kind === 'payment-failed' || kind === 'budget-used-up');
  const causes = found.filter(({ kind }) => !(isExplained && kind === 'stopped-together'));
  function findTopic(cause: CauseReason): string {
    if (cause.kind === 'signal') return `signal ${cause.signal}`;
    return cause.kind === 'results' ? cause.indicator : cause.kind;
  }
  return uniqBy(causes, findTopic)
    .sort((a, b) => CAUSE_ORDER.indexOf(a.kind) - CAUSE_ORDER.indexOf(b.kind))
    .slice(0, MAX_CAUSES);
}

/** It always finds at least one. */
export function findCallReasons(series: AdvertiserSeries, market: MarketSeries, settings: FallSettings): CallReason[] {
  const { timeline } = series;
  const { days, asOf } = timeline;
  const lifts = measurePeakLifts(market);
  const everyUnit: UnitDays[] = series.units.map(({ history, rows, endDay, weight }) => ({
    history,
    rows,
    endDay,
    weight,
    costs: flattenPeaks(listDailySpend(history, timeline), lifts),
    actions: history.actions.slice(0, history.actions.findLastIndex(({ day }) => day <= asOf) + 1),
  }));
  // The figures must be those that the advertiser sees, so a unit counts in full until its planned end.
  const units = everyUnit.filter(({ weight, costs }) => weight > 0 && costs.some((cost) => cost > 0));
  const daily = createMeasures(days.length);
  for (const { history, rows } of units) addUnit(daily, history, timeline, 1, rows);
  const costs = flattenPeaks(daily.cost, lifts);
  const marketCosts = flattenPeaks(market.index.cost, lifts);

  const spike = findSpike(daily.cost, days);
  const dropDays = spike && costs[0] > 0 ? 0 : findDropDays(costs, marketCosts);
  const causes = [
    ...findSignalReasons(units, timeline),
    ...findCuts(units, asOf),
    ...findWorseResults(daily, market.index, days),
  ];
  const plannedEnd = findPlannedEnd(everyUnit) ?? [];
  if (dropDays === 0) {
    const pattern = spike ?? findFragilePattern(costs, days) ?? (causes.length > 0 ? [] : describeWeeks(daily.cost));
    return [rankCauses(causes), pattern, plannedEnd].flat();
  }

  if (hasMonthlyCap(costs, days, dropDays)) causes.push({ kind: 'budget-used-up' });
  const jointStop = findJointStop(units, dropDays);
  if (jointStop) causes.push(jointStop);
  const drop = describeDrop(costs, marketCosts, days, dropDays);
  drop.pattern = findDropPattern(series, market, settings);
  const losingUnits = findLosingUnits(units, days, dropDays).filter(({ kind }) => !(jointStop && kind === 'all-units'));
  // One unit's stock-out is lost in the mean over all units, so a dark unit that accounts for the drop is read alone.
  const named = new Set(listNamedUnits(losingUnits));
  const darkUnits = units.filter((unit) => named.has(unit.history.id) && unit.costs[0] === 0);
  const ownSignals = darkUnits.flatMap((unit) => findSignalReasons([unit], timeline));
  causes.unshift(...ownSignals.filter(({ kind }) => kind === 'signal'));
  return [drop, rankCauses(causes), losingUnits, plannedEnd].flat();
}
