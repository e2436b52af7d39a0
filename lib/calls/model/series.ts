/** An advertiser's last days as plain arrays, which are all that the call list's model reads about it. */
import { sumBy } from 'es-toolkit';
import type { Level } from '../../../schemas/generated.ts';
import { groupBy } from '../../base/collections.ts';
import type { Day } from '../../base/day.ts';
import { zeros } from '../../base/numbers.ts';
import {
  type AdvertiserHistory,
  HISTORY_DAYS,
  type MarketHistory,
  REPORT,
  REPORT_WIDTH,
  type UnitHistory,
} from '../../churn/windows/history.ts';
import { addSpend, buildTimeline, isClosed, knownRows, type Timeline } from '../../churn/windows/timeline.ts';
import { plannedEnd } from '../../churn/windows/windows.ts';
import type { Calendar } from '../../ingest/days/calendar.ts';
import { maskHeldDays } from '../../ingest/holds/hold.ts';
import { type FallSettings, RECENT_DAYS } from './settings.ts';
import { accumulate, meanOver } from './spans.ts';
import { findReplacedUnits } from './swaps.ts';

/** The most days that a series holds. */
export const SERIES_DAYS = HISTORY_DAYS + 1;

export const MEASURES = ['cost', 'impressions', 'clicks', 'conversions', 'revenue', 'liveUnits'] as const;

/** Each array is indexed by how many closed days ago it was, so index 0 is the day that is scored. */
export type DailyMeasures = Record<(typeof MEASURES)[number], number[]>;

export interface SeriesUnit {
  history: UnitHistory;
  /** The offsets of its report rows on the timeline. */
  rows: number[];
  /** Its planned end, or NEVER. */
  endDay: Day;
  /** The share of the horizon that comes before its planned end. */
  weight: number;
}

/** One advertiser or, in a source with few advertisers, one unit. */
export interface AdvertiserSeries {
  /** The advertiser's id, or the unit's. */
  id: string;
  level: Level;
  advertiser: AdvertiserHistory;
  /** `timeline.days` gives the date at each index. */
  timeline: Timeline;
  units: SeriesUnit[];
  /** The sum of its units, each times its weight. A unit that has ended as planned therefore leaves no trace. */
  daily: DailyMeasures;
  /** The user's own signals by days ago: the mean over its units, weighted by their spend, or NaN on a day with none. */
  signals: Map<string, number[]>;
  /** What it would spend over the horizon at the pace of its baseline days. */
  baseline: number;
}

export function createMeasures(days: number): DailyMeasures {
  return {
    cost: zeros(days),
    impressions: zeros(days),
    clicks: zeros(days),
    conversions: zeros(days),
    revenue: zeros(days),
    liveUnits: zeros(days),
  };
}

/** The running totals of each measure. Spans are read from them with `totalOver`. */
export const accumulateMeasures = (daily: DailyMeasures): DailyMeasures => ({
  cost: accumulate(daily.cost),
  impressions: accumulate(daily.impressions),
  clicks: accumulate(daily.clicks),
  conversions: accumulate(daily.conversions),
  revenue: accumulate(daily.revenue),
  liveUnits: accumulate(daily.liveUnits),
});

/** One unit's spend by days ago. */
export function listDailySpend(unit: UnitHistory, timeline: Timeline): number[] {
  const costs = zeros(timeline.days.length);
  addSpend(unit, timeline, costs);
  return costs;
}

/** Adds one unit's days, as they were known at the timeline's end. */
export function addUnit(
  daily: DailyMeasures,
  unit: UnitHistory,
  timeline: Timeline,
  weight: number,
  rows: number[],
): void {
  const { reports } = unit;
  let lastLive = -1;
  for (const row of rows) {
    const ago = timeline.ago[(reports[row + REPORT.day] | 0) - timeline.from];
    daily.cost[ago] += weight * reports[row + REPORT.cost];
    daily.impressions[ago] += weight * reports[row + REPORT.impressions];
    daily.clicks[ago] += weight * reports[row + REPORT.clicks];
    daily.conversions[ago] += weight * reports[row + REPORT.conversions];
    daily.revenue[ago] += weight * reports[row + REPORT.revenue];
    // A day may have a row for each segment, and the unit is counted only once.
    if (reports[row + REPORT.cost] <= 0 || lastLive === ago) continue;
    daily.liveUnits[ago] += weight;
    lastLive = ago;
  }
}

