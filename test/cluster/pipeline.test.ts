/**
 * One marketplace goes to two deployments: by Kafka to a cluster, which meets a different fault each day, and by file
 * and HTTP to `serve`, which meets none. They must end with the same rows, scores and alerts. The tests run in order.
 */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Queue } from 'bullmq';
import { sumBy, zipObject } from 'es-toolkit';
import { afterAll, beforeAll, beforeEach, expect, onTestFailed, test, vi } from 'vitest';
import { startCluster } from '../../infra/servers/cluster.ts';
import { loadFeedback } from '../../lib/auction/logs/store.ts';
import { formatDay } from '../../lib/base/day.ts';
import { hasUnscoredDays } from '../../lib/churn/scoring/daily-jobs.ts';
import { listCoupons, listPlans } from '../../lib/coupons/store.ts';
import { listDays, loadLastClosedDays } from '../../lib/ingest/days/store.ts';
import { openStore } from '../../lib/platform/clickhouse/store.ts';
import { fetchLag } from '../../lib/platform/kafka/lag.ts';
import { Marketplace } from '../../lib/simulator/advertisers/marketplace.ts';
import { actionSchema, reportSchema } from '../../schemas/generated.ts';
import { commandLine, temporaryFolder } from '../support/adkeep.ts';
import { eventually, startServer, TOKEN } from '../support/server.ts';
import { foreignClient } from './python-client.ts';

vi.setConfig({ testTimeout: 400_000 });

const folder = temporaryFolder();
const market = new Marketplace({ advertisers: 70, seed: 3 });
const services = {};
let cluster: Awaited<ReturnType<typeof startCluster>>;
let python: ReturnType<typeof foreignClient>;
/** The command line, pointed at the cluster. */
let remote: ReturnType<typeof commandLine>;
/** The command line, pointed at the embedded store. */
let local: ReturnType<typeof commandLine>;
/** The embedded deployment, which `adkeep serve` runs. */
let served: Awaited<ReturnType<typeof startServer>>;

const lastDay = () => formatDay(market.day - 1);
const isFirstVersion = ({ date, reported_at }) => reported_at.startsWith(date);

async function call({ url }, path, body?) {
  const headers = { authorization: `Bearer ${TOKEN}` };
  const response = await fetch(url + path, { headers, method: body ? 'POST' : 'GET', body: JSON.stringify(body) });
  expect(response.status, path).toBe(200);
  return path === '/metrics' ? response.text() : response.json();
}

/** Leaves out drift alerts, because the trainer raises them at its own pace. */
async function fetchAlerts(api, cursor = '') {
  const { items: all, next } = await call(api, `/v1/alerts?${cursor}`);
  const items = all.filter(({ kind }) => kind !== 'drift');
  return next ? [...items, ...(await fetchAlerts(api, `cursor=${next}`))] : items;
}

/** As any producer does, it sends again until Kafka acknowledges, which may write a message twice. */
const send = (topic, records) =>
  eventually(() =>
    cluster.stream.publish(
      topic,
      records.map((one) => ({ key: one.unit_id, value: JSON.stringify(one) })),
    ),
  );

const waitUntilDrained = (topic) => eventually(async () => expect(await fetchLag(cluster.stream, topic)).toBe(0));

function importFile(records) {
  const path = join(temporaryFolder(), 'records.jsonl');
  writeFileSync(path, records.map((record) => JSON.stringify(record)).join('\n'));
  return local.json('import', path);
}

/** Waits until a deployment has closed the last day, scored it and raised its alerts. */
const waitUntilScored = (store) =>
  eventually(async () => {
    expect((await loadLastClosedDays(store)).get('default')).toBe(market.day - 1);
    expect(await hasUnscoredDays({ store })).toBe(false);
  });

const sortById = (items) => items.toSorted((a, b) => (a.id ?? a.unit_id).localeCompare(b.id ?? b.unit_id));

async function expectSameAlerts() {
  await Promise.all([waitUntilScored(cluster.store), waitUntilScored(served.store)]);
  expect(sortById(await fetchAlerts(services.api))).toEqual(sortById(await fetchAlerts(served)));
}

