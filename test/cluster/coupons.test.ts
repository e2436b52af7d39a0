/** Coupons in a cluster, where two scorers may plan the same day. */
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { startCluster } from '../../infra/servers/cluster.ts';
import { formatDay } from '../../lib/base/day.ts';
import { listCoupons, listPlans } from '../../lib/coupons/store.ts';
import { Marketplace } from '../../lib/simulator/advertisers/marketplace.ts';
import { commandLine, temporaryFolder } from '../support/adkeep.ts';
import { eventually } from '../support/server.ts';
import { foreignClient } from './python-client.ts';

test('two scorers, killed in turn, keep the budget and the cooldown', { timeout: 600_000 }, async () => {
  const folder = temporaryFolder();
  const cluster = await startCluster(folder, {
    ADKEEP_COUPON_BUDGET: '60',
    ADKEEP_COUPON_CAP: '25',
    ADKEEP_COUPON_MAX_AGE_DAYS: '100000',
    ADKEEP_QUIET_SECONDS: '1',
    ADKEEP_TAKEOVER_MS: '6000',
  });
  onTestFinished(() => cluster.stop(), 60_000);
  const { store, stream } = cluster;
  const send = (topic, records) =>
    stream.publish(
      topic,
      records.map((record) => ({ value: JSON.stringify(record) })),
    );
  const adkeep = commandLine(temporaryFolder(), cluster.env);
  await adkeep.json('simulate', folder, '--advertisers', '150', '--days', '50', '--start', '2026-01-01');
  await adkeep.json('run', join(folder, 'reports.csv'));
  const market = new Marketplace({ advertisers: 150 });
  market.run(50);

  await cluster.start('ingest');
  const scorers = [await cluster.start('scorer'), await cluster.start('scorer')];
  const planned = (days) => eventually(async () => expect(await listPlans(store)).toHaveLength(days));
  await planned(1);
  for (const [turn, scorer] of scorers.entries()) {
    const { reports } = market.step();
    const close = { date: formatDay(market.day - 1) };
    await send('reports', [...reports, ...reports]);
    await send('closes', [close, close]);
    await scorer.kill();
    await scorer.start();
    await planned(2 + turn);
  }

  const coupons = await listCoupons(store, {}, 1000);
  expect(new Set(coupons.map(({ advertiser_id }) => advertiser_id)).size).toBe(coupons.length);
  for (const day of ['2026-02-19', '2026-02-20', '2026-02-21']) {
    const given = coupons.reduce((cents, one) => cents + (one.day === day ? Math.round(100 * one.amount) : 0), 0) / 100;
    // The list is short, so after the first day the cooldown may leave too few advertisers to fill the budget.
    if (day === '2026-02-19') expect(given).toBeGreaterThan(35);
    expect(given).toBeLessThanOrEqual(60);
  }

  const treated = coupons
    .filter(({ arm }) => arm === 'treated')
    .map(({ redeemed: _, advertiser_name: _name, ...coupon }) => coupon);
  const triggers = await foreignClient(cluster)({ topic: 'adkeep.coupons', consume: treated.length });
  for (const trigger of triggers) expect(treated).toContainEqual(trigger);
  await send('redemptions', [{ coupon_id: triggers[0].id }]);
  await eventually(async () =>
    expect(await listCoupons(store, triggers[0], 1)).toMatchObject([{ redeemed: triggers[0].amount }]),
  );
});
