import { afterEach, expect, test, vi } from 'vitest';
import { closeDay, closeDueDays, closeStoredDays } from '../../../lib/ingest/days/jobs.ts';
import { outages } from '../../../lib/ingest/days/store.ts';
import { appendReports } from '../../../lib/ingest/jobs.ts';
import type { Report } from '../../../schemas/generated.ts';
import { temporaryPorts } from '../../support/context.ts';
import { at, calendarOf, importReports, marketOn, report, START, span } from '../../support/records.ts';

const ports = temporaryPorts({ env: { ADKEEP_TIME_ZONE: 'America/New_York' } });
afterEach(() => void vi.useRealTimers());

async function stream(reports: Report[]) {
  await appendReports(ports, reports);
  await closeDueDays(ports);
  return calendarOf(ports);
}

test("a file closes its own source's days from first to last, one advertiser's empty days too", async () => {
  await importReports(
    ports,
    marketOn([...span(0, 9), 15], 30).map((row) => ({ ...row, advertiser_id: 'only' })),
  );
  await importReports(ports, marketOn([0, 1]), 'other');
  expect(await calendarOf(ports)).toBe('c'.repeat(16));
  expect(await calendarOf(ports, 'other')).toBe('cc');
});

test('two days between files are closed, and three are a hole until they are filled', async () => {
  for (const day of [0, 3, 7]) await importReports(ports, marketOn([day], 2));
  expect(await calendarOf(ports)).toBe('cccchhhc');
  await importReports(ports, marketOn([5], 2));
  expect(await calendarOf(ports)).toBe('cccccccc');
});

test("a file leaves the account's today open, and the next day does not close it", async () => {
  // It is still day 2 in New York.
  vi.useFakeTimers({ toFake: ['Date'], now: Date.parse(at(3, '02:00')) });
  await importReports(ports, marketOn([0, 2]));
  expect(await calendarOf(ports)).toBe('cc');
  await expect(closeDay(ports, 'default', START + 2)).rejects.toThrow('not over yet');
  vi.setSystemTime(at(4));
  await importReports(ports, [report(0, 'late', 1)]);
  expect(await calendarOf(ports)).toBe('cc');
});

test('a lone day closes nothing, in a file or a stream', async () => {
  await importReports(ports, [...marketOn([40, 41]), report(0, 'u1', 1), ...marketOn([80])]);
  expect(await stream(marketOn([115]))).toBe(`${'.'.repeat(40)}cc`);
});

test("a stream's day closes on reports for two days later, or on the sender's word, but not on a wild row", async () => {
  expect(await stream(marketOn([0, 1]))).toBe('');
  expect(await stream(marketOn([2]))).toBe('c');
  expect(await stream([report(9, 'u1', 1)])).toBe('c');
  expect(await stream([report(9, 'u1', 1)])).toBe('c');
  await closeDay(ports, 'default', START + 1);
  expect(await calendarOf(ports)).toBe('cc');
});

test('a stream never infers the close of an empty day', async () => {
  expect(await stream(marketOn([0, 1, 3, 4, 5], 2))).toBe('cc.c');
  expect(await outages(ports.store)).toEqual([]);
});

test('a close waits for the broker, judges what came meanwhile, and is made again if it was cut off', async () => {
  await appendReports(ports, [...marketOn(span(0, 9)), ...marketOn(span(10, 12), 2)]);
  const cutOff = { ...ports, caughtUp: () => Promise.reject(new Error('cut off')) };
  await expect(closeDueDays(cutOff)).rejects.toThrow('cut off');
  expect(await calendarOf(ports)).toBe('');
  await closeDueDays({ ...ports, caughtUp: async () => void (await appendReports(ports, marketOn([10]))) });
  expect(await calendarOf(ports)).toBe('c'.repeat(11));
});

const WITH_OUTAGE = [...marketOn(span(0, 9)), ...marketOn([10, 12], 2), ...marketOn(span(13, 16))];

test('an outage in a file is one run of holes, and the days after it close', async () => {
  await importReports(ports, WITH_OUTAGE);
  expect(await calendarOf(ports)).toBe('cccccccccchhhcccc');
  expect(await outages(ports.store)).toEqual([
    { source: 'default', first: START + 10, last: START + 12, advertisers: 2, expected: 20 },
  ]);
});

test("an outage in a stream is the same, and a backfill or the sender's word closes it", async () => {
  expect(await stream(WITH_OUTAGE)).toBe('cccccccccchhhcc');
  expect(await stream(marketOn([11]))).toBe('cccccccccchchcc');
  await closeDay(ports, 'default', START + 12);
  expect(await calendarOf(ports)).toBe('cccccccccchcccc');
});

test("a person's word goes to the only source, and must name one of several", async () => {
  await importReports(ports, marketOn([0]), 'first');
  await closeStoredDays(ports, [START + 1]);
  expect(await calendarOf(ports, 'first')).toBe('cc');
  await importReports(ports, marketOn([0]), 'second');
  await expect(closeStoredDays(ports, [START + 2], 'typo')).rejects.toThrow('one of: first, second');
});
