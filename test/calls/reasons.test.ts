/** The list by the rule, through the library, where each case takes milliseconds. */
import { range } from 'es-toolkit';
import { expect, test } from 'vitest';
import { callLister } from '../../lib/library/index.ts';
import { blackFriday, dayAgo, HEALTHY, TROUBLED, TROUBLED_IDS, unitReports } from './scenarios.ts';

const others = (count: number, costAt = (_ago: number) => 500, more = undefined) =>
  range(count).flatMap((number) => unitReports(`other${number}`, `other${number}-1`, costAt, more));

const listCalls = (reports, actions = []) => callLister()({ reports, actions }).filter((call) => call.worth_call);
const reasonsFor = (reports, actions = [], market = others(24)) =>
  listCalls([...market, ...reports], actions).find((call) => call.advertiser_id === 'shop')?.reasons;

const dropTo = (cost: number, days: number) => (ago: number) => (ago < days ? cost : 1000);

test.each([2, 30])('among %i others, exactly those in trouble get a call', (count) => {
  const calls = listCalls([...others(count), ...HEALTHY, ...TROUBLED]);
  expect(calls.map((call) => call.advertiser_id).sort()).toEqual(TROUBLED_IDS);
  expect(calls[0]).toMatchObject({ owner: 'Ana', unit_id: count < 20 ? expect.any(String) : null });
  const dark = calls.find((call) => call.advertiser_id === 'dark');
  expect(dark.reasons.join()).toMatch(/No spend since 4 Dec.*planned to run until 5 Feb/);
});

test.each([3, 30])('the week after Black Friday gives no call among %i advertisers', (count) => {
  expect(listCalls(others(count, blackFriday(500)))).toEqual([]);
});

test('a drop names its day, its size and the unit that accounts for it', () => {
  const reports = [
    ...unitReports('shop', 'a', dropTo(100, 6), () => ({ unit_name: 'Boots' })),
    ...unitReports('shop', 'b', () => 200),
  ];
  expect(reasonsFor(reports)).toEqual([
    expect.stringMatching(/^Spend is down 7\d% since 2 Dec, from 1,\d+ to \d+ a day$/),
    expect.stringMatching(/^"Boots" is down from [\d,]+ to \d+ a day \((9\d|100)% of the drop\)$/),
  ]);
});

test('a unit that was swapped for its twin is not blamed, and an empty end date is not quoted', () => {
  const reports = [
    ...unitReports('shop', 'lost', dropTo(0, 6), () => ({ end_date: '' })),
    ...unitReports('shop', 'old', (ago) => (ago < 5 ? 0 : 400)),
    ...unitReports('shop', 'new', (ago) => (ago < 5 ? 400 : 0)),
  ];
  expect(reasonsFor(reports).slice(1)).toEqual(['"lost" has spent nothing since 2 Dec (100% of the drop)']);
});

test.each([
  [0, 'All 3 units stopped together'],
  [300, 'All 3 units are down alike'],
])('a drop to %i in every unit blames none of them', (cost, reason) => {
  const reports = ['a', 'b', 'c'].flatMap((unit) => unitReports('shop', unit, dropTo(cost, 6)));
  expect(reasonsFor(reports).slice(1)).toEqual([reason]);
});

test.each([1, 2])('Black Friday is no part of the usual spend of one who multiplied it by %i', (lift) => {
  const costAt = (ago: number) => (ago < 6 ? 0 : blackFriday(1000)(ago) > 1000 ? 1000 * lift : 1000);
  const [reason] = reasonsFor(unitReports('shop', 'a', costAt), [], others(24, blackFriday(500)));
  expect(reason).toMatch(/^No spend since 2 Dec, after (9[6-9]\d|1,0[0-4]\d) a day/);
});

test('a drop that has kept going is quoted at the level of its last week', () => {
  const [reason] = reasonsFor(unitReports('shop', 'a', (ago) => Math.min(1000, 200 + 35 * ago)));
  expect(reason).toMatch(/ to (29|30|31)\d a day/);
});

test('a single step down is not said to have fallen week after week', () => {
  const exactly = (costAt) => (ago: number) => ({ cost: costAt(ago) });
  const flatMarket = others(
    24,
    undefined,
    exactly(() => 500),
  );
  const step = unitReports(
    'shop',
    'a',
    () => 1,
    exactly((ago) => (ago < 6 ? 400 : 1000) + ago),
  );
  expect(reasonsFor(step, [], flatMarket)[0]).toMatch(/^Spend is down .* a day$/);
  const bleed = unitReports('shop', 'a', (ago) => Math.min(1000, 200 + 35 * ago));
  expect(reasonsFor(bleed)[0]).toContain('week after week');
});

test('a dearer click is a reason, unless everybody pays it', () => {
  const withClicks = (costAt) => (ago: number) => ({ clicks: costAt(ago) * (ago < 10 ? 1 : 2), conversions: 0 });
  const reports = unitReports('shop', 'a', dropTo(300, 6), withClicks(dropTo(300, 6)));
  expect(reasonsFor(reports).join()).toMatch(/cost per click is up \d+% since 28 Nov/);
  const dearMarket = others(
    24,
    undefined,
    withClicks(() => 500),
  );
  expect(reasonsFor(reports, [], dearMarket).join()).not.toContain('cost per click');
});

