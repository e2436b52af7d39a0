import { pino } from 'pino';
import { afterEach, expect, test, vi } from 'vitest';
import { listAlerts } from '../../../lib/alerts/store.ts';
import { DAY_MS, formatDay } from '../../../lib/base/day.ts';
import { closeDueDays } from '../../../lib/ingest/days/jobs.ts';
import { alertOnSilence, isLoadingHistory } from '../../../lib/ingest/feeds/jobs.ts';
import { appendReports } from '../../../lib/ingest/jobs.ts';
import { temporaryContext } from '../../support/context.ts';
import { importReports, marketOn, START, span } from '../../support/records.ts';

const context = temporaryContext();
afterEach(() => vi.useRealTimers());

/** Sends days to a source at a moment. Deliveries are stamped in rising order, so the tests' moments only rise. */
async function stream(source: string, days: number[], at: number) {
  vi.setSystemTime(at);
  await appendReports(
    context,
    marketOn(days).map((report) => ({ ...report, source })),
  );
  await closeDueDays(context);
}

test('a live stream that falls silent raises one alert, after its usual gap; a file or a replay raises none', async () => {
  const saturdayNoon = (START + 12.5) * DAY_MS;
  await stream('daily', span(0, 11), saturdayNoon);
  await stream('weekdays', [...span(0, 4), ...span(7, 11)], saturdayNoon);
  await stream('replay', span(0, 5), saturdayNoon);
  await importReports(context, marketOn(span(0, 11)), 'file');
  const raised = [];
  const log = pino({}, { write: (line) => raised.push(line) });
  async function silentAfter(days: number) {
    await alertOnSilence({ ...context, log, wake() {} }, saturdayNoon + days * DAY_MS);
    return (await listAlerts(context.store, {}, 9)).map(({ id }) => id).sort();
  }
  const saturday = formatDay(START + 12);
  expect(await silentAfter(1.4)).toEqual([]);
  expect(await silentAfter(1.6)).toEqual([`feed:daily:${saturday}`]);
  expect(await silentAfter(3.4)).toHaveLength(1);
  expect(await silentAfter(3.6)).toEqual([`feed:daily:${saturday}`, `feed:weekdays:${saturday}`]);
  expect(raised).toHaveLength(2);

  await stream('daily', span(12, 15), saturdayNoon + 3.7 * DAY_MS);
  await silentAfter(3.8);
  const statuses = (await listAlerts(context.store, {}, 9)).map(({ source, status }) => [source, status]);
  expect(Object.fromEntries(statuses)).toEqual({ daily: 'resolved', weekdays: 'active' });
});

test('history that comes with a minute between its days is still loading until two minutes have passed', async () => {
  const start = (START + 100) * DAY_MS;
  for (const day of span(0, 4)) await stream('default', [day], start + day * 60_000);
  vi.setSystemTime(start + 5.9 * 60_000);
  expect(await isLoadingHistory(context)).toBe(true);
  vi.setSystemTime(start + 6.1 * 60_000);
  expect(await isLoadingHistory(context)).toBe(false);
});
