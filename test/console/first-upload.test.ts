/** From an empty store to the first scores. The tests follow one another on one server. */

import { expect, test } from 'vitest';
import { issueLink } from '../../lib/platform/http/tokens.ts';
import { eventually, startServer, TOKEN } from '../support/server.ts';
import { card, expectAccessible, loaded, openConsole, press, shows } from './browser.ts';

const server = await startServer(undefined, {
  ADKEEP_SEND_TOKEN: 'a-token-that-only-sends',
  ADKEEP_READ_TOKEN: 'a-token-that-only-reads',
});

const NAME = '<b>x</b>';
const ODD_NAME = 'Sale 50% / #1? +ü';
/** Twelve days of March. The first campaign falls from 100 a day to 10 for the last three. */
const EXPORT = [
  'Campaign report',
  'Day,Campaign,Cost,Clicks',
  ...Array.from({ length: 12 }, (_, day) => [
    `${day + 11}/03/2025,${NAME},${day < 9 ? 100 : 10},5`,
    `${day + 11}/03/2025,${ODD_NAME},50,5`,
  ]).flat(),
].toSpliced(6, 0, '13/03/2025,Broken,lots,5');

async function drop(page, name: string, content: string) {
  const dataTransfer = await page.evaluateHandle(
    ([name, content]) => {
      const transfer = new DataTransfer();
      transfer.items.add(new File([content], name));
      return transfer;
    },
    [name, content],
  );
  await page.getByText('Drop an export here').dispatchEvent('drop', { dataTransfer });
}

test('a sign-in link starts a session, and one that has expired says so', async () => {
  const tokens = { token: TOKEN, readToken: 'a-token-that-only-reads' };
  const page = await openConsole(server.url, issueLink(tokens, 0));
  await shows(page.getByRole('alert'), 'That link has expired');
  await page.goto(`${server.url}/#token=${issueLink(tokens)}`);
  await shows(page.getByRole('heading', { level: 1 }), 'Welcome');
  expect(await page.evaluate("localStorage.getItem('adkeep-token')")).toMatch(/^session\./);
});

test('a wrong token says so, as does one that may only send, and the right one opens the console', async () => {
  const page = await openConsole(server.url, 'guessed-token');
  const signIn = async (token: string) => {
    await page.getByLabel('Token').fill(token);
    await page.keyboard.press('Enter');
  };
  await shows(page.getByRole('alert'), 'That token is wrong');
  await expectAccessible(page);
  await signIn('a-token-that-only-sends');
  await shows(page.getByRole('alert'), 'may only send');
  await signIn(TOKEN);
  await shows(page.getByRole('heading', { level: 1 }), 'Welcome');
});

test('with nothing stored, every page says what is missing', async () => {
  const page = await openConsole(server.url);
  const pages = {
    intents: 'No segments yet',
    coupons: 'No coupons yet',
    auction: 'No auction has been learned yet',
    data: 'Nothing is stored yet',
    'units/nobody': 'There is no unit "nobody"',
    'units/%E0%A4%': 'Not found',
    nowhere: 'No such page',
    models: 'No model yet',
  };
  for (const [path, words] of Object.entries(pages)) {
    await page.goto(`${server.url}/#/${path}`);
    await shows(page.getByRole('main'), words);
  }
  await expectAccessible(page);
});

test('a page shows that it is loading, says when the server is gone, and recovers', async () => {
  const page = await openConsole(server.url);
  const asked = new Promise((resolve) => page.route('**/v1/coupons/report', resolve, { times: 1 }));
  await page.goto(`${server.url}/#/coupons`);
  await page.getByRole('status', { name: 'Loading' }).waitFor();
  await (await asked).abort();
  await shows(page.getByRole('alert'), 'does not answer');
  await press(page, 'Try again');
  await shows(page.getByRole('main'), 'No coupons yet');
});

