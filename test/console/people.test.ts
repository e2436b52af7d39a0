/** Signing in and out at a real identity provider, and the admin's pages. The tests follow one another on one server. */
import { expect, onTestFinished, test } from 'vitest';
import { eventually, startServer } from '../support/server.ts';
import { browser, card, expectAccessible, loaded, openConsole, press, shows } from './browser.ts';
import { startIdentityProvider } from './identity-provider.ts';

const provider = await startIdentityProvider({ admin: ['ops', 'sales'], manager: ['sales'], outsider: ['legal'] });
const server = await startServer(undefined, {
  ...provider.settings,
  ADKEEP_OIDC_ADMIN_GROUPS: 'ops',
  ADKEEP_OIDC_MANAGER_GROUPS: 'sales',
});
provider.register(`${server.url}/`);

async function signIn(account: string, address = '') {
  const profile = await browser.newContext();
  onTestFinished(() => profile.close());
  profile.setDefaultTimeout(60_000);
  const page = await profile.newPage();
  await page.goto(`${server.url}/${address}`);
  await press(page, 'Sign in with your work account');
  await page.getByLabel('Account').fill(account);
  await page.keyboard.press('Enter');
  return page;
}

test('an admin returns to the page that they asked for, maps a person, and finds that in the audit log', async () => {
  const page = await signIn('admin', '#/people');
  await shows(card(page, 'Everyone'), 'admin@example.com');
  expect(page.url()).toBe(`${server.url}/#/people`);
  for (const owner of ['North', 'West']) {
    await page.getByLabel('E-mail address').fill('Manager@example.com');
    await page.getByLabel('Owner', { exact: true }).fill(owner);
    await press(page, 'Add the owner');
    await shows(card(page, 'Everyone'), owner);
  }
  await expectAccessible(page);
  await press(page, 'West × Remove from manager@example.com');
  await eventually(async () => expect(await card(page, 'Everyone').innerText()).not.toContain('West'));
  await page.getByRole('link', { name: 'Audit log' }).click();
  await shows(card(page, 'Changes').getByRole('row').nth(1), 'owners: ["North"], name: manager@example.com');
  await shows(card(page, 'Changes').getByRole('row').nth(1), 'admin@example.com');
  await expectAccessible(page);
});

test('a manager starts on their own advertisers, and can see the others', async () => {
  const days = Array.from({ length: 12 }, (_, day) => `2025-03-${day + 11}`);
  const rows = days.flatMap((date) => [`${date},Mine,North,50`, `${date},Theirs,South,50`]);
  await server.post('/v1/files?name=march.csv', ['date,unit_id,owner,cost', ...rows].join('\n'));
  const page = await signIn('manager', '#/?all=true');
  await shows(card(page, 'Call list'), 'Mine');
  expect(await card(page, 'Call list').innerText()).not.toContain('Theirs');
  await page.getByLabel('Filter by owner').selectOption('Any owner');
  await shows(card(page, 'Call list'), 'Theirs');
});

test("a manager is not offered the admin's pages, and signing out ends the session in every tab and on the server", async () => {
  const page = await signIn('manager', '#/audit');
  await shows(page.getByRole('heading', { level: 1 }), 'This page is for admins');
  expect(await page.getByRole('navigation').innerText()).not.toMatch(/People|Audit/);
  const token = await page.evaluate("localStorage.getItem('adkeep-token')");
  const me = () => server.call('GET', '/v1/me', undefined, token);
  expect((await me()).body).toEqual({ name: 'manager@example.com', role: 'manager', owners: ['North'] });

  const otherTab = await page.context().newPage();
  await otherTab.goto(`${server.url}/#/audit`);
  await shows(otherTab.getByRole('banner'), 'manager@example.com');
  await press(page, 'Sign out');
  await shows(otherTab.getByRole('heading', { level: 1 }), 'Sign in');
  await eventually(async () => expect((await me()).status).toBe(401));
  await expectAccessible(otherTab);
});

test.each([
  ['outsider', 'none of their groups has a role here'],
  ['stranger', 'No such account'],
])('%s is told why they cannot sign in', async (account, reason) => {
  const page = await signIn(account);
  await shows(page.getByRole('alert'), reason);
});

test('a token still signs in, and Back returns to the same place in a list', async () => {
  for (let person = 0; person < 30; person++)
    await server.post(`/v1/people/person-${person}/owners`, { owners: ['East'] });
  const page = await openConsole(server.url);
  await page.getByRole('link', { name: 'Audit log' }).click();
  await shows(card(page, 'Changes'), 'person-0');
  await page.mouse.wheel(0, 700);
  const expectScroll = (top: number) => eventually(async () => expect(await page.evaluate('scrollY')).toBe(top));
  await expectScroll(700);
  await page.getByRole('link', { name: 'People' }).click();
  await shows(card(page, 'Everyone'), 'person-0');
  await expectScroll(0);
  await page.goBack();
  await shows(card(page, 'Changes'), 'person-0');
  await loaded(page);
  await expectScroll(700);
});
