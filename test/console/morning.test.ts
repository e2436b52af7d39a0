/** An admin sets up a small simulated market, and an account manager works in it. The tests follow one another. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { parse } from 'csv-parse/sync';
import { beforeAll, expect, test } from 'vitest';
import { formatDay, parseDay } from '../../lib/base/day.ts';
import { commandLine, temporaryFolder } from '../support/adkeep.ts';
import { eventually, startServer } from '../support/server.ts';
import { card, expectAccessible, loaded, openPage, press, shows } from './browser.ts';

const server = await startServer(undefined, {
  ADKEEP_RETRAIN: 'false',
  ADKEEP_QUIET_SECONDS: '0',
  ADKEEP_COUPON_MAX_AGE_DAYS: '100000',
});
const market = temporaryFolder();
const upload = (name: string) => server.post(`/v1/files?name=${name}`, readFileSync(join(market, name), 'utf8'));
beforeAll(async () => {
  await commandLine().json('simulate', market, '--advertisers', '100', '--days', '60', '--auctions', '1500');
  await upload('reports.csv');
});

/** Changes a route's real answer, where the work that fills it would take minutes. */
const amend = (page, route: string, change: (answer) => object) =>
  page.route(`**/v1/${route}`, async (request) => request.fulfill({ json: change(await server.get(`/v1/${route}`)) }));

test('models are trained and backtested from the page, which shows how far that has come', async () => {
  const page = await openPage(server, 'models');
  await press(page, 'Train now');
  await page.getByRole('progressbar').waitFor();
  await shows(page.getByRole('main'), 'Training has ended');
  await shows(card(page, 'All models'), 'Call list');
  await press(page, 'Run a backtest');
  await shows(page.getByRole('main'), 'The backtest has ended');
  const { all } = await server.get('/v1/calls/backtest');
  await shows(card(page, 'Backtest of the call list'), `${Math.round(100 * all.list.right_calls)}%`);
  const { backtest } = await server.get('/v1/health/model');
  await shows(card(page, 'Backtest of unit churn'), backtest.still_spending.auc.value.toFixed(2));
  expect(await page.title()).toBe('Models · adkeep');
  await expectAccessible(page);
});

const rowsOf = (page) => card(page, 'Call list').locator('tbody tr');

test('the list narrows to an owner and a search, keeps that in its address, and downloads as it is shown', async () => {
  const [top] = (await server.get('/v1/calls')).items;
  const page = await openPage(server);
  await page.getByLabel('Filter by owner').selectOption(top.owner);
  await shows(rowsOf(page).first(), top.reasons[0]);
  await expectAccessible(page);
  expect(page.url()).not.toContain('token');

  await press(page, 'Everyone');
  await page.getByLabel('Filter by owner').selectOption('Any owner');
  await page.getByRole('link', { name: 'Next page' }).click();
  await card(page, 'Call list').getByRole('cell', { name: '26', exact: true }).waitFor();
  await page.getByRole('searchbox').pressSequentially(top.advertiser_name.toUpperCase());
  await page.waitForURL(({ hash }) => hash.endsWith(top.advertiser_name.split(' ').at(-1)));
  await page.reload();
  await shows(rowsOf(page).first(), top.reasons[0]);

  const [download] = await Promise.all([page.waitForEvent('download'), press(page, 'Download CSV')]);
  const rows = parse(await text(await download.createReadStream()), { columns: true, bom: true });
  expect(rows[0]).toMatchObject({
    advertiser_id: top.advertiser_id,
    owner: top.owner,
    reasons: top.reasons.join(' | '),
  });
  expect(rows.filter((row) => !row.advertiser_name.startsWith(top.advertiser_name))).toEqual([]);

  await card(page, 'Call list').getByRole('link', { name: top.advertiser_name, exact: true }).click();
  await shows(card(page, 'On the call list'), top.reasons[0]);
  await card(page, 'Units').getByRole('link').first().waitFor();
  await expectAccessible(page);
});

test('an advertiser that is listed for one warned unit is shown with all that it still spends', async () => {
  const { items } = await server.get('/v1/at-risk?level=advertiser&show=warned');
  expect(items.every(({ units_at_risk }) => units_at_risk > 0)).toBe(true);
  expect(items.some(({ units, units_at_risk }) => units > units_at_risk)).toBe(true);
});

test('a pause arrives as an alert, and is handled with a note by keyboard alone', async () => {
  const { items, as_of } = await server.get('/v1/calls?all=true&details=true&limit=200');
  const [{ advertiser_id, advertiser_name }] = items
    .filter(({ alert, worth_call }) => !alert && !worth_call)
    .sort((a, b) => b.baseline - a.baseline);
  const units = await server.all(`/v1/at-risk?advertiser_id=${advertiser_id}&show=all`);
  const page = await openPage(server);
  await page.getByLabel('Order of alerts').selectOption('Newest');
  await loaded(page);
  const pause = {
    advertiser_id,
    time: `${formatDay(parseDay(as_of) + 1)}T23:59:59.999Z`,
    target: 'unit',
    action: 'pause',
  };
  await server.post(
    '/v1/actions',
    units.map(({ unit_id }) => ({ ...pause, unit_id })),
  );
  const title = page.getByRole('link', { name: advertiser_name, exact: true });
  const alert = card(page, 'Alerts').getByRole('listitem').filter({ has: title });
  await alert.getByText('New', { exact: true }).waitFor();

  await alert.getByRole('link').focus();
  for (const key of ['Tab', 'Enter']) await page.keyboard.press(key);
  await page.getByRole('dialog').waitFor();
  await expectAccessible(page);
  await page.keyboard.type('Called: <i>back</i> on Monday');
  for (const key of ['Tab', 'Enter']) await page.keyboard.press(key);
  await alert.waitFor({ state: 'detached' });

  await page.getByLabel('Alerts to show').selectOption('Handled');
  await page.reload();
  await shows(alert, 'Called: <i>back</i> on Monday');
  await press(alert, 'Edit');
  await press(page.getByRole('dialog'), 'Snooze');
  await page.getByLabel('Alerts to show').selectOption('Snoozed');
  await shows(alert, 'back on');
  await alert.getByRole('link').click();
  await shows(card(page, 'Latest changes'), 'Paused unit');
  // An advertiser's page explains only one unit, which may have stopped before the pause.
  const scores = await Promise.all(units.map(({ unit_id }) => server.get(`/v1/scores/${unit_id}`)));
  const paused = scores.find(({ reasons }) => reasons.some((reason) => /paused by its advertiser/i.test(reason)));
  await page.goto(`${server.url}/#/units/${paused.unit_id}`);
  await shows(card(page, 'Why it might stop'), 'Paused by its advertiser');
});

