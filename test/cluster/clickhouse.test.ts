/** One marketplace goes to one ClickHouse node and to three shards, which must agree. The tests run in order. */
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { afterAll, beforeAll, expect, onTestFailed, onTestFinished, test, vi } from 'vitest';
import { type ClickHouse, createDatabase, runAsAdmin, startClickHouse } from '../../infra/servers/clickhouse.ts';
import { formatDay } from '../../lib/base/day.ts';
import { checkServers } from '../../lib/platform/clickhouse/check.ts';
import { decideOnce } from '../../lib/platform/clickhouse/decisions.ts';
import { openStore } from '../../lib/platform/clickhouse/store.ts';
import { readSettings } from '../../lib/platform/process/settings.ts';
import { Marketplace } from '../../lib/simulator/advertisers/marketplace.ts';
import { commandLine, temporaryFolder } from '../support/adkeep.ts';
import { eventually, startServer } from '../support/server.ts';

vi.setConfig({ testTimeout: 600_000 });

const SETTINGS = {
  ADKEEP_ALERT_LEVEL: 'unit',
  ADKEEP_COUPON_BUDGET: '60',
  ADKEEP_COUPON_CAP: '25',
  ADKEEP_COUPON_MAX_AGE_DAYS: '100000',
  ADKEEP_RETRAIN: 'false',
};

const market = new Marketplace({ advertisers: 70, seed: 3 });
let clickhouse: ClickHouse;
/** The deployment on one node, and the one on three shards. */
let servers: Awaited<ReturnType<typeof startServer>>[];

/** Each node also serves on its own, in a database that is not sharded. */
const oneNode = (index: number) => ({ ...clickhouse, ports: [clickhouse.ports[index]] });
const isFirstVersion = ({ date, reported_at }) => reported_at.startsWith(date);
const check = (env) => checkServers(readSettings(env));

function createProbes(node, database: string, settings = '') {
  const definition = '(id String, number UInt32, day Date) ENGINE = MergeTree ORDER BY id';
  runAsAdmin(node, `CREATE TABLE IF NOT EXISTS ${database}.probes ${definition} ${settings}`);
}

function writeRecords(records) {
  const path = join(temporaryFolder(), 'records.jsonl');
  writeFileSync(path, records.map((record) => JSON.stringify(record)).join('\n'));
  return path;
}

/** Returns a list that both deployments have come to agree on. */
const waitForSameItems = (path: string, minimum: number) =>
  eventually(async () => {
    const lists = await Promise.all(servers.map((server) => server.all(path)));
    const [single, sharded] = lists.map((items) => items.toSorted((a, b) => a.id.localeCompare(b.id)));
    expect(single.length).toBeGreaterThan(minimum);
    expect(sharded).toEqual(single);
    return single;
  });

async function expectSameResults() {
  const day = formatDay(market.day - 1);
  for (const server of servers) {
    await eventually(async () => expect((await server.get('/v1/calls')).as_of).toBe(day));
    await eventually(async () => expect((await server.get('/v1/at-risk')).scored[0].as_of).toBe(day));
  }
  await waitForSameItems('/v1/coupons?limit=500', 0);
  await waitForSameItems('/v1/alerts?limit=500', 3);
  const [single, sharded] = await Promise.all(servers.map(({ adkeep }) => adkeep.json('score')));
  expect(single.filter(({ churn_risk }) => churn_risk > 0).length).toBeGreaterThan(50);
  expect(sharded).toEqual(single);
}

beforeAll(async () => {
  clickhouse = await startClickHouse(temporaryFolder(), 3);
}, 600_000);

afterAll(() => clickhouse?.kill());

test('three shards pass the check, and are refused when they are named wrongly', async () => {
  const env = createDatabase(clickhouse);
  const { stdout } = await commandLine(undefined, env).run('cluster', 'check');
  expect(stdout).toContain('(3 shards) passed every check');

  const [second, third] = env.ADKEEP_CLICKHOUSE_SHARDS.split(',');
  await expect(check({ ...env, ADKEEP_CLICKHOUSE_SHARDS: second })).rejects.toThrow('it is shard 1 of 3');
  await expect(check({ ...env, ADKEEP_CLICKHOUSE_SHARDS: `${third},${third}` })).rejects.toThrow('it is shard 3 of 3');
  await expect(check(createDatabase(oneNode(0)))).rejects.toThrow('its tables are sharded');
});

