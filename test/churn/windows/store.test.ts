import { expect, test } from 'vitest';
import type { MarketHistory } from '../../../lib/churn/windows/history.ts';
import { listShards, readMarketForUnits, sampleShards } from '../../../lib/churn/windows/store.ts';
import { closeDay, closeDueDays } from '../../../lib/ingest/days/jobs.ts';
import { appendActions, appendReports, ingestReports } from '../../../lib/ingest/jobs.ts';
import { emptyTables, temporaryContext } from '../../support/context.ts';
import {
  action,
  at,
  costsKnownOn,
  importActions,
  importReports,
  marketOn,
  marketsThrough,
  report,
  START,
  span,
} from '../../support/records.ts';

const ports = temporaryContext({ env: { ADKEEP_TIME_ZONE: 'Asia/Tokyo' } });
const through = (day: number) => ({ from: START, through: START + day });
const familiesIn = (...markets: MarketHistory[]) =>
  markets
    .flatMap(({ advertisers }) => advertisers.map(({ id, units }) => `${id}: ${units.map((unit) => unit.id)}`))
    .sort();

test('a restatement is known from the last day closed once it is in, and later days change no earlier one', async () => {
  await importReports(
    ports,
    span(0, 3).map((day) => report(day, 'a', 10)),
  );
  const before = await marketsThrough(ports, 3);
  await importReports(ports, [
    report(1, 'a', 4, { segment: 'phone' }),
    report(1, 'a', 7, { segment: 'tv' }),
    report(2, 'a', 12, { reported_at: at(2) }),
    report(3, 'a', 0, { reported_at: at(5) }),
    ...span(4, 6).map((day) => report(day, 'a', 10, { advertiser_id: 'late', category: 'late' })),
    report(6, 'new', 1),
  ]);
  const after = await marketsThrough(ports, 3);
  expect(costsKnownOn(after, 3)).toEqual(costsKnownOn(before, 3));
  expect(after).toMatchObject([
    { calendar: before[0].calendar, advertisers: [{ id: 'a', units: [{ category: '' }] }] },
  ]);
  expect(costsKnownOn(after, 4)).toEqual({ 'a/0': 10, 'a/1': 10, 'a/2': 12, 'a/3': 10 });
  expect(costsKnownOn(after, 6)).toEqual({ 'a/0': 10, 'a/1': 11, 'a/2': 12, 'a/3': 0 });

  await ingestReports(ports, [report(0, 'a', 2)]);
  const corrected = await marketsThrough(ports, 6);
  expect([5, 6].map((day) => costsKnownOn(corrected, day)['a/0'])).toEqual([10, 2]);
});

test('the same events give the same histories from a file and from a stream that repeats itself', async () => {
  const reports = marketOn(span(0, 9), 6).flatMap((row, index) =>
    ['phone', 'tv'].map((segment) => ({ ...row, segment, cost: index / 7, clicks: index / 3, end_date: '2026-06-01' })),
  );
  const actions = span(0, 29).map((index) => action(at(index % 5), `u${index % 7}`, { new_value: index / 10 }));
  await importReports(ports, reports);
  await importActions(ports, actions);
  const fromFiles = await marketsThrough(ports, 9);

  await emptyTables(ports);
  for (const [from, to] of [
    [0, 20],
    [10, 70],
    [0, 120],
  ]) {
    await appendActions(ports, actions.slice(from, to));
    await appendReports(ports, reports.slice(from, to));
    await closeDueDays(ports);
  }
  for (const day of [8, 9]) await closeDay(ports, 'default', START + day);
  expect(await marketsThrough(ports, 9)).toEqual(fromFiles);
});

test("actions are in the account's days and in order, with only the last of the old ones, and live ones when asked", async () => {
  await importReports(ports, [
    report(9, 'a', 1, { advertiser_id: 'shop' }),
    report(9, 'b', 1, { advertiser_id: 'shop' }),
  ]);
  await appendActions(ports, [
    action(at(6, '16:00'), 'a', { new_value: 4 }),
    action(at(6, '16:00'), 'a', { old_value: 4, new_value: 3 }),
    ...[1, 2].map((day) => action(at(day), 'a', { new_value: day })),
    action(at(10), 'a', { target: 'unit', action: 'pause' }),
    action(at(3), 'unreported'),
  ]);
  const markets = await marketsThrough(ports, 9, undefined, 5);
  expect(familiesIn(...markets)).toEqual(['shop: a,b', 'unreported: unreported']);
  const { actions } = markets[0].advertisers.flatMap(({ units }) => units).find(({ id }) => id === 'a') ?? {};
  expect(actions?.map(({ day, oldValue, newValue }) => [day - START, oldValue, newValue])).toEqual([
    [2, NaN, 2],
    [7, NaN, 4],
    [7, 4, 3],
  ]);

  const live = await readMarketForUnits(ports.store, 'default', ['b', 'unknown'], through(9));
  expect(familiesIn(live)).toEqual(['shop: a,b']);
  expect(live.advertisers[0].units[0].actions.at(-1)).toMatchObject({ day: START + 10, target: 'unit', verb: 'pause' });
  expect((await readMarketForUnits(ports.store, 'default', [], through(9))).advertisers).toEqual([]);
});

