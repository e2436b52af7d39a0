/** The scenarios inside a simulated market, through the real command and server: calls, alerts and coupons. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { beforeAll, expect, test } from 'vitest';
import { Marketplace } from '../../lib/simulator/advertisers/marketplace.ts';
import { commandLine, temporaryFolder } from '../support/adkeep.ts';
import { eventually, startReceiver, startServer } from '../support/server.ts';
import { DAYS, dayAgo, HEALTHY, HEALTHY_IDS, LAST_DAY, TROUBLED, TROUBLED_IDS, unitReports } from './scenarios.ts';

const LIVE_DAYS = 5;
const simulated = new Marketplace({ advertisers: 120, seed: 5, start: LAST_DAY + 1 - DAYS }).run(DAYS).reports;
const reports = [
  ...simulated.filter(({ date, reported_at }) => reported_at.startsWith(date)),
  ...HEALTHY,
  ...TROUBLED,
  ...unitReports('pauser', 'pauser-1', () => 1000),
];
const ours = (items) =>
  [...new Set(items.map((item) => item.advertiser_id))]
    .filter((id) => [...HEALTHY_IDS, ...TROUBLED_IDS].includes(id))
    .sort();

const adkeep = commandLine();
let server: Awaited<ReturnType<typeof startServer>>;
let receiver: Awaited<ReturnType<typeof startReceiver>>;

async function sendDay(date: string, rows = reports.filter((report) => report.date === date)) {
  await server.post('/v1/reports', rows);
  await server.post(`/v1/days/${date}/close`);
}

beforeAll(async () => {
  const path = join(temporaryFolder(), 'reports.jsonl');
  const history = reports.filter(({ date }) => date <= dayAgo(LIVE_DAYS));
  writeFileSync(path, history.map((row) => JSON.stringify(row)).join('\n'));
  await adkeep.json('run', path);
  receiver = await startReceiver();
  server = await startServer(adkeep.data, {
    ADKEEP_RETRAIN: 'false',
    ADKEEP_QUIET_SECONDS: '0',
    ADKEEP_COUPON_BUDGET: '100000',
    ADKEEP_COUPON_MAX_AGE_DAYS: '100000',
    ADKEEP_WEBHOOK_URL: receiver.url,
    ADKEEP_WEBHOOK_SECRET: 'secret',
  });
  await eventually(async () => expect((await server.get('/v1/coupons/report')).plans).toHaveLength(1));
  for (let ago = LIVE_DAYS - 1; ago >= 0; ago--) await sendDay(dayAgo(ago));
  await eventually(async () => expect((await server.get('/v1/coupons/report')).plans[0].day).toBe(dayAgo(0)));
}, 600_000);

test('exactly those in trouble are on the list, each with a reason, and the command agrees', async () => {
  const list = await server.get('/v1/calls');
  expect(list).toMatchObject({ as_of: dayAgo(0), sources: [{ method: 'model', level: 'advertiser', horizon: 28 }] });
  expect(ours(list.items)).toEqual(TROUBLED_IDS);
  expect(list.items.filter(({ reasons }) => reasons.length === 0)).toEqual([]);
  expect((await adkeep.json('calls')).items).toEqual(list.items);

  const everyone = await server.all('/v1/calls?all=true&limit=50');
  expect(everyone.filter(({ worth_call }) => worth_call)).toEqual(list.items);
  expect(ours(everyone)).toEqual([...HEALTHY_IDS, ...TROUBLED_IDS].sort());
  const rows = parse(await server.get('/v1/calls.csv?owner=ana'), { columns: true, bom: true });
  expect(rows.map((row) => row.advertiser_id).sort()).toEqual(TROUBLED_IDS);
});

test('they alone get an alert, once, and no healthy one gets a coupon', async () => {
  await eventually(async () => expect(ours(await server.all('/v1/alerts'))).toEqual(TROUBLED_IDS));
  expect(await server.all('/v1/alerts?advertiser_id=dark')).toMatchObject([
    { kind: 'churn', level: 'advertiser', advertiser_name: 'The dark shop', owner: 'Ana', status: 'active' },
  ]);
  const chosen = ours(await server.all('/v1/coupons'));
  expect(chosen).toContain('bleeding');
  expect(chosen.filter((id) => HEALTHY_IDS.includes(id))).toEqual([]);
});

test('a pause has alerted by the time it is acknowledged, and the alert resolves when spend is back', async () => {
  const pause = (unit_id: string) => ({ time: `${dayAgo(-1)}T09:00:00Z`, unit_id, target: 'unit', action: 'pause' });
  const twin = { ...pause('twin-third'), advertiser_id: 'twin', action: 'add' };
  await server.post('/v1/actions', [pause('pauser-1'), twin, pause('twin-new')]);
  const alertsOf = (id: string) => server.all(`/v1/inbox?advertiser_id=${id}`);
  const [alert] = await alertsOf('pauser');
  expect(alert).toMatchObject({ as_of: dayAgo(-1), state: 'open', message: expect.stringContaining('been paused') });
  expect(await alertsOf('twin')).toEqual([]);
  await eventually(() => expect(receiver.taken.map(({ body }) => body.data.id)).toContain(alert.id));

  await server.post('/v1/actions', [{ ...pause('pauser-1'), time: `${dayAgo(-1)}T18:00:00Z`, action: 'resume' }]);
  const lastRows = reports.filter(({ date }) => date === dayAgo(0));
  for (const date of [dayAgo(-1), dayAgo(-2)]) {
    await sendDay(
      date,
      lastRows.map((row) => ({ ...row, date, reported_at: null })),
    );
  }
  await eventually(async () => expect(await alertsOf('pauser')).toMatchObject([{ state: 'resolved' }]));
  expect(await alertsOf('dark')).toMatchObject([{ state: 'open' }]);
});