async function expectSameScores(...range) {
  const fetchScores = async (adkeep) => {
    const { stdout } = await adkeep.run('score', '--format', 'jsonl', ...range);
    return stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
  };
  const [ours, theirs] = await Promise.all([remote, local].map(fetchScores));
  expect(ours.length).toBeGreaterThan(70);
  expect(ours[0].churn_risk).toBeGreaterThan(0);
  expect(sortById(ours)).toEqual(sortById(theirs));
}

async function startServices(...names) {
  const started = await Promise.all(names.map((name) => cluster.start(name)));
  Object.assign(services, zipObject(names, started));
}

beforeAll(async () => {
  cluster = await startCluster(folder, {
    ADKEEP_ALERT_LEVEL: 'unit',
    ADKEEP_ALERT_MAX_AGE_DAYS: '100000',
    ADKEEP_COUPON_BUDGET: '60',
    ADKEEP_COUPON_CAP: '25',
    ADKEEP_COUPON_MAX_AGE_DAYS: '100000',
    ADKEEP_QUIET_SECONDS: '1',
    ADKEEP_TOKEN: TOKEN,
    ADKEEP_TAKEOVER_MS: '5000',
  });
  python = foreignClient(cluster);
  remote = commandLine(temporaryFolder(), cluster.env);
  local = commandLine();
  await startServices('ingest', 'scorer', 'api');
}, 600_000);

beforeEach(() =>
  onTestFailed(() => {
    for (const [name, service] of Object.entries(services)) console.log(name, service.output().slice(-1500));
  }),
);

afterAll(async () => {
  await served?.store.close();
  await cluster?.stop();
});

test("history from Python's producer is stored, and later reports close all but its last two days", async () => {
  const history = market.run(48);
  const reports = history.reports.filter(isFirstVersion);
  await python({ topic: 'adkeep.actions', produce: [{ schema: actionSchema, records: history.actions }] });
  await python({ topic: 'adkeep.reports', produce: [{ schema: reportSchema, records: reports }] });
  const closedThrough = (day) =>
    eventually(async () => expect((await call(services.api, '/v1/status')).closed_through).toBe(formatDay(day)));
  await closedThrough(market.day - 3);
  await send('closes', [{ date: formatDay(market.day - 2) }]);
  await closedThrough(market.day - 2);
  await call(services.api, `/v1/days/${lastDay()}/close`, {});

  await importFile(history.actions);
  await importFile(reports);
  const ours = await remote.json('status');
  const theirs = await local.json('status');
  expect(ours).toMatchObject({ reports: theirs.reports, actions: theirs.actions, closed_through: lastDay() });
  expect(ours.reports.rows).toBe(reports.length);
});

test('a trainer that is killed is replaced, and two trainers train the first model once', async () => {
  const doomed = await cluster.start('trainer', { ADKEEP_TAKEOVER_MS: '1000' });
  const retrain = new Queue('retrain', { connection: { url: cluster.redis.url }, prefix: 'adkeep' });
  await eventually(async () => expect(await retrain.getActiveCount()).toBe(1));
  await doomed.kill();
  await retrain.close();
  const trainers = await Promise.all([1, 2].map(() => cluster.start('trainer')));
  const logs = () => trainers.map((trainer) => trainer.output()).join('');
  await eventually(() => expect(logs()).toContain('"trained"'));
  for (const trainer of trainers) expect(await trainer.kill('SIGTERM')).toBe(0);
  expect(logs().match(/"trained"/g)).toHaveLength(1);
  const { items: models } = await call(services.api, '/v1/models');
  expect(models.filter(({ task }) => task === 'churn')).toMatchObject([{ state: 'champion' }]);
});

test('the same history gives the same scores and alerts by file and by Kafka', async () => {
  await local.json('train');
  // No trainer runs in the cluster from here on, so `serve` must keep its model too.
  served = await startServer(local.data, { ADKEEP_ALERT_LEVEL: 'unit', ADKEEP_RETRAIN: 'false' });
  served.store = await openStore({ data: local.data });
  await expectSameScores();
  await expectSameAlerts();
});

