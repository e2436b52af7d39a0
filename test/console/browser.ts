/** Real Chromium. A test fails if the page throws, breaks its security policy, or asks another host for anything. */
import axe from 'axe-core';
import { chromium } from 'playwright-core';
import { afterAll, expect, onTestFinished } from 'vitest';
import { eventually, TOKEN } from '../support/server.ts';

export const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? '/usr/bin/chromium' });
afterAll(() => browser.close());

async function createPage(url: string) {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
  const faults = [];
  page.setDefaultTimeout(60_000);
  page.on('pageerror', (error) => faults.push(error.message));
  page.on(
    'console',
    (message) => /Content Security Policy|Trusted/.test(message.text()) && faults.push(message.text()),
  );
  page.on('request', (request) => new URL(request.url()).origin === url || faults.push(request.url()));
  page.on('dialog', (dialog) => dialog.accept());
  onTestFinished(async () => {
    await page.close();
    expect(faults).toEqual([]);
  });
  return page;
}

/** Signs in as a link does, which leads to the first page. */
export async function openConsole(url: string, token = TOKEN) {
  const page = await createPage(url);
  await page.goto(`${url}/#token=${token}`);
  await page.locator('nav, [role=alert]').first().waitFor();
  return page;
}

/** Opens a page as an admin who is signed in already. */
export async function openPage({ url }: { url: string }, path = '') {
  const page = await createPage(url);
  await page.addInitScript((token) => localStorage.setItem('adkeep-token', token), TOKEN);
  await page.goto(`${url}/#/${path}`);
  return page;
}

export const card = (page, name: string) => page.getByRole('region', { name, exact: true });
export const press = (within, name: string | RegExp) => within.getByRole('button', { name }).first().click();

export const shows = (locator, text: string) =>
  eventually(async () => expect(await locator.innerText()).toContain(text));

export const loaded = (page) =>
  eventually(async () => expect(await page.locator('[aria-busy=true], [aria-disabled=true]').count()).toBe(0));

/** As it is, and then narrow and dark, where it must not scroll sideways either. */
export async function expectAccessible(page) {
  await loaded(page);
  if (await page.evaluate('!window.axe')) await page.evaluate(axe.source);
  const violations = async (runOnly?: string[]) =>
    (
      await page.evaluate((runOnly) => window.axe.run({ runOnly, resultTypes: ['violations'] }), runOnly)
    ).violations.map(({ id, nodes }) => `${id}: ${nodes[0].html} ${nodes[0].failureSummary}`);
  expect(await violations()).toEqual([]);
  await page.emulateMedia({ colorScheme: 'dark' });
  await page.setViewportSize({ width: 375, height: 800 });
  expect(await violations(['color-contrast', 'scrollable-region-focusable'])).toEqual([]);
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBeLessThanOrEqual(375);
  await page.emulateMedia({ colorScheme: 'light' });
  await page.setViewportSize({ width: 1440, height: 900 });
}