test('shards hold every unit once and keep advertisers whole, except the very large, whose parts are the same live', async () => {
  const small = span(0, 1499).map((unit) => report(0, `s${unit}`, 1, { advertiser_id: `a${unit % 300}` }));
  const giant = span(0, 4499).map((unit) => report(0, `g${unit}`, 1, { advertiser_id: 'giant' }));
  await importReports(ports, [...small, ...giant]);
  const markets = await marketsThrough(ports, 0, 700);
  const advertisers = markets.flatMap((market) => market.advertisers);
  expect(Object.keys(costsKnownOn(markets, 0))).toHaveLength(6000);
  expect(advertisers.filter(({ id }) => id === 'giant').map(({ units }) => units.length)).toEqual([2000, 2000, 500]);
  expect(advertisers.filter(({ id }) => id !== 'giant').map(({ units }) => units.length)).toEqual(Array(300).fill(5));

  const live = await readMarketForUnits(ports.store, 'default', ['g3000'], through(0));
  expect(live.advertisers).toEqual(advertisers.filter(({ units }) => units.some(({ id }) => id === 'g3000')));
  const whole = await readMarketForUnits(ports.store, 'default', ['g3000'], through(0), true);
  expect(whole.advertisers[0].units).toHaveLength(4500);
  expect(
    Math.max(...(await listShards(ports.store, 'default', START, 700, true)).map(({ units }) => units)),
  ).toBeGreaterThan(4499);
});

test('a sample is about the size asked for, and everything when there is less', async () => {
  await importReports(ports, marketOn([0], 1000));
  const sizeOf = async (size: number) =>
    (await sampleShards(ports.store, 'default', START, size)).reduce((sum, { units }) => sum + units, 0);
  expect([await sizeOf(200), await sizeOf(5000)]).toEqual([200, 1000]);
});

test('a history says when its advertiser was chosen for a coupon', async () => {
  await importReports(ports, marketOn([0, 1], 2));
  await ports.store.insert('coupons', [{ day: '2026-01-06', advertiser_id: 'a2', arm: 'treated', holdout_share: 0.2 }]);
  const [{ advertisers }] = await marketsThrough(ports, 1);
  const chosen = Object.fromEntries(advertisers.map(({ id, coupons }) => [id, coupons]));
  expect(chosen).toEqual({ a2: [{ day: START + 1, treated: true, holdoutShare: 0.2 }] });
});

test("a stamped restatement that is streamed with the next day's reports is used at once, and then dated to that day", async () => {
  await importReports(ports, [report(0, 'a', 10), report(1, 'a', 10)]);
  await appendReports(ports, [report(0, 'a', 12, { reported_at: at(2) }), report(2, 'a', 10)]);
  const firstDayOn = async (day: number) => costsKnownOn(await marketsThrough(ports, day), day)['a/0'];
  expect(await firstDayOn(1)).toBe(12);
  await closeDay(ports, 'default', START + 2);
  expect([await firstDayOn(1), await firstDayOn(2)]).toEqual([10, 12]);
});

test("a target of the user's own is read alike under its name and as Avro's custom", async () => {
  await emptyTables(ports);
  await importReports(
    ports,
    span(0, 2).map((day) => report(day, 'a', 10)),
  );
  const change = (day, target, target_id) => ({ time: at(day), unit_id: 'a', action: 'change', target, target_id });
  await importActions(ports, [
    change(0, 'target_roas', null),
    change(1, 'custom', 'target_roas'),
    change(1, 'tag', 'x'),
  ]);
  const [{ advertisers }] = await marketsThrough(ports, 2);
  expect(advertisers[0].units[0].actions).toMatchObject([
    { target: 'custom', targetId: 'target_roas', verb: 'change' },
    { target: 'custom', targetId: 'target_roas' },
    { target: 'tag', targetId: 'x' },
  ]);
});