test('a file in doubt is settled in the form', async () => {
  const page = await openConsole(server.url);
  await drop(page, 'two days.csv', 'Day,Campaign,Cost\n01/02/2025,Shoes,5\n02/01/2025,Shoes,7\n');
  await shows(page.getByRole('alert'), '“Dates: Day first”');
  expect(await page.getByLabel('Encoding').isVisible()).toBe(false);
  await page.getByLabel('Dates').selectOption('Day first');
  await press(page, 'Read again');
  await shows(card(page, 'two days.csv'), 'Feb 1, 2025');
});

test('costs in micros are divided by a field of the form, and unread columns are listed', async () => {
  const page = await openConsole(server.url);
  await drop(page, 'micros.csv', 'Day,Campaign,Cost,Clicks,Tickets,Note\n2025-02-01,Shoes,5250000,5,1,x\n');
  await shows(page.getByRole('alert'), '“Divide money by: 1000000”');
  await page.getByLabel('Divide money by').fill('1000000');
  await press(page, 'Read it another way');
  await page.getByLabel('Signals').fill('Tickets');
  await press(page, 'Read again');
  for (const words of ['5.25', 'Not read: Note.']) await shows(card(page, 'micros.csv'), words);
});

test('a dropped export is explained before it is stored, and leads to the first scores', async () => {
  const page = await openConsole(server.url);
  await drop(page, 'März.csv', EXPORT.join('\n'));
  for (const words of ['1,530.00', '1 rejected', 'lots']) await shows(card(page, 'März.csv'), words);
  await page.getByRole('row', { name: 'Campaign Unit id' }).waitFor();
  await expectAccessible(page);
  expect((await server.get('/v1/status')).reports.rows).toBe(0);

  await press(page, 'Import 24 rows');
  await shows(page.getByRole('main'), 'ranked by a rule');
  await press(page, 'Everyone');
  const names = () => card(page, 'Call list').getByRole('link').allInnerTexts();
  await eventually(async () => expect(await names()).toEqual([NAME, ODD_NAME]));
  for (const name of [NAME, ODD_NAME]) {
    await page.getByRole('link', { name, exact: true }).click();
    await card(page, 'Why it might stop').getByRole('listitem').first().waitFor();
    await loaded(page);
    expect(await page.getByRole('heading', { level: 1 }).innerText()).toBe(name);
    await page.goBack();
  }
  await page.getByRole('link', { name: 'Data' }).click();
  await shows(card(page, 'Rejected records'), 'Reports from März.csv');
});

test('an import can be undone, though not with a token that may only read', async () => {
  const reader = await openConsole(server.url, 'a-token-that-only-reads');
  await reader.getByRole('link', { name: 'Data' }).click();
  await shows(card(reader, 'Files'), 'März.csv');
  expect(await reader.getByRole('button', { name: /Undo|Erase/ }).count()).toBe(0);

  const page = await openConsole(server.url);
  await page.getByRole('link', { name: 'Data' }).click();
  await page.getByRole('searchbox').fill('april');
  await shows(card(page, 'Files'), 'No file matches');
  await page.getByRole('searchbox').fill('MÄRZ');
  await press(page, 'Undo');
  await page.getByRole('searchbox').fill('');
  await shows(page.getByRole('main'), 'No file has been imported');
  await page.getByRole('link', { name: 'At risk' }).click();
  await shows(page.getByRole('heading', { level: 1 }), 'Welcome');
});

test('the page has a strict policy, and no token reaches the log', async () => {
  const policy = (await fetch(server.url)).headers.get('content-security-policy');
  expect(policy).toContain("default-src 'none'");
  expect(policy).not.toMatch(/unsafe|\*|data:/);
  const { logs } = await server.stop();
  expect(logs).toContain('listening');
  expect(logs).not.toMatch(new RegExp(`${TOKEN}|guessed-token|a-token-that-only-reads|a-token-that-only-sends`));
});
