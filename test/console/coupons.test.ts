/** The Coupons page of a programme that is old enough to have an answer. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { formatDay } from '../../lib/base/day.ts';
import { openStore } from '../../lib/platform/clickhouse/store.ts';
import { readSettings } from '../../lib/platform/process/settings.ts';
import { commandLine, temporaryFolder } from '../support/adkeep.ts';
import { report, START, span } from '../support/records.ts';
import { startServer } from '../support/server.ts';
import { card, expectAccessible, openPage, shows } from './browser.ts';

const advertisers = span(0, 299).map((index) => ({
  id: `a${index}`,
  isTreated: index % 2 === 0,
  usual: 10 + (index % 7),
}));

/** Half get a coupon of 10 on the first day, and then spend 2 more on each of 28 days. Each gains 46, and all 6,900. */
async function serveExperiment() {
  const adkeep = commandLine();
  const path = join(temporaryFolder(), 'reports.jsonl');
  const reports = advertisers.flatMap(({ id, isTreated, usual }) =>
    span(0, 32).map((day) => report(day, id, usual + (isTreated && day > 0 ? 2 : 0), { advertiser_id: id })),
  );
  writeFileSync(path, reports.map((row) => JSON.stringify(row)).join('\n'));
  await adkeep.json('import', path);
  const store = await openStore(readSettings({ ADKEEP_DATA: adkeep.data }));
  const plan = { day: formatDay(START), source: 'default' };
  const coupons = advertisers.map(({ id, isTreated, usual }) => ({
    ...plan,
    id,
    advertiser_id: id,
    arm: isTreated ? 'treated' : 'holdout',
    chosen_by: 'risk',
    holdout_share: 0.5,
    amount: isTreated ? 10 : 0,
    offer: 10,
    spend_at_risk: usual,
    daily_spend: usual,
    expected_spend: 28 * usual,
    features: { size: usual },
  }));
  await store.insert('coupons', coupons);
  await store.insert('coupon_plans', [
    { ...plan, targeting: 'risk', budget: 2000, given: 1500, treated: 150, holdout: 150 },
  ]);
  await store.close();
  const server = await startServer(adkeep.data, { ADKEEP_RETRAIN: 'false' });
  const redeemed = advertisers.filter(({ isTreated }) => isTreated).map(({ id }) => id);
  await server.post(
    '/v1/redemptions',
    [...redeemed, 'mistyped'].map((coupon_id) => ({ coupon_id })),
  );
  return server;
}

test('the page gives the total gain, Qini curves with intervals, and the redemptions that match no coupon', async () => {
  const page = await openPage(await serveExperiment(), 'coupons');
  const main = page.locator('main');
  await shows(main, '1 redemption whose id matches no coupon');
  const gain = /Total gain, less the coupons\s+\+([\d,.]+)/.exec(await main.innerText())?.[1];
  expect(Number(gain?.replace(',', ''))).toBeCloseTo(6900, -1);
  await shows(card(page, 'Do they pay?'), 'They pay');
  expect(await card(page, 'Whom to choose').innerText()).toMatch(/Top half by risk\s+\+[\d.]+%\s+\+[\d.]+% to \+/);
  await expectAccessible(page);
});