test.each([
  ['a failed payment', (ago) => ({ card_declined: ago < 5 }), 'A payment has failed (card_declined, since 3 Dec)'],
  ['a used-up budget', (ago) => ({ budget_left: 1000 * (ago - 4) }), 'Its budget is used up (budget_left)'],
  [
    'any other signal',
    (ago) => ({ open_tickets: ago < 9 ? 4 : Number(ago === 20) }),
    'open_tickets has gone from 0 to 4 since 29 Nov',
  ],
  [
    'a count that has risen by one',
    (ago) => ({ open_tickets: ago < 9 ? 1 : Number(ago === 20) + 2 * Number(ago === 60) }),
    'open_tickets has gone from 0 to 1 since 29 Nov',
  ],
])('a stop is put down to %s', (_, signals, reason) => {
  const reports = unitReports('shop', 'a', dropTo(0, 4), (ago) => ({ signals: signals(ago) }));
  expect(reasonsFor(reports)).toEqual([expect.stringContaining('No spend since 4 Dec'), reason]);
});

test("a unit's stock-out is named, though it has stopped reporting and the others have stock", () => {
  const reports = [
    ...unitReports('shop', 'a', dropTo(0, 4), (ago) => ({ signals: { stock_days: Math.min(30, 4 * (ago - 4)) } })),
    ...unitReports(
      'shop',
      'b',
      () => 600,
      () => ({ signals: { stock_days: 30 } }),
    ),
  ];
  expect(reasonsFor(reports)[1]).toMatch(/^stock_days has gone from \d+ to 0 since/);
});

test('one dark day is a call if a payment has failed, with half its spend at risk, and otherwise none', () => {
  const listShop = (card_declined: boolean) =>
    listCalls([
      ...others(24),
      ...unitReports('shop', 'a', dropTo(1, 1), (ago) => ({ signals: { card_declined: card_declined && ago < 2 } })),
    ]);
  expect(listShop(false)).toEqual([]);
  const [{ loss_at_risk, baseline }] = listShop(true);
  expect(loss_at_risk / baseline).toBeCloseTo(0.5, 1);
});

test.each([
  [() => dayAgo(-60), 'though it is planned to run until 5 Feb'],
  [(ago) => (ago > 20 ? dayAgo(4) : ''), 'though its end date of 3 Dec was taken off'],
])('one of two units that goes dark against its plan is a call within three days', (endAt, plan) => {
  const reports = [
    ...unitReports('shop', 'a', dropTo(0, 3), (ago) => ({ end_date: endAt(ago) })),
    ...unitReports('shop', 'b', () => 800),
  ];
  expect(reasonsFor(reports)[1]).toContain(plan);
});

test('a delivery of stock is no reason', () => {
  const reports = unitReports('shop', 'a', dropTo(0, 4), (ago) => ({ signals: { stock_days: ago < 7 ? 70 : 20 } }));
  expect(reasonsFor(reports)).toHaveLength(1);
});

test('a monthly budget is recognised by its pattern alone', () => {
  const reports = unitReports('shop', 'a', (ago) => (Number(dayAgo(ago).slice(8)) > 22 ? 0 : 1000));
  const calls = callLister()({ reports: [...others(24), ...reports], asOf: '2026-11-27' });
  expect(calls[0].reasons[1]).toContain('monthly budget looks used up');
});

test('one that was launched on the first and has stopped is not taken to have a monthly budget', () => {
  const reports = unitReports('shop', 'a', (ago) => (dayAgo(ago) >= '2026-11-01' && ago > 14 ? 1000 : 0));
  const calls = callLister()({ reports: [...others(24), ...reports], asOf: '2026-11-27' });
  expect(calls[0].reasons).toEqual([expect.stringContaining('No spend since 23 Nov')]);
});

test('a pause is told from units that all go dark by themselves, and a planned end is not counted', () => {
  const reports = [
    ...['a', 'b'].flatMap((unit) => unitReports('shop', unit, dropTo(0, 4))),
    ...unitReports('shop', 'sale', dropTo(0, 9), () => ({ end_date: dayAgo(9) })),
  ];
  const act = (unit_id: string, action: string, ago: number) => ({
    time: dayAgo(ago),
    unit_id,
    target: 'unit',
    action,
  });
  expect(reasonsFor(reports, [act('a', 'add', 100)])).toEqual([
    expect.stringMatching(/^No spend since 4 Dec, after (1,9|2,0)\d\d a day/),
    expect.stringContaining('Both running units stopped at once'),
    '"sale" ended as planned on 28 Nov, and is not counted',
  ]);
  expect(reasonsFor(reports, [act('a', 'pause', 4)]).join()).toMatch(/^(?!.*stopped at once).*"a" was paused/);
});
