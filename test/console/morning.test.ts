/** An account manager's morning, on the live demo. */
import { text } from 'node:stream/consumers';
import { parse } from 'csv-parse/sync';
import { beforeAll, expect, test } from 'vitest';
import { formatDay, parseDay } from '../../lib/base/day.ts';
import { eventually, startServer } from '../support/server.ts';
import { card, expectAccessible, loaded, openConsole, press, shows } from './browser.ts';

let server: Awaited<ReturnType<typeof startServer>>;
beforeAll(async () => {
  server = await startServer(undefined, {}, ['demo', '--serve']);
}, 600_000);

const rowsOf = (page) => card(page, 'Call list').locator('tbody tr');

test('the list narrows to an owner and a search, keeps that in its address, and downloads as it is shown', async () => {
  const [top] = (await server.get('/v1/calls')).items;
  const page = await openConsole(server.url);
  await page.getByLabel('Filter by owner').selectOption(top.owner);
  await shows(rowsOf(page).first(), top.reasons[0]);
  await expectAccessible(page);
  expect(page.url()).not.toContain('token');

  await press(page, 'Everyone');
  await page.getByRole('link', { name: 'Next page' }).click();
  await eventually(async () => expect(await rowsOf(page).first().innerText()).not.toContain(top.reasons[0]));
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
  await loaded(page);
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
  const page = await openConsole(server.url);
  await page.getByLabel('Order of alerts').selectOption('Newest');
  await loaded(page);
  await card(page, 'Alerts').getByRole('listitem').first().waitFor();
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
  const page = await openConsole(server.url);
  await page.goto(`${server.url}/#/units/${id}`);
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

test.each([
  ['Intents', 'intents', ({ segments }) => segments[0]?.name ?? 'No intent could be found'],
  ['Coupons', 'coupons/report', ({ effect }) => `${effect.treated} who got one against ${effect.holdout} held out`],
  ['Auction', 'auction', ({ audit, frontier }) => frontier.curves && audit.incentive_compatibility.value.toFixed(2)],
  ['Data', 'status', ({ sources }) => sources[0].source],
  ['Models', 'health/model', ({ backtest }) => backtest.still_spending.auc.value.toFixed(2)],
])('the %s page shows what the API says, and passes axe', async (name, route, expected) => {
  const figure = await eventually(async () => expected(await server.get(`/v1/${route}`)));
  const page = await openConsole(server.url);
  await page.getByRole('navigation').getByRole('link', { name }).press('Enter');
  await shows(page.getByRole('main'), figure);
  await loaded(page);
  expect(await page.title()).toBe(`${name} · adkeep`);
  await expectAccessible(page);
});

test('another model is promoted, and rolled back', async () => {
  const spare = (await server.all('/v1/models')).findLast(
    ({ task, state }) => task === 'churn' && state !== 'champion',
  );
  const stateOf = async () => (await server.all('/v1/models')).find(({ id }) => id === spare.id).state;
  const page = await openConsole(server.url);
  await page.goto(`${server.url}/#/models`);
  await press(page, `Promote ${spare.id}`);
  await eventually(async () => expect(await stateOf()).toBe('champion'));
  await press(page, `Roll back ${spare.id}`);
  await eventually(async () => expect(await stateOf()).toBe('retired'));
});