test('pausing a healthy unit raises an alert', async () => {
  const scores = await remote.json('score');
  // A unit with a planned end has no risk, and never alerts.
  const healthy = scores.filter((score) => score.still_spending && !score.at_risk && score.churn_risk > 0);
  const { unit_id, advertiser_id } = healthy.at(-1);
  const pause = { time: `${formatDay(market.day)}T00:00:01Z`, unit_id, advertiser_id, target: 'unit', action: 'pause' };
  await send('actions', [pause]);
  await call(served, '/v1/actions', [pause]);
  await eventually(async () =>
    expect(await fetchAlerts(services.api)).toContainEqual(expect.objectContaining({ unit_id, still_spending: true })),
  );
});

const restart = async (server, whileDown = () => {}) => {
  await server.kill();
  await whileDown();
  await server.start();
};

/** Each fault strikes while reports are arriving. What it returns is called once the day's close has been sent. */
const FAULTS = {
  'kill -9 of ingest': () => restart(services.ingest),
  async 'a second replica joining, and the first leaving'() {
    const first = services.ingest;
    services.ingest = await cluster.start('ingest');
    await eventually(() => call(services.ingest, '/readyz'));
    expect(await first.kill('SIGTERM')).toBe(0);
  },
  async 'one of two replicas freezing, and coming back after the close'() {
    const frozen = await cluster.start('ingest');
    await eventually(() => call(frozen, '/readyz'));
    process.kill(frozen.pid(), 'SIGSTOP');
    return async () => {
      await waitUntilDrained('closes');
      process.kill(frozen.pid(), 'SIGCONT');
      expect(await frozen.kill('SIGTERM')).toBe(0);
    };
  },
  async 'kill -9 of the API, and of two scorers in turn'() {
    const first = services.scorer;
    await startServices('scorer');
    return async () => {
      await waitUntilDrained('closes');
      await Promise.all([restart(services.scorer).then(() => first.kill()), restart(services.api)]);
    };
  },
  'a restart of Kafka': () => restart(cluster.kafka),
  async 'a restart of Redis'() {
    await cluster.redis.kill();
    return () => waitUntilDrained('closes').then(cluster.redis.start);
  },
  'a restart of the store': () =>
    restart(cluster.clickhouse.nodes.at(-1), () =>
      eventually(async () => expect((await fetch(`${services.ingest.url}/readyz`)).status).toBe(503)),
    ),
};

let loaded = 0;

/** Keeps sending reports of another source, on a day that closes nothing, until `work` is done. */
async function underLoad(work) {
  let isDone = false;
  const report = () => ({ source: 'load', date: '2026-01-01', unit_id: `load${loaded++}`, cost: 0.25 });
  const burst = () => send('reports', Array.from({ length: 200 }, report));
  await burst();
  const [result] = await Promise.all([
    work().finally(() => {
      isDone = true;
    }),
    (async () => {
      while (!isDone) await Promise.all([burst(), sleep(400)]);
    })(),
  ]);
  return result;
}

test.each(Object.keys(FAULTS))('after %s, nothing is lost or doubled and the alerts are the same', async (fault) => {
  const day = market.step();
  const reports = day.reports.filter(isFirstVersion);
  // A live score depends on which of an advertiser's actions share a batch, which differs by chance.
  const actions = [...new Map(day.actions.map((action) => [action.advertiser_id, action])).values()];
  const half = reports.length >> 1;
  const afterClose = await underLoad(async () => {
    await send('reports', reports.slice(0, half));
    const [after] = await Promise.all([FAULTS[fault](), send('actions', actions)]);
    return after;
  });
  await send('reports', reports.slice(half));
  await send('closes', [{ date: lastDay() }, { date: lastDay() }]);
  await Promise.all([afterClose?.(), call(served, '/v1/actions', actions).then(() => importFile(reports))]);
  await expectSameAlerts();
  const [ours, theirs] = await Promise.all([call(services.api, '/v1/status'), call(served, '/v1/status')]);
  expect(ours.reports.rows).toBe(theirs.reports.rows + loaded);
  expect(ours.reports.cost).toBeCloseTo(theirs.reports.cost + 0.25 * loaded, 4);
  expect(ours.actions).toEqual(theirs.actions);
  expect(await fetchLag(cluster.stream, 'dead-letters')).toBe(0);
});