test("a unit's page gives its figures as a table too, and answers what-if", async () => {
  const [{ id, unit_name }] = (await server.get('/v1/at-risk?show=warned')).items;
  const page = await openPage(server, `units/${id}`);
  await shows(page.getByRole('heading', { level: 1 }), unit_name);
  await page.getByLabel('Indicator').selectOption('Click rate');
  await press(card(page, 'Day by day'), 'As a table');
  await card(page, 'Day by day')
    .getByRole('row', { name: /^Click rate.*%$/ })
    .first()
    .waitFor();

  await page.getByRole('slider').first().press('Home');
  await eventually(async () => {
    const [, now, then] = await page
      .getByRole('row', { name: /^Spend at risk/ })
      .getByRole('cell')
      .allInnerTexts();
    expect(then).not.toBe(now);
  });
  await expectAccessible(page);
});

test('coupons go out once they are started, and their totals and their list agree', async () => {
  const page = await openPage(server, 'coupons');
  await page.getByLabel('Budget for a day').fill('5000');
  await press(page, 'Preview');
  await shows(card(page, 'Terms'), 'The preview issued nothing');
  await press(page, 'Save and start');
  await card(page, 'Who got what').getByRole('link').first().waitFor();
  const [{ id, advertiser_name }] = await server.all('/v1/coupons?arm=treated');
  await page.getByRole('searchbox').fill(advertiser_name);
  await server.post('/v1/redemptions', [{ coupon_id: id, amount: 1.23 }]);
  await press(page, 'Pause');
  await shows(page.locator('.stats'), '1.23 reported as redeemed');
  await shows(card(page, 'Who got what'), '1.23');
  await expectAccessible(page);
});

test('an auction is trained, given a share, marked on the frontier, and withdrawn', async () => {
  await upload('auctions.jsonl');
  const page = await openPage(server, 'auction');
  await press(page, 'Train');
  await shows(card(page, 'Objective'), 'The new mechanism');
  // So few logs may not get it through the gate.
  const { id } = (await server.all('/v1/models')).find(({ task }) => task === 'auction');
  await server.post(`/v1/models/${id}/promote`);
  const points = [
    { rpm: 1, other: 1.1 },
    { rpm: 1.1, other: 1 },
  ];
  const frontier = {
    time: '2026-03-01T00:00:00Z',
    curves: [{ metric: 'gpm', learned: points, gsp: points, ugsp: points }],
  };
  await amend(page, 'auction', (report) => ({ ...report, frontier }));
  await page.reload();
  await shows(card(page, 'What can be had'), 'In use (forecast)');
  await press(page, 'Audit now');
  await shows(card(page, 'Audit'), 'i-SIC');

  await page.getByLabel('Share, in %').fill('20');
  await press(page, 'Set the share');
  await card(page, 'Live check, split by request').waitFor();
  await expectAccessible(page);
  await press(page, 'Withdraw');
  await card(page, 'Ended check, split by request').waitFor();
});

test('a segment leads to its advertisers, a page at a time, and the map to all its rows', async () => {
  const { items } = await server.get('/v1/calls?all=true&limit=25');
  const map = Array.from({ length: 1001 }, (_, x) => ({ ...items[x % 25], unit_id: `u${x}`, segment: 0, x, y: 0 }));
  const segments = [{ name: 'Sensitive to price', units: 25, spend_share: 1, risk: 0.12, intent: { cpc: -0.9 } }];
  const page = await openPage(server);
  await amend(page, 'intents', (found) => ({ ...found, segments, map, mean_intent: { cpc: -0.4 }, explained: 0.7 }));
  await page.getByRole('navigation').getByRole('link', { name: 'Intents' }).press('Enter');
  const segment = card(page, 'Sensitive to price');
  await shows(segment, 'is 12%');
  await segment.getByText('Its 25 advertisers').click();
  await press(segment, 'Next page');
  await segment.getByRole('link', { name: items[24].advertiser_name, exact: true }).waitFor();
  await expectAccessible(page);
  await press(page, 'As a table');
  await page.getByText('Show more: these are 1,000 of 1,001 rows').click();
  await page.getByText('u1000', { exact: true }).waitFor();
});

test('another model is promoted, and rolled back', async () => {
  await server.adkeep.json('train', '--seed', '2');
  const spare = (await server.all('/v1/models')).findLast(
    ({ task, state }) => task === 'churn' && state !== 'champion',
  );
  const stateOf = async () => (await server.all('/v1/models')).find(({ id }) => id === spare.id).state;
  const page = await openPage(server, 'models');
  await press(page, `Promote ${spare.id}`);
  await eventually(async () => expect(await stateOf()).toBe('champion'));
  await press(page, `Roll back ${spare.id}`);
  await eventually(async () => expect(await stateOf()).toBe('retired'));
});