test('the check refuses a load balancer over unrelated nodes, before it makes any of our tables', async () => {
  const nodes = [oneNode(0), oneNode(1)];
  const [env] = nodes.map((node) => createDatabase(node, 'adkeep_balanced'));
  let connections = 0;
  const balancer = createServer((client) => {
    const node = connect(clickhouse.ports[connections++ % nodes.length], '127.0.0.1');
    pipeline(client, node, client, () => {});
  });
  await once(balancer.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void balancer.close());
  const url = Object.assign(new URL(env.ADKEEP_CLICKHOUSE_URL), { port: balancer.address().port });

  const checkBalancer = () => check({ ADKEEP_CLICKHOUSE_URL: url.href });
  await expect(checkBalancer()).rejects.toThrow('may be a load balancer');
  // Once both nodes have the table, only the missing rows give them away.
  for (const node of nodes) createProbes(node, 'adkeep_balanced');
  await expect(checkBalancer()).rejects.toThrow('may be a load balancer');
  const tables = nodes.flatMap((node) => runAsAdmin(node, 'SHOW TABLES FROM adkeep_balanced'));
  expect(tables).toEqual(['probes\n', 'probes\n']);
});

test('the check names a missing grant, and notices deduplication', async () => {
  const reader = createDatabase(oneNode(0), 'adkeep_read', 'reader');
  await expect(check(reader)).rejects.toThrow(/GRANT INSERT, .*CHECK ON adkeep_read\.\* TO reader/);

  const env = createDatabase(oneNode(0), 'adkeep_deduplicating');
  createProbes(oneNode(0), 'adkeep_deduplicating', 'SETTINGS non_replicated_deduplication_window = 100');
  await expect(check(env)).rejects.toThrow('An insert was dropped');
});

test('scores, alerts and coupons on three shards equal those on one node', async () => {
  const { reports, actions } = market.run(45);
  const files = [writeRecords(actions), writeRecords(reports.filter(isFirstVersion))];
  servers = await Promise.all(
    [createDatabase(oneNode(1), 'adkeep_single'), createDatabase(clickhouse)].map(async (env) => {
      // Each store would otherwise draw a holdout of its own.
      const store = await openStore(readSettings(env));
      await decideOnce(store, 'coupon-salt', 'the same in both').finally(store.close);
      const adkeep = commandLine(undefined, env);
      await adkeep.json('import', ...files);
      await adkeep.json('train');
      return startServer(undefined, { ...env, ...SETTINGS });
    }),
  );
  await expectSameResults();
  for (const table of ['reports', 'actions', 'scores']) {
    const counts = runAsAdmin(clickhouse, `SELECT count() FROM adkeep.${table}_local`).map(Number);
    expect(Math.min(...counts)).toBeGreaterThan(Math.max(...counts) / 2);
  }
});

test('while a shard is dead, reads and writes fail and no alert is raised, and afterwards nothing is missing', async () => {
  const [, sharded] = servers;
  onTestFailed(async () =>
    console.log(
      (await sharded.stop()).logs.slice(-3000),
      clickhouse.nodes.map((node) => node.output()),
    ),
  );
  const reports = market.step().reports.filter(isFirstVersion);
  const alerts = await sharded.all('/v1/alerts?limit=500');
  const close = `/v1/days/${formatDay(market.day - 1)}/close`;
  for (const server of servers) await server.post('/v1/reports', reports.slice(40));

  await clickhouse.nodes[2].kill();
  expect((await sharded.call('POST', '/v1/reports', reports.slice(0, 40))).status).toBeGreaterThanOrEqual(500);
  expect((await sharded.call('GET', '/v1/at-risk')).status).toBeGreaterThanOrEqual(500);
  expect(await sharded.adkeep.run('score')).toMatchObject({ status: 1, stdout: '' });

  // Alerts are listed with their advertisers' owners, which are on every shard, so they can be read only afterwards.
  await clickhouse.nodes[2].start();
  expect(await eventually(() => sharded.all('/v1/alerts?limit=500'))).toEqual(alerts);
  for (const server of servers) {
    // As any sender does, it sends again until it is acknowledged.
    await eventually(() => server.post('/v1/reports', reports.slice(0, 40)));
    await eventually(() => server.post(close, {}));
  }
  await expectSameResults();
});
