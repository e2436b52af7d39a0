/** From the list to a logged call, and through the alerts, on a small market. */
import { readFileSync } from 'node:fs';
import { beforeAll, expect, test } from 'vitest';
import { writeMarch } from '../calls/march.ts';
import { eventually, startServer } from '../support/server.ts';
import { card, expectAccessible, openPage, press, shows } from './browser.ts';

const server = await startServer(undefined, { ADKEEP_QUIET_SECONDS: '0' });
const march = readFileSync(writeMarch(), 'utf8');
beforeAll(() => server.post('/v1/files?name=march.csv', march));

test("an advertiser's page has the list's loss and all its units, and a contact takes it off the list", async () => {
  const page = await openPage(server);
  const row = card(page, 'Call list').getByRole('row', { name: /^1 Shop 1 / });
  const loss = await row.locator('b').innerText();
  await row.getByRole('link').click();
  await shows(page.locator('.stats'), loss);
  await shows(card(page, 'Units'), 'stopped Not spending');

  await page.getByLabel('What was said').fill('Its <b>card</b> had expired');
  await press(page, 'Log contact');
  await shows(card(page, 'Contacts').getByRole('listitem'), 'Its <b>card</b> had expired');
  await card(page, 'Contacted, and off the call list').waitFor();
  await expectAccessible(page);

  await page.goBack();
  await shows(page.locator('.stats'), 'Off the list: 1 contacted');
  expect(await row.count()).toBe(0);
  await page.getByRole('searchbox').fill('depart');
  await shows(card(page, 'Other advertisers by that name'), 'Departed');
  await expectAccessible(page);
});

test('a note leaves a snooze as it is, and the focus moves on from an alert that is dealt with', async () => {
  const pause = { time: '2025-03-31T10:00:00Z', target: 'unit', action: 'pause' };
  await server.post(
    '/v1/actions',
    [10, 11].map((shop) => ({ ...pause, unit_id: `u${shop}`, advertiser_id: `a${shop}` })),
  );
  const page = await openPage(server);
  await card(page, 'Alerts').getByRole('link', { name: 'Shop 10' }).waitFor();
  await press(page, 'Handle Shop 11');
  await page.getByLabel('Add a note').fill('On holiday');
  await page.getByLabel('How long to snooze').selectOption('30');
  await press(page.getByRole('dialog'), 'Snooze');
  await shows(page.locator('button:focus'), 'Shop 10');

  const loadSnoozed = async () => (await server.get('/v1/inbox?state=snoozed')).items[0];
  const { until } = await loadSnoozed();
  await page.getByLabel('Alerts to show').selectOption('Snoozed');
  await press(page, 'Edit Shop 11');
  await page.getByLabel('Add a note').fill('Back in May');
  await press(page, 'Save note only');
  const notes = [{ note: 'On holiday' }, { note: 'Back in May' }];
  await eventually(async () => expect(await loadSnoozed()).toMatchObject({ until, notes }));
});

test('the inbox has ten alerts at first, and more on request', async () => {
  const pause = { time: '2025-03-31T11:00:00Z', target: 'unit', action: 'pause' };
  const shops = Array.from({ length: 11 }, (_, place) => 12 + place);
  await server.post(
    '/v1/actions',
    shops.map((shop) => ({ ...pause, unit_id: `u${shop}`, advertiser_id: `a${shop}` })),
  );
  const page = await openPage(server);
  const alerts = card(page, 'Alerts').getByRole('listitem');
  await page.getByRole('button', { name: 'Show more alerts' }).waitFor();
  expect(await alerts.count()).toBe(10);
  await press(page, 'Show more alerts');
  await alerts.nth(10).waitFor();
});

test('an id that two sources have leads to a choice, and a gap in the reports to the button that releases it', async () => {
  const hasReport = (line: string) => !/^2025-03-30,u(1\d|2[0-4]),/.test(line);
  await server.post('/v1/files?name=other.csv&source=other', march.split('\n').filter(hasReport).join('\n'));
  const page = await openPage(server, 'advertisers/a2');
  await card(page, 'Which one?')
    .getByRole('row', { name: /other$/ })
    .getByRole('link')
    .click();
  await shows(page.getByRole('main'), 'a2 · other');

  await page.goto(`${server.url}/#/`);
  await shows(card(page, 'Alerts'), 'went missing together');
  expect(await card(page, 'Alerts').innerText()).not.toContain('adkeep');
  await page.getByRole('link', { name: 'See the days' }).click();
  await page.getByText('Held one by one: 15').click();
  await shows(card(page, 'Days in doubt'), 'Shop 24');
  await press(page, 'Release all');
  await eventually(async () => expect((await server.get('/v1/holds')).items).toEqual([]));
});