test("Python's consumer reads the alerts and the daily scores", async () => {
  const sent = await cluster.store.query('SELECT id FROM alerts FINAL WHERE notify');
  expect(sent.length).toBeGreaterThan(10);
  const read = await python({ topic: 'adkeep.alerts', consume: sent.length });
  expect(read.map(({ id }) => id).sort()).toEqual(sent.map(({ id }) => id).sort());
  const { id, churn_risk, reasons } = read.find(({ kind }) => kind === 'churn');
  expect(await fetchAlerts(services.api)).toContainEqual(expect.objectContaining({ id, churn_risk, reasons }));
  expect(await python({ topic: 'adkeep.scores', consume: 1 })).toMatchObject([{ level: 'unit', task: 'churn' }]);
  await expectSameScores();
});

test('through those faults, coupons kept their budget and cooldown, and one that Python reads is redeemed', async () => {
  const { store } = cluster;
  await eventually(async () =>
    expect(await listPlans(store)).toContainEqual(expect.objectContaining({ day: lastDay() })),
  );
  const days = (await listPlans(store)).map(({ day }) => day);
  expect(new Set(days).size).toBe(days.length);
  const coupons = await listCoupons(store, {}, 1000);
  expect(new Set(coupons.map(({ advertiser_id }) => advertiser_id)).size).toBe(coupons.length);
  const cents = days.map((day) => sumBy(coupons, (one) => (one.day === day ? Math.round(100 * one.amount) : 0)));
  expect(Math.max(...cents)).toBeGreaterThan(3500);
  expect(Math.max(...cents)).toBeLessThanOrEqual(6000);

  const treated = coupons
    .filter(({ arm }) => arm === 'treated')
    .map(({ redeemed: _, advertiser_name: _name, ...coupon }) => ({ ...coupon, currency: null }));
  const triggers = await python({ topic: 'adkeep.coupons', consume: treated.length });
  for (const trigger of triggers) expect(treated).toContainEqual(trigger);
  await send('redemptions', [{ coupon_id: triggers[0].id }]);
  await eventually(async () =>
    expect(await listCoupons(store, triggers[0], 1)).toMatchObject([{ redeemed: triggers[0].amount }]),
  );
});

test('a feed that loses most advertisers for days raises one feed alert, and no churn alert for them', async () => {
  const before = new Set((await fetchAlerts(services.api)).map(({ id }) => id));
  const reports = market.run(5).reports.filter(isFirstVersion);
  await send(
    'reports',
    reports.filter(({ advertiser_id }) => advertiser_id.endsWith('7')),
  );
  const fetchNewAlerts = async () => (await fetchAlerts(services.api)).filter(({ id }) => !before.has(id));
  const lastDue = formatDay(market.day - 3);
  await eventually(async () => expect((await call(services.api, '/v1/calls')).as_of).toBe(lastDue));
  await eventually(async () => expect((await fetchNewAlerts()).filter(({ kind }) => kind === 'feed')).toHaveLength(1));
  // The days close and are scored for those who remain, while the others are held.
  const { items } = await call(services.api, '/v1/holds');
  const held = new Set(items.filter(({ last_day }) => last_day === lastDue).map(({ advertiser_id }) => advertiser_id));
  expect(held.size).toBeGreaterThan(new Set(reports.map(({ advertiser_id }) => advertiser_id)).size / 2);
  const duringOutage = (await fetchNewAlerts()).filter(({ as_of }) => as_of >= formatDay(market.day - 5));
  expect(duringOutage.filter(({ advertiser_id }) => held.has(advertiser_id))).toEqual([]);
});

test('the close command waits for a backfill that Kafka still holds', async () => {
  const date = formatDay(market.day - 5);
  await services.ingest.kill();
  await send('reports', [{ date, unit_id: 'late', cost: 1 }]);
  const lagWhenClosed = remote
    .json('close', date, '--source', 'default')
    .then(() => fetchLag(cluster.stream, 'reports'));
  await services.ingest.start();
  expect(await lagWhenClosed).toBe(0);
  expect(await listDays(cluster.store, 'default')).toContainEqual(
    expect.objectContaining({ day: market.day - 5, state: 'closed' }),
  );
});

