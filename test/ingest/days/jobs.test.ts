import { afterEach, expect, test, vi } from 'vitest';
import { closeDay, closeDays, closeDueDays, reopenDays, resolveSource } from '../../../lib/ingest/days/jobs.ts';
import { listOutages } from '../../../lib/ingest/days/store.ts';
import { ingestFile } from '../../../lib/ingest/imports/staging-jobs.ts';
import { appendReports, ingestInputs } from '../../../lib/ingest/jobs.ts';
import type { Report } from '../../../schemas/generated.ts';
import { temporaryContext } from '../../support/context.ts';
import { at, drawCalendar, importReports, marketOn, report, START, span } from '../../support/records.ts';

const context = temporaryContext({ env: { ADKEEP_TIME_ZONE: 'America/New_York' } });
afterEach(() => void vi.useRealTimers());

async function stream(reports: Report[]) {
  await appendReports(context, reports);
  await closeDueDays(context);
  return drawCalendar(context);
}

test("a file closes its own source's days from first to last, one advertiser's empty days too", async () => {
  await importReports(
    context,
    marketOn([...span(0, 9), 15], 30).map((row) => ({ ...row, advertiser_id: 'only' })),
  );
  await importReports(context, marketOn([0, 1]), 'other');
  expect(await drawCalendar(context)).toBe('c'.repeat(16));
  expect(await drawCalendar(context, 'other')).toBe('cc');
});

test('a weekend between files is closed, but a forgotten weekday is a hole until it is filled', async () => {
  for (const days of [span(0, 4), [7, 8], [10]]) await importReports(context, marketOn(days, 2));
  expect(await drawCalendar(context)).toBe('ccccccccchc');
  await importReports(context, marketOn([9], 2));
  expect(await drawCalendar(context)).toBe('c'.repeat(11));
});

test('a forgotten Saturday is a hole in a market that spends on Saturdays', async () => {
  for (const days of [span(0, 11), [13]]) await importReports(context, marketOn(days, 2));
  expect(await drawCalendar(context)).toBe(`${'c'.repeat(12)}hc`);
});

test('an export that names a last day beyond its last row closes the days up to it', async () => {
  const file = { kind: 'reports', path: 'a.csv', batches: [marketOn([0, 1], 1)] };
  await ingestFile(context, file);
  await ingestFile(context, { ...file, coversThrough: () => START + 5 });
  expect(await drawCalendar(context)).toBe('cccccc');
});

test("a file leaves the account's today open, and the next day does not close it", async () => {
  // It is still day 2 in New York.
  vi.useFakeTimers({ toFake: ['Date'], now: Date.parse(at(3, '02:00')) });
  await importReports(context, marketOn([0, 2]));
  expect(await drawCalendar(context)).toBe('cc');
  await expect(closeDay(context, 'default', START + 2)).rejects.toThrow('not over yet');
  vi.setSystemTime(at(4));
  await importReports(context, [report(0, 'late', 1)]);
  expect(await drawCalendar(context)).toBe('cc');
});

test('a lone day closes nothing, in a file or a stream', async () => {
  await importReports(context, [...marketOn([40, 41]), report(0, 'u1', 1), ...marketOn([80])]);
  expect(await stream(marketOn([115]))).toBe(`${'.'.repeat(40)}cc`);
});

test("a stream's day closes on reports for two days later, or on the sender's word, but not on a wild row", async () => {
  expect(await stream(marketOn([0, 1]))).toBe('');
  expect(await stream(marketOn([2]))).toBe('c');
  expect(await stream([report(9, 'u1', 1)])).toBe('c');
  expect(await stream([report(9, 'u1', 1)])).toBe('c');
  await closeDay(context, 'default', START + 1);
  expect(await drawCalendar(context)).toBe('cc');
});

test('a stream never infers the close of an empty day', async () => {
  expect(await stream(marketOn([0, 1, 3, 4, 5], 2))).toBe('cc.c');
  expect(await listOutages(context.store)).toEqual([]);
});

test('a close waits for the broker, judges what came meanwhile, and is made again if it was cut off', async () => {
  await appendReports(context, [...marketOn(span(0, 9)), ...marketOn(span(10, 12), 2)]);
  const cutOff = { ...context, caughtUp: () => Promise.reject(new Error('cut off')) };
  await expect(closeDueDays(cutOff)).rejects.toThrow('cut off');
  expect(await drawCalendar(context)).toBe('');
  await closeDueDays({ ...context, caughtUp: async () => void (await appendReports(context, marketOn([10]))) });
  expect(await drawCalendar(context)).toBe('c'.repeat(11));
});

const WITH_OUTAGE = [...marketOn(span(0, 9)), ...marketOn(span(13, 16))];

test('an outage in a file is one run of holes, and the days after it close', async () => {
  await importReports(context, WITH_OUTAGE);
  expect(await drawCalendar(context)).toBe('cccccccccchhhcccc');
  expect(await listOutages(context.store)).toEqual([
    { source: 'default', first: START + 10, last: START + 12, advertisers: 0, expected: 20 },
  ]);
});

test("an outage in a stream is the same, and a backfill or the sender's word closes it", async () => {
  expect(await stream(WITH_OUTAGE)).toBe('cccccccccchhhcc');
  expect(await stream(marketOn([11]))).toBe('cccccccccchchcc');
  await closeDay(context, 'default', START + 12);
  expect(await drawCalendar(context)).toBe('cccccccccchcccc');
});

test('the source to close may be left out only when the store has a single one', async () => {
  await expect(resolveSource(context)).rejects.toThrow('No reports are stored');
  await importReports(context, marketOn([0]), 'first');
  expect(await resolveSource(context)).toBe('first');
  await importReports(context, marketOn([0]), 'second');
  await expect(resolveSource(context)).rejects.toThrow('one of: first, second');
  await expect(closeDay(context, 'typo', START + 2)).rejects.toThrow('one of: first, second');
});

test('a close from Kafka is rejected, and so dead-lettered, for a misspelt source or a day far ahead', async () => {
  await appendReports(context, marketOn([0]));
  const dateOf = (day) => report(day, 'u1', 1).date;
  const closes = ingestInputs.find(({ name }) => name === 'closes');
  const sent = [{ date: dateOf(0), source: 'defualt' }, { date: dateOf(10) }, { date: dateOf(0) }];
  expect(await closes.validate(sent, context)).toEqual([
    expect.stringContaining('one of: default'),
    expect.stringContaining('no reports after 2026-01-05'),
    undefined,
  ]);
});

test('a close that overtakes its reports waits for them', async () => {
  await importReports(context, marketOn([0, 1]));
  expect(await closeDay(context, 'default', START + 2)).toEqual([START + 2]);
  expect(await drawCalendar(context)).toBe('cc');
  expect(await stream(marketOn([2]))).toBe('ccc');
});

test('days far ahead close only when forced, and stay reopened until something closes them again', async () => {
  await importReports(context, marketOn([0, 1]));
  const ahead = { from: START + 2, through: START + 6 };
  await expect(closeDays(context, 'default', ahead)).rejects.toThrow('--force');
  await closeDays(context, 'default', ahead, true);
  expect(await drawCalendar(context)).toBe('ccccccc');
  await reopenDays(context, 'default', { ...ahead, from: START + 1 });
  expect(await stream(marketOn([1]))).toBe('c');
  await closeDay(context, 'default', START + 1);
  expect(await drawCalendar(context)).toBe('cc');
  expect(await stream(marketOn(span(2, 5)))).toBe('cccc');
});
