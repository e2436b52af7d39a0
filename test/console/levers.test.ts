/** An admin's levers, on a small store. The tests follow one another on one server. */
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { startServer } from '../support/server.ts';
import { card, expectAccessible, openPage, press, shows } from './browser.ts';

const server = await startServer();
const folder = mkdtempSync(join(tmpdir(), 'adkeep-levers-'));
afterAll(() => rmSync(folder, { recursive: true }));

function save(name: string, ...lines: string[]) {
  writeFileSync(join(folder, name), lines.join('\n'));
  return join(folder, name);
}

const HEADER = 'date,unit_id,advertiser_id,cost';

test('several files are imported as they were last previewed, with picked columns', async () => {
  const page = await openPage(server, 'upload');
  const choose = (...paths: string[]) => page.locator('input[type=file]').setInputFiles(paths);
  await choose(
    save('first.csv', HEADER, '2025-02-01,u1,shop,5', '2025-02-01,u2,mall,6'),
    save('odd.csv', 'date,unit_id,advertiser_id,Outlay', '2025-02-02,u1,shop,7', '2025-02-02,u2,mall,8'),
  );
  const odd = card(page, 'odd.csv');
  await shows(odd.getByRole('alert'), '“Cost column”');
  await expectAccessible(page);
  await odd.getByLabel('Cost column').selectOption({ label: 'Outlay' });
  await press(odd, 'Read again');
  await press(page, 'Import 4 rows from 2 files');
  await shows(odd, 'Stored 2 rows');

  const lines = [HEADER, '2025-02-01,u1,shop,50', '2025-02-01,u2,mall,6'];
  await choose(save('again.csv', ...lines));
  const again = card(page, 'again.csv');
  await shows(again, 'will replace the figures of 1 stored report from first.csv');
  await press(again, 'Read it another way');
  await again.getByLabel('Dates').selectOption('Day first');
  expect(await page.getByRole('button', { name: /^Import/ }).isDisabled()).toBe(true);
  save('again.csv', ...lines, '2025-02-03,u1,shop,1');
  await press(again, 'Read again');
  await shows(again.getByRole('alert'), 'has changed or moved');
  expect(Number((await server.get('/v1/status')).sources[0].cost)).toBe(26);
  expect((await server.all('/v1/files?limit=1')).map(({ name }) => name)).toEqual(['odd.csv', 'first.csv']);
});

test('coupons are started and paused, and an advertiser is excluded', async () => {
  const page = await openPage(server, 'coupons');
  await page.getByLabel('Budget for a day').fill('500');
  await page.getByLabel('Held out').fill('20');
  await press(page, 'Save and start');
  await shows(page.getByRole('main'), 'Up to 500.00 a day');
  await page.getByLabel("Advertiser's id").fill('MAL');
  await page.locator('datalist option[value=mall]').waitFor({ state: 'attached' });
  await page.getByLabel("Advertiser's id").fill('mall');
  await press(page, 'Exclude');
  await page.getByRole('button', { name: 'Include mall' }).waitFor();
  await press(page, 'Pause');
  await shows(page.getByRole('main'), 'Paused');
  expect((await server.get('/v1/coupons/report')).programme).toMatchObject({
    running: false,
    budget: 500,
    holdout_share: 0.2,
  });
});

test('training says what it lacks', async () => {
  const page = await openPage(server, 'auction');
  await press(page, 'Train');
  await shows(page.getByRole('alert'), 'logs');
  await page.getByRole('link', { name: 'Models' }).click();
  await press(page, 'Train now');
  await shows(page.getByRole('alert'), 'days');
});

test('a running job is still shown after a visit to another page, and so is its end', async () => {
  const page = await openPage(server, 'models');
  let release = () => {};
  const released = new Promise<void>((resolve) => {
    release = resolve;
  });
  await page.route('**/v1/models/train*', (route) => released.then(() => route.continue()));
  const visitAuction = async () => {
    await page.getByRole('link', { name: 'Auction' }).click();
    await page.getByRole('heading', { name: 'Auction', exact: true }).waitFor();
    expect(await page.getByRole('progressbar').count()).toBe(0);
    await page.getByRole('link', { name: 'Models' }).click();
    await page.getByRole('button', { name: 'Train now' }).waitFor();
  };
  await press(page, 'Train now');
  await visitAuction();
  await page.getByRole('progressbar').waitFor();
  release();
  await shows(page.getByRole('alert'), 'days');
  await visitAuction();
  expect(await page.getByRole('alert').count()).toBe(0);
});

test('a day is reopened and closed, and an erased advertiser leaves the exclusions too', async () => {
  const page = await openPage(server, 'data');
  await page.getByLabel('First day').fill('2025-02-02');
  await press(page, 'Reopen');
  await shows(page.getByRole('main'), 'Reopened Feb 2, 2025');
  await press(page, 'Close');
  await shows(page.getByRole('main'), 'Closed Feb 2, 2025');
  await page.getByLabel("Advertiser's id").fill('mall');
  await press(page, 'Erase');
  await shows(page.getByRole('main'), 'Erased mall and its 1 unit');
  await expectAccessible(page);
  expect((await server.get('/v1/coupons/report')).exclusions).toEqual([]);
});