test('reports outlast a long stop of ingest', async () => {
  const resources = [{ type: 2, name: cluster.stream.settings.topicName('reports'), configNames: ['retention.ms'] }];
  const described = await (await cluster.stream.admin()).describeConfigs({ resources });
  expect(described.resources[0].configEntries[0].configValue / 86_400_000).toBe(90);
});

test('dead letters are counted, listed, and replayed under a corrected mapping', async () => {
  const theirs = { source: 'theirs', date: '2026-01-01', unit_id: 'u1', metrics: { spend: 12.5 } };
  await send('reports', [theirs, { ...theirs, date: 'soon' }]);
  await waitUntilDrained('reports');
  expect(await call(services.api, '/metrics')).toContain('adkeep_kafka_lag{topic="dead-letters"} 2');
  const { items } = await remote.json('cluster', 'dead-letters', 'list');
  expect(items.map(({ reason }) => reason)).toEqual(['cost is missing', 'date: "soon" is not a date']);
  expect(JSON.parse(atob(items[0].value_base64))).toEqual(theirs);

  expect((await remote.run('cluster', 'dead-letters')).stdout).toMatch(/cost is missing.*2 dead letters waiting/s);

  const corrected = commandLine(temporaryFolder(), { ...cluster.env, ADKEEP_REPORTS_MAP: 'cost=metrics.spend' });
  const replay = await corrected.run('cluster', 'dead-letters', 'replay');
  expect(replay).toMatchObject({ status: 1, stdout: '1 stored, 1 rejected again.\n' });
  expect(await cluster.store.query("SELECT cost FROM reports WHERE source = 'theirs'")).toEqual([{ cost: 12.5 }]);
  expect(await remote.json('cluster', 'dead-letters', 'dismiss')).toEqual({ dismissed: 1 });
  expect(await fetchLag(cluster.stream, 'dead-letters')).toBe(0);
});

test('auctions and acknowledged feedback are stored once, through a kill -9 of both auction services', async () => {
  await startServices('auction', 'auction-log');
  const candidates = [
    { unit_id: 'u1', bid: 2, pctr: 0.1 },
    { unit_id: 'u2', bid: 1, pctr: 0.1 },
  ];
  const ids = Array.from({ length: 50 }, (_, at) => `r${at}`);
  for (const id of ids) {
    const { winners } = await call(services.auction, '/v1/auctions', { id, slots: 1, user: { age: 30 }, candidates });
    expect(winners).toMatchObject([{ unit_id: 'u1', cpc: 1 }]);
  }
  const stored = async () => (await call(services.api, '/v1/status')).auctions.rows;
  await eventually(async () => expect(await stored()).toBe(50));

  const clicks = ids.map((auction_id) => ({ auction_id, unit_id: 'u1', clicked: true }));
  await call(services.auction, '/v1/feedback', clicks);
  await Promise.all([restart(services.auction), restart(services['auction-log'])]);
  await call(services.auction, '/v1/feedback', clicks.slice(0, 10));
  await waitUntilDrained('feedback');
  expect(await loadFeedback(cluster.store, ids)).toHaveLength(50);
  expect(await stored()).toBe(50);
});

test('while Kafka and Redis are frozen, services say so in /readyz, the log and the metrics', async () => {
  const servers = [cluster.kafka, cluster.redis];
  const listFailing = async ({ url }) => (await (await fetch(`${url}/readyz`)).json()).failing;
  for (const server of servers) process.kill(server.pid(), 'SIGSTOP');
  try {
    await eventually(async () =>
      expect(await Promise.all([services.ingest, services.scorer].map(listFailing))).toEqual([
        ['kafka'],
        ['redis', 'kafka'],
      ]),
    );
    expect(services.scorer.output()).toMatch(/"check":"redis".*"not ready"/);
    expect(await call(services.ingest, '/metrics')).toContain('adkeep_ready{check="kafka"} 0');
  } finally {
    for (const server of servers) process.kill(server.pid(), 'SIGCONT');
  }
  await eventually(() => call(services.scorer, '/readyz'));
});
