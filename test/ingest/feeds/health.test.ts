import { expect, test } from 'vitest';
import { DAY_MS } from '../../../lib/base/day.ts';
import { getTimeZone } from '../../../lib/base/time-zone.ts';
import { computeQuietSeconds, findLongestGap, isRecentOutage, isSilent } from '../../../lib/ingest/feeds/health.ts';
import { buildIncidents, findNewIncidents } from '../../../lib/ingest/feeds/incidents.ts';

const outage = (first: number, last: number, source = 'a') => ({ source, first, last, advertisers: 0, expected: 0 });

test('an outage that grew or was partly backfilled is not new, but one of other days or another source is', () => {
  const current = [outage(12, 15), outage(20, 20), outage(10, 12, 'b')];
  expect(findNewIncidents(current, [outage(10, 12)])).toEqual(current.slice(1));
});

test('a slump neither hides advertisers that go missing after it, nor adds an alert while they are missing', () => {
  const holds = [{ source: 'a', day: 11, last: 12, advertisers: 9, stopped: 0, stoppedOn: 0, values: 0 }];
  const slumps = [10, 12].map((day) => ({ source: 'a', day, level: 0.5 }));
  expect(buildIncidents([], holds, slumps)).toMatchObject([
    { kind: 'slump', first: 10, last: 10 },
    { first: 11, last: 12 },
  ]);
});

test('an outage is recent for two weeks after its end', () => {
  expect([26, 27, undefined].map((lastClosed) => isRecentOutage(outage(10, 12), lastClosed))).toEqual([
    true,
    false,
    true,
  ]);
});

test("a feed's longest gap is taken from its last four weeks", () => {
  expect(findLongestGap([0, 50, 51, 54, 55], 55)).toBe(3);
  expect(findLongestGap([0, 55], 55)).toBeUndefined();
});

test('a live feed is silent half a day after its longest gap, and a replay of old days never is', () => {
  const arrival = { day: 100, first: 101 * DAY_MS, last: 101 * DAY_MS };
  const isSilentOn = (day: number, newest = arrival) => isSilent(newest, 3, day * DAY_MS, getTimeZone('UTC'));
  expect([isSilentOn(104.4), isSilentOn(104.5), isSilentOn(200, { ...arrival, day: 97 })]).toEqual([
    false,
    true,
    false,
  ]);
});

test('a sender is given twice its habitual pause, up to an hour, and one stall is no habit', () => {
  const quietAfter = (...seconds: number[]) =>
    computeQuietSeconds(
      seconds.map((at) => ({ first: 1000 * at })),
      10,
    );
  expect([quietAfter(0, 60, 120), quietAfter(0, 1, 900), quietAfter(0, 9000, 18_000)]).toEqual([120, 10, 3600]);
});
