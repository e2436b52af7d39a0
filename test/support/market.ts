/** Builds the churn model's input without a store. It handles only clean records of one source, in UTC. */

import { type Day, NEVER, NO_PLANNED_END, parseDay } from '../../lib/base/day.ts';
import { MEASURES } from '../../lib/churn/features/indicators.ts';
import {
  type AdvertiserHistory,
  type MarketHistory,
  REPORT,
  REPORT_WIDTH,
  toPastAction,
  type UnitHistory,
} from '../../lib/churn/windows/history.ts';
import { Marketplace, type MarketplaceOptions } from '../../lib/simulator/advertisers/marketplace.ts';
import type { Action, Report } from '../../schemas/generated.ts';

const toDay = (time: string): Day => parseDay(time.slice(0, 10));

function groupBy<Item>(items: Item[], getKey: (item: Item) => string): Map<string, Item[]> {
  const groups = new Map<string, Item[]>();
  for (const item of items) {
    const key = getKey(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return groups;
}

function toEndDay(endDate: Report['end_date']): Day {
  if (endDate === '') return NO_PLANNED_END;
  return endDate ? toDay(endDate) : NEVER;
}

/** A later report of the same day is a restatement, known from the day of its `reported_at`. */
function reportRows(reports: Report[]): Float64Array {
  const sorted = reports.map((report) => ({ day: toDay(report.date), report }));
  const rows = new Float64Array(sorted.length * REPORT_WIDTH);
  sorted.forEach(({ day, report }, index) => {
    const row = index * REPORT_WIDTH;
    const restates = sorted[index - 1]?.day === day;
    const knownFrom = restates ? toDay(report.reported_at ?? report.date) : day;
    if (restates) rows[row - REPORT_WIDTH + REPORT.knownUntil] = knownFrom;
    rows[row + REPORT.day] = day;
    rows[row + REPORT.knownFrom] = knownFrom;
    rows[row + REPORT.knownUntil] = NEVER;
    rows[row + REPORT.endDay] = toEndDay(report.end_date);
    rows[row + REPORT.gmv] = report.gmv ?? 0;
    for (const measure of MEASURES) rows[row + REPORT[measure]] = report[measure] ?? 0;
  });
  return rows;
}

function signalColumns(reports: Report[]): UnitHistory['signals'] {
  const names = [...new Set(reports.flatMap(({ signals }) => Object.keys(signals ?? {})))];
  const column = (name: string) => Float32Array.from(reports, ({ signals }) => signals?.[name] ?? NaN);
  return names.length > 0 ? Object.fromEntries(names.map((name) => [name, column(name)])) : undefined;
}

function unitHistory(id: string, unsorted: Report[], actions: Action[] = []): UnitHistory {
  const reports = unsorted.toSorted((a, b) => toDay(a.date) - toDay(b.date));
  return {
    id,
    category: reports[0].category ?? '',
    reports: reportRows(reports),
    signals: signalColumns(reports),
    actions: actions
      .toSorted((a, b) => Date.parse(a.time) - Date.parse(b.time))
      .map((action) => toPastAction(action, toDay(action.time))),
  };
}

/** Every day from the first report to the last is closed. */
export function toMarket({ reports, actions = [] }: { reports: Report[]; actions?: Action[] }): MarketHistory {
  const actionsByUnit = groupBy(actions, (action) => action.unit_id);
  const advertisers: AdvertiserHistory[] = [
    ...groupBy(reports, (report) => report.advertiser_id ?? report.unit_id),
  ].map(([id, own]) => ({
    id,
    units: [...groupBy(own, (report) => report.unit_id)].map(([unit, rows]) =>
      unitHistory(unit, rows, actionsByUnit.get(unit)),
    ),
  }));
  const byDay = [...groupBy(reports, (report) => report.date)].map(([date, rows]) => ({ day: toDay(date), rows }));
  const first = Math.min(...byDay.map(({ day }) => day));
  const spenders = new Uint32Array(Math.max(...byDay.map(({ day }) => day)) - first + 1);
  for (const { day, rows } of byDay) {
    spenders[day - first] = new Set(rows.filter((row) => row.cost > 0).map((row) => row.unit_id)).size;
  }
  return {
    source: 'default',
    calendar: {
      first,
      closed: new Uint8Array(spenders.length).fill(1),
      spenders,
      levels: new Float64Array(spenders.length).fill(1),
    },
    advertisers,
  };
}

export const simulatedMarket = (options: MarketplaceOptions, days: number): MarketHistory =>
  toMarket(new Marketplace(options).run(days));
