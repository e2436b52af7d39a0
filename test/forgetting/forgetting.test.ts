import { expect, test } from 'vitest';
import { raiseAlerts } from '../../lib/alerts/jobs.ts';
import { createStoreSink } from '../../lib/auction/logs/store.ts';
import { formatDay } from '../../lib/base/day.ts';
import { extendLedger, loadCouponTotals } from '../../lib/coupons/store.ts';
import { eraseAdvertiser, forgetWhatIsDue, previewErasure } from '../../lib/forgetting/jobs.ts';
import { listOutages } from '../../lib/ingest/days/store.ts';
import { loadStoreStatus } from '../../lib/ingest/status/store.ts';
import { addErasedIds } from '../../lib/platform/inputs/erasures.ts';
import { readBatch } from '../../lib/platform/inputs/input.ts';
import { listCards, saveModel, setChampion } from '../../lib/registry/store.ts';
import { inputs } from '../../services/inputs.ts';
import { temporaryContext } from '../support/context.ts';
import {
  action,
  at,
  importActions,
  importReports,
  marketOn,
  marketsThrough,
  report,
  START,
  span,
} from '../support/records.ts';

const context = temporaryContext();

/** Stores records as a route or a topic would, and returns why any were refused. */
async function send(name: string, entries: object[]) {
  const input = inputs.find((one) => one.name === name);
  const { records, errors } = await readBatch(input, context, entries, (entry) => entry);
  if (records.length > 0) await input.store(context, records, 'http');
  return errors.map(({ reason }) => reason);
}

const auctionLog = (id: string, day = 1) => ({
  id,
  time: at(day),
  slots: 1,
  candidates: [
    { unit_id: 'secret-ad', advertiser_id: 'secret-shop', bid: 2, pctr: 0.1 },
    { unit_id: 'u1', advertiser_id: 'a1', bid: 1, pctr: 0.1 },
  ],
  shown: [{ unit_id: 'secret-ad', slot: 1, cpc: 1 }],
});

const saveCard = (id: string, day: number, model: object = {}) =>
  saveModel(context.store, { id, level: 'unit', task: 'churn', last_day: formatDay(START + day) } as never, model);

const contactOn = (day: number) => ({ id: `c${day}`, source: 'default', as_of: formatDay(START + day) });

/** Everything about the advertiser has "secret" in it. One of its units names it only once, in a second source. */
async function storeSecretShop() {
  const { store } = context;
  const named = { advertiser_id: 'secret-shop', advertiser_name: 'secret name' };
  await importReports(context, [...marketOn([0, 1], 3), report(0, 'secret-unit', 50, named)]);
  await importReports(
    context,
    [report(0, 'secret-other', 7, named), report(1, 'secret-other', 7), report(1, 'u9', 4)],
    'second',
  );
  await importActions(context, [action(at(1), 'secret-unit'), action(at(1), 'u1')]);
  await send('auctions', [auctionLog('one')]);
  await send('feedback', [{ auction_id: 'one', unit_id: 'secret-ad', clicked: true, time: at(1) }]);
  const chosen = [{ advertiser_id: 'secret-shop', offer: 30, treated: true }];
  const plan = {
    day: '2026-01-06',
    source: 'default',
    targeting: 'risk',
    budget: 100,
    chosen,
    destinations: ['webhook-coupons'],
  };
  await extendLedger(store, async (earlier) => (earlier.length === 0 ? (plan as never) : undefined));
  await send('redemptions', [{ coupon_id: 'coupon:2026-01-06:secret-shop', amount: 12 }]);
  const alert = {
    id: 'fall:secret-shop:1',
    kind: 'churn',
    time: at(1),
    source: 'default',
    message: 'secret',
    ...named,
  };
  await raiseAlerts(context, [alert as never]);
  await store.insert('handlings', [{ alert_id: alert.id, state: 'handled', note: 'a secret note' }]);
  await store.insert(
    'outbox_attempts',
    [alert.id, 'coupon:2026-01-06:secret-shop'].map((id) => ({ id, destination: 'd' })),
  );
  await store.insert('decisions', [{ key: `slack/2026-01-06/${alert.id}`, value: '"sent"' }]);
  await store.insert('contacts', [{ ...contactOn(1), advertiser_id: 'secret-shop', losses: { 'secret-shop': 5 } }]);
  await saveCard('model', 1, {
    ids: ['unit\tdefault\tsecret-unit', 'advertiser\tsecond\tsecret-shop', 'unit\tdefault\tu1'],
  });
}

async function listTablesWithSecrets() {
  const tables = await context.store.query<{ name: string }>(
    "SELECT name FROM system.tables WHERE database = currentDatabase() AND engine NOT LIKE '%View' ORDER BY name",
  );
  const found: string[] = [];
  for (const { name } of tables) {
    if (JSON.stringify(await context.store.query(`SELECT * FROM ${name}`)).includes('secret')) found.push(name);
  }
  return found;
}

