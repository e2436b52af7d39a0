/** Builds small records, stores them and reads them back. Days count from 2026-01-05, a Monday. */

import { formatDay, parseDay } from '../../lib/base/day.ts';
import { REPORT, REPORT_WIDTH } from '../../lib/churn/windows/history.ts';
import { listShards, readShard } from '../../lib/churn/windows/store.ts';
import { unpack } from '../../lib/churn/windows/unpack.ts';
import { listDays } from '../../lib/ingest/days/store.ts';
import { ingestFile } from '../../lib/ingest/imports/staging-jobs.ts';
import type { Context } from '../../lib/platform/process/context.ts';
import type { Action, Report } from '../../schemas/generated.ts';

export const START = parseDay('2026-01-05');

export const report = (day: number, unit_id: string, cost: number, more: Partial<Report> = {}): Report => ({
  date: formatDay(START + day),
  unit_id,
  cost,
  ...more,
});

export const at = (day: number, clock = '12:00') => `${formatDay(START + day)}T${clock}:00.000Z`;

export const action = (time: string, unit_id: string, more: Partial<Action> = {}): Action => ({
  time,
  unit_id,
  target: 'tag',
  action: 'change',
  ...more,
});

export const span = (first: number, last: number) => Array.from({ length: last - first + 1 }, (_, day) => first + day);

/** Each of `count` advertisers has one unit, which spends 1 on each day. */
export const marketOn = (days: number[], count = 20) =>
  days.flatMap((day) => span(1, count).map((unit) => report(day, `u${unit}`, 1, { advertiser_id: `a${unit}` })));

export const importReports = (context: Context, reports: Report[], source?: string) =>
  ingestFile(context, { kind: 'reports', path: 'reports.csv', source, batches: [reports] });

export const importActions = (context: Context, actions: Action[]) =>
  ingestFile(context, { kind: 'actions', path: 'actions.csv', batches: [actions] });

/** Returns one letter for each day from day 0: "c" for closed, "h" for a hole, and a dot for open. */
export async function drawCalendar({ store }: Context, source = 'default') {
  const states = new Map((await listDays(store, source)).map(({ day, state }) => [day - START, state]));
  const letters = span(0, 120).map((day) => (states.get(day) ?? 'open')[0].replace('o', '.'));
  return letters.join('').replace(/\.+$/, '');
}

export async function marketsThrough({ store }: Context, day: number, size?: number, from = 0) {
  const range = { from: START + from, through: START + day };
  const shards = await listShards(store, 'default', range.through, size);
  return unpack(await Promise.all(shards.map((shard) => readShard(store, shard, range))));
}

/** What the model sees at the end of `asOf`: the cost of each "unit/day". */
export function costsKnownOn(markets: Awaited<ReturnType<typeof marketsThrough>>, asOf: number) {
  const costs: Record<string, number> = {};
  for (const { id, reports } of markets.flatMap(({ advertisers }) => advertisers.flatMap(({ units }) => units))) {
    for (let row = 0; row < reports.length; row += REPORT_WIDTH) {
      const [day, from, until] = [REPORT.day, REPORT.knownFrom, REPORT.knownUntil].map((c) => reports[row + c] - START);
      if (from <= asOf && asOf < until)
        costs[`${id}/${day}`] = (costs[`${id}/${day}`] ?? 0) + reports[row + REPORT.cost];
    }
  }
  return costs;
}
