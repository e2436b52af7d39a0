import { join } from 'node:path';
import { expect, test } from 'vitest';
import { commandLine, temporaryFolder } from '../support/adkeep.ts';
import { eventually, startReceiver, startServer } from '../support/server.ts';

test('from a file to a preview, to triggers that outlive a kill, to a redemption', { timeout: 600_000 }, async () => {
  const adkeep = commandLine();
  const folder = temporaryFolder();
  await adkeep.json('simulate', folder, '--advertisers', '150', '--days', '50', '--start', '2026-01-01');
  await adkeep.json('import', join(folder, 'reports.csv'));
  expect(await adkeep.run('coupons')).toMatchObject({ status: 1, stderr: expect.stringContaining('adkeep train') });
  await adkeep.json('train');
  const [preview] = await adkeep.json('coupons');
  expect(preview).toMatchObject({ day: '2026-02-19', budget: null, issued: false });
  expect(preview.chosen.length).toBeGreaterThan(3);

  let answer = 503;
  const receiver = await startReceiver(() => answer);
  const settings = {
    ADKEEP_COUPON_BUDGET: '60',
    ADKEEP_COUPON_CAP: '25',
    ADKEEP_COUPON_MAX_AGE_DAYS: '100000',
    ADKEEP_RETRAIN: 'false',
    ADKEEP_WEBHOOK_URL: receiver.url,
    ADKEEP_WEBHOOK_SECRET: 'secret',
  };
  const triggersIn = (requests) => requests.filter(({ body }) => body.type === 'coupon').map(({ body }) => body.data);
  const killed = await startServer(adkeep.data, settings);
  await eventually(() => expect(triggersIn(receiver.seen)).not.toEqual([]));
  const coupons = await killed.all('/v1/coupons?limit=5');
  await killed.stop('SIGKILL');

  answer = 200;
  const server = await startServer(adkeep.data, settings);
  const treated = coupons.filter(({ arm }) => arm === 'treated');
  const idsOf = (list) => new Set(list.map(({ id }) => id));
  await eventually(() => expect(idsOf(triggersIn(receiver.taken))).toEqual(idsOf(treated)));
  expect(await server.all('/v1/coupons')).toEqual(coupons);

  const receipt = await server.post('/v1/redemptions', [{ coupon_id: treated[0].id }, { amount: 5 }]);
  expect(receipt).toMatchObject({ stored: 1, errors: [{ index: 1, reason: 'coupon_id is missing' }] });
  const { totals, effect } = await server.get('/v1/coupons/report');
  expect(totals).toMatchObject({ treated: treated.length, redeemed: treated[0].amount });
  expect(totals.given).toBeGreaterThan(35);
  expect(totals.given).toBeLessThanOrEqual(60);
  expect(effect.verdict).toBe('too-early');
  expect((await adkeep.run('coupons', 'report')).stdout).toContain('too early to tell');
});