/** A unit's last value of a signal stands for this many days, since a unit that goes dark also stops reporting. */
const SIGNAL_CARRY_DAYS = 7;

/** A unit is weighted by all of its spend and not by the day's, or a declined card would count for nothing. */
export function averageSignals(units: SeriesUnit[], timeline: Timeline): Map<string, number[]> {
  const sums = new Map<string, { values: number[]; weights: number[] }>();
  for (const { history, rows, weight } of units) {
    const { reports, signals } = history;
    if (!signals) continue;
    const spend = weight * sumBy(rows, (row) => reports[row + REPORT.cost]);
    for (const [name, column] of Object.entries(signals)) {
      const signal = sums.get(name) ?? { values: zeros(timeline.days.length), weights: zeros(timeline.days.length) };
      sums.set(name, signal);
      let newer = -1;
      for (let index = rows.length - 1; index >= 0; index--) {
        const value = column[rows[index] / REPORT_WIDTH];
        if (Number.isNaN(value)) continue;
        const reported = timeline.ago[reports[rows[index] + REPORT.day] - timeline.from];
        const lastCovered = Math.min(reported, Math.max(newer + 1, reported - SIGNAL_CARRY_DAYS));
        for (let ago = reported; ago >= lastCovered; ago--) {
          signal.values[ago] += spend * value;
          signal.weights[ago] += spend;
        }
        newer = reported;
      }
    }
  }
  return new Map([...sums].map(([name, { values, weights }]) => [name, values.map((sum, ago) => sum / weights[ago])]));
}

const hasSpentRecently = (unit: UnitHistory, timeline: Timeline): boolean =>
  knownRows(unit, timeline, RECENT_DAYS).some((row) => unit.reports[row + REPORT.cost] > 0);

const buildSeriesTimeline = (calendar: Calendar, asOf: Day): Timeline =>
  buildTimeline(calendar, asOf, SERIES_DAYS - HISTORY_DAYS);

/** Returns undefined if the advertiser is held, or if none of the units spent recently. */
function buildOneSeries(
  level: Level,
  advertiser: AdvertiserHistory,
  histories: UnitHistory[],
  marketTimeline: Timeline,
  { horizon, baselineDays }: FallSettings,
): AdvertiserSeries | undefined {
  const { asOf } = marketTimeline;
  const calendar = maskHeldDays(marketTimeline.calendar, advertiser.holds, asOf);
  if (!isClosed(calendar, asOf)) return undefined;
  const timeline = calendar === marketTimeline.calendar ? marketTimeline : buildSeriesTimeline(calendar, asOf);
  if (!histories.some((unit) => hasSpentRecently(unit, timeline))) return undefined;
  const daily = createMeasures(timeline.days.length);
  const units = histories.map((history) => {
    const rows = knownRows(history, timeline);
    const endDay = plannedEnd(history, rows);
    const weight = Math.min(1, Math.max(0, endDay - asOf) / horizon);
    addUnit(daily, history, timeline, weight, rows);
    return { history, rows, endDay, weight };
  });
  const baseline = Math.max(0, horizon * meanOver(daily.cost, 0, baselineDays));
  const { id } = level === 'unit' ? histories[0] : advertiser;
  return { id, level, advertiser, timeline, units, daily, signals: averageSignals(units, timeline), baseline };
}

/** The series of all who are scored at the end of a closed day. They hold nothing that was learned after it. */
export function buildSeries(
  { calendar, advertisers }: MarketHistory,
  asOf: Day,
  level: Level,
  settings: FallSettings,
  isSampled: () => boolean = () => true,
): AdvertiserSeries[] {
  if (!isClosed(calendar, asOf)) return [];
  const timeline = buildSeriesTimeline(calendar, asOf);
  const everyone = advertisers
    .flatMap((advertiser) =>
      level === 'unit'
        ? advertiser.units.map((unit) => ({ advertiser, units: [unit] }))
        : [{ advertiser, units: advertiser.units }],
    )
    .filter(isSampled)
    .map(({ advertiser, units }) => buildOneSeries(level, advertiser, units, timeline, settings))
    .filter((series) => series !== undefined);
  // A unit that was replaced has nothing left to lose.
  for (const siblings of level === 'unit' ? groupBy(everyone, ({ advertiser }) => advertiser.id).values() : []) {
    for (const series of findReplacedUnits(siblings, ({ daily }) => daily.cost)) series.baseline = 0;
  }
  return everyone;
}