test('an erased advertiser is in no table, comes back by no route, and leaves budgets and replays whole', async () => {
  const { store } = context;
  await storeSecretShop();
  expect((await listTablesWithSecrets()).length).toBeGreaterThanOrEqual(12);

  const erasure = await eraseAdvertiser(context, 'secret-shop');
  expect(erasure).toMatchObject({
    units: 3,
    removed: { reports: 3, actions: 1, alerts: 1 },
    anonymized: { coupons: 1, auctions: 1 },
  });
  expect(await listTablesWithSecrets()).toEqual([]);
  expect((await loadStoreStatus(store)).reports).toMatchObject({ cost: 3 * 2 + 4, units: 4 });
  expect(await loadCouponTotals(store)).toMatchObject({ given: 30, redeemed: 12, unknown_redemptions: 0 });
  const [log] = await store.query('SELECT candidates, shown FROM auction_outcomes');
  expect(log).toMatchObject({ candidates: [{ bid: 2 }, { unit_id: 'u1' }], shown: [{ cpc: 1, clicked: true }] });
  expect(await store.query('SELECT model FROM models')).toEqual([
    { model: JSON.stringify({ ids: ['erased', 'erased', 'unit\tdefault\tu1'] }) },
  ]);

  const again = [
    report(2, 'secret-new', 1, { advertiser_id: 'secret-shop' }),
    report(2, 'secret-unit', 1),
    report(2, 'u1', 1),
  ];
  const refusal = 'its advertiser has been erased';
  expect(await send('reports', again.slice(0, 2))).toEqual([refusal, refusal]);
  expect(await send('actions', [action(at(2), 'secret-unit')])).toEqual([refusal]);
  expect(await importReports(context, again)).toMatchObject({ stored: 1 });
  await send('auctions', [auctionLog('two')]);
  await send('feedback', [{ auction_id: 'two', unit_id: 'secret-ad', clicked: true, time: at(1) }]);
  await send('redemptions', [{ coupon_id: 'coupon:2026-01-06:secret-shop', amount: 20 }]);
  expect(await listTablesWithSecrets()).toEqual([]);
  expect(await loadCouponTotals(store)).toMatchObject({ redeemed: 20 });
  await expect(eraseAdvertiser(context, 'secret-shop')).rejects.toThrow('No advertiser has the id');
});

const UNSENT_SQL = `SELECT id FROM (SELECT id FROM alerts WHERE notify UNION ALL SELECT id FROM coupons WHERE notEmpty(destinations))
  WHERE id NOT IN (SELECT id FROM outbox_attempts)`;

test('a killed erasure is finished when the store opens, sends nothing again, and reaches a late auction log', async () => {
  await storeSecretShop();
  const { store } = context;
  const sink = await createStoreSink(store);
  await addErasedIds(store, (await previewErasure(context, 'secret-shop')).identities);
  const unsent = [];
  async function execute(...statement) {
    await store.execute(...statement);
    unsent.push(...(await store.query(UNSENT_SQL)));
  }
  await forgetWhatIsDue({ ...context, store: { ...store, execute } });
  expect(await listTablesWithSecrets()).toEqual([]);
  expect(unsent).toEqual([]);

  // A server that has logged no auction since the erasure does not yet know of it.
  const batch = sink();
  batch.add(auctionLog('live'));
  await batch.send();
  await forgetWhatIsDue(context);
  expect(await listTablesWithSecrets()).toEqual([]);
});

test('retention keeps the store flat over a year, with standing bids and champions; without it nothing is deleted', async () => {
  const { store } = context;
  const retaining = { ...context, settings: { ...context.settings, retentionDays: 120 } };
  const countRows = async (table: string) =>
    (await store.query<{ rows: number }>(`SELECT count() AS rows FROM ${table} FINAL`))[0].rows;
  const bid = (day: number, value: number, target_id = 'daily') =>
    action(at(day), 'u1', { target_id, new_value: value });
  await importActions(context, [bid(0, 1, 'standing'), bid(1, 2, 'standing')]);
  await saveCard('champion', 0);
  await setChampion(store, { level: 'unit', task: 'churn' }, [], {
    model: 'champion',
    pinned: false,
    by: 'gate',
  } as never);

  const sizes = [];
  for (const first of [0, 120, 240]) {
    const days = span(first, first + 119);
    await importReports(context, [...marketOn(days, 2), report(first, `brief${first}`, 1)]);
    await importActions(
      context,
      days.map((day) => bid(day, day)),
    );
    await send(
      'auctions',
      days.map((day) => auctionLog(`log${day}`, day)),
    );
    await raiseAlerts(context, [
      { id: `feed:${first}`, kind: 'feed', time: at(first), source: 'default', message: '' },
    ]);
    await store.insert('contacts', [contactOn(first)]);
    await saveCard(`model${first}`, first + 119);
    const before = await countRows('reports');
    await forgetWhatIsDue(context);
    expect(await countRows('reports')).toBe(before);
    await forgetWhatIsDue(retaining);
    sizes.push(
      await Promise.all(
        ['reports', 'actions', 'auctions', 'alerts', 'models', 'unit_facts', 'contacts'].map(countRows),
      ),
    );
  }
  expect(sizes[1]).toEqual([2 * 120 + 1, 120 + 2, 120, 1, 2, 4, 1]);
  expect(sizes[2]).toEqual(sizes[1]);
  expect((await listCards(store)).map(({ id }) => id)).toEqual(['model240', 'champion']);
  expect(await listOutages(store)).toEqual([]);
  expect((await loadStoreStatus(store)).reports).toMatchObject({ first_day: formatDay(START + 240), cost: 241 });
  const units = (await marketsThrough(context, 359, undefined, 260))[0].advertisers.flatMap(({ units }) => units);
  const standing = units.find(({ id }) => id === 'u1')?.actions.filter(({ targetId }) => targetId === 'standing');
  expect(standing).toMatchObject([{ newValue: 2 }]);
});
