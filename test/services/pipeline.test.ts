/** The embedded pipeline from end to end, through real servers that each start from a copy of one trained store. */
import { cpSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { Marketplace } from '../../lib/simulator/advertisers/marketplace.ts';
import { commandLine, temporaryFolder } from '../support/adkeep.ts';
import { eventually, startReceiver, startServer } from '../support/server.ts';

const market = new Marketplace({ advertisers: 120, seed: 5 });
const history = market.run(45);
const later = Array.from({ length: 3 }, () => market.step());
const LAST = '2026-02-14';
const NEXT = '2026-02-15';

function writeRecords(records: object[]) {
  const path = join(temporaryFolder(), 'records.jsonl');
  writeFileSync(path, records.map((record) => JSON.stringify(record)).join('\n'));
  return path;
}

const pause = (unit_id: string, day = NEXT) => ({ time: `${day}T09:30:00Z`, unit_id, target: 'unit', action: 'pause' });
const churnAlerts = (server) => server.all('/v1/alerts?kind=churn&limit=40');
const listScoredDays = async (server) =>
  (await server.get(`/v1/history/${healthy[0]}`)).risks.map(({ as_of }) => as_of);

let trained: string;
let healthy: string[];
let firstImport: Record<'scores' | 'listed' | 'sent', object[]>;

/** The first server is given a history, and must train its first model by itself. */
beforeAll(async () => {
  const receiver = await startReceiver();
  const server = await startServer(undefined, {
    ADKEEP_ALERT_LEVEL: 'unit',
    ADKEEP_WEBHOOK_URL: receiver.url,
    ADKEEP_WEBHOOK_SECRET: 'secret',
  });
  await server.adkeep.json('import', writeRecords(history.actions), writeRecords(history.reports));
  await eventually(async () => expect(await churnAlerts(server)).not.toEqual([]));
  const model = (await server.all('/v1/models')).find(({ task }) => task === 'churn');
  await server.post(`/v1/models/${model.id}/pin`);
  const { stdout } = await server.adkeep.run('score', '--format', 'jsonl');
  const scores = stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  healthy = scores
    .filter((score) => !score.at_risk && score.spend_at_risk > 0)
    .map(({ unit_id }) => unit_id)
    .reverse();
  firstImport = { scores, listed: await churnAlerts(server), sent: receiver.seen };
  await server.stop();
  trained = server.adkeep.data;
});

function copyOfTrained() {
  const folder = temporaryFolder();
  cpSync(trained, folder, { recursive: true, verbatimSymlinks: true });
  return folder;
}

async function serveCopy(data = copyOfTrained()) {
  const receiver = await startReceiver();
  const server = await startServer(data, {
    ADKEEP_ALERT_LEVEL: 'unit',
    ADKEEP_RETRAIN: 'false',
    ADKEEP_WEBHOOK_URL: receiver.url,
    ADKEEP_WEBHOOK_SECRET: 'secret',
  });
  return { ...server, sent: () => receiver.taken.map(({ body }) => body.data) };
}

test('a first import lists every unit at risk, and sends nobody anything', () => {
  const atRisk = firstImport.scores.filter((score) => score.at_risk).map(({ unit_id }) => unit_id);
  expect(firstImport.listed.map(({ unit_id }) => unit_id).sort()).toEqual(atRisk.sort());
  expect(new Set(firstImport.listed.map((alert) => alert.still_spending))).toEqual(new Set([true, false]));
  expect(firstImport.sent).toEqual([]);
});

describe('pausing a healthy unit', () => {
  let server: Awaited<ReturnType<typeof serveCopy>>;
  const listAlerts = (unit: string) => server.all(`/v1/alerts?unit_id=${unit}`);
  beforeAll(async () => {
    server = await serveCopy();
  });

  test('has raised its alert by the time that the action is acknowledged, and the webhook gets it', async () => {
    const [unit] = healthy;
    const before = await server.get(`/v1/scores/${unit}`);
    await server.post('/v1/actions', [pause(unit)]);
    const alerts = await listAlerts(unit);
    const { currency, ...score } = await server.get(`/v1/scores/${unit}`);
    expect([before.as_of, score.as_of]).toEqual([LAST, NEXT]);
    expect([before.at_risk, score.at_risk]).toEqual([false, true]);
    const id = `churn:unit:default:${unit}:${LAST}`;
    expect(alerts).toMatchObject([{ ...score, id, time: `${NEXT}T09:30:00.000Z`, still_spending: true }]);
    // Only the list has a status, because a destination is not told when an alert ends.
    const [{ status, ...alert }] = alerts;
    expect(status).toBe('active');
    await eventually(() => expect(server.sent()).toEqual([alert]));
  });

  test('raises no second alert on a replay, on another action, or when the quiet days close', async () => {
    const [unit] = healthy;
    expect(await server.post('/v1/actions', [pause(unit)])).toMatchObject({ duplicate: 1 });
    await server.post('/v1/actions', [pause(unit, '2026-02-16')]);
    await server.post(
      '/v1/reports',
      later.flatMap(({ reports }) => reports).filter(({ unit_id }) => unit_id !== unit),
    );
    await server.post('/v1/days/2026-02-16/close');
    await eventually(async () => expect((await churnAlerts(server)).map(({ as_of }) => as_of)).toContain('2026-02-16'));
    expect(await server.get(`/v1/scores/${unit}`)).toMatchObject({ at_risk: true, still_spending: false });
    expect(await listAlerts(unit)).toHaveLength(1);
    await server.stop();
  });
});

test('the same events give the same scores and alerts by file and over HTTP', async () => {
  const days = [NEXT, '2026-02-16', '2026-02-17'];
  const isDaily = ({ time }) => time.endsWith('23:59:59.999Z');
  const scored = (server, day: string) =>
    eventually(async () => expect((await churnAlerts(server)).find(isDaily).as_of).toBe(day));
  async function outcome(server) {
    await scored(server, days[2]);
    const scores = await server.adkeep.run('score', '--as-of', NEXT, '--through', days[2], '--format', 'jsonl');
    const alerts = await churnAlerts(server);
    await server.stop();
    return { alerts, scores: scores.stdout.split('\n') };
  }

  const data = copyOfTrained();
  const files = ['actions', 'reports'].map((kind) => writeRecords(later.flatMap((day) => day[kind])));
  await commandLine(data).json('import', ...files);
  const byFile = await outcome(await serveCopy(data));

  const server = await serveCopy();
  for (const [index, { actions, reports }] of later.entries()) {
    await server.post('/v1/actions', actions);
    await server.post('/v1/reports', reports);
    await server.post(`/v1/days/${days[index]}/close`);
    await scored(server, days[index]);
  }
  const overHttp = await outcome(server);

  expect(byFile.scores.length).toBeGreaterThan(500);
  expect(overHttp.scores).toEqual(byFile.scores);
  // An action that arrives before its day closes raises the episode's alert earlier, under the same id.
  const early = overHttp.alerts.filter((alert) => !isDaily(alert)).map(({ id }) => id);
  expect(overHttp.alerts.filter(isDaily)).toEqual(byFile.alerts.filter(({ id }) => !early.includes(id)));
});

test('a feed that loses most units for days raises one feed alert, and no false churn alert', async () => {
  const server = await serveCopy();
  const before = await churnAlerts(server);
  const reports = later.flatMap((day) => day.reports);
  const survivor = reports.find(({ unit_id }) => unit_id === healthy[0]).advertiser_id;
  const remnant = reports.filter(({ advertiser_id }) => advertiser_id === survivor);
  const listHeld = async () => (await server.get('/v1/holds')).items;
  const feedStatuses = async () => (await server.all('/v1/alerts?kind=feed')).map(({ status }) => status);
  await server.post('/v1/reports', remnant);
  await eventually(() => expect(server.sent()).toContainEqual(expect.objectContaining({ id: `feed:default:${NEXT}` })));

  // The outage goes on. Its days close and are scored, while the missing advertisers are held.
  for (const day of ['2026-02-16', '2026-02-17']) await server.post(`/v1/days/${day}/close`);
  await eventually(async () => expect(await listScoredDays(server)).toContain('2026-02-17'));
  expect(await listHeld()).toContainEqual(expect.objectContaining({ first_day: NEXT, last_day: '2026-02-17' }));
  // An advertiser that had really stopped before the outage is not held, and may raise its alert.
  const recent = [...history.reports, ...reports].filter(({ date }) => date >= LAST);
  const active = new Set([...recent, ...(await listHeld())].map(({ advertiser_id }) => advertiser_id));
  const ofActive = (alerts) => alerts.filter(({ advertiser_id }) => active.has(advertiser_id));
  expect(ofActive(await churnAlerts(server))).toEqual(ofActive(before));

  // A backfill of the first day moves the start of the gap, which is still the same incident.
  await server.post('/v1/reports', later[0].reports);
  await eventually(async () => expect((await listHeld()).map(({ first_day }) => first_day)).not.toContain(NEXT));
  expect(await feedStatuses()).toEqual(['active']);
  await server.post('/v1/reports', [...later[1].reports, ...later[2].reports]);
  await eventually(async () => expect(await feedStatuses()).toEqual(['resolved']));
  expect(await listHeld()).toEqual([]);
  await eventually(() => expect(ofActive(server.sent()).map(({ as_of }) => as_of)).toContain('2026-02-17'));
  await server.stop();
});

test('a hole that is backfilled after later days were scored gets its own scores', async () => {
  const server = await serveCopy();
  const after = [...later[1].reports, ...later[2].reports].filter(({ date }) => date !== NEXT);
  await server.post('/v1/reports', after);
  await server.post('/v1/days/2026-02-16/close');
  await eventually(async () => expect(await listScoredDays(server)).toEqual([LAST, '2026-02-16']));
  expect((await server.get('/v1/status')).sources).toMatchObject([{ holes: 1 }]);
  await server.post('/v1/reports', later[0].reports);
  await eventually(async () => expect(await listScoredDays(server)).toEqual([LAST, NEXT, '2026-02-16']));
  await server.stop();
});

test('after kill -9 under load no acknowledged record is lost or doubled, and no alert has a second id', async () => {
  const data = copyOfTrained();
  const first = await serveCopy(data);
  const before = await first.get('/v1/status');
  const units = healthy.slice(0, 24);
  const send = (server, unit_id: string) =>
    Promise.all([
      server.post('/v1/actions', [pause(unit_id)]),
      server.post('/v1/reports', [{ date: NEXT, unit_id, cost: 1 }]),
    ]);
  const waiting = [...units];
  const acknowledged = [];
  async function sendUntilKilled() {
    for (let unit = waiting.pop(); unit; unit = waiting.pop()) {
      await send(first, unit);
      if (acknowledged.push(unit) === 8) await first.stop('SIGKILL');
    }
  }
  await Promise.allSettled([1, 2, 3, 4].map(sendUntilKilled));
  expect(acknowledged.length).toBeLessThan(units.length);

  const second = await serveCopy(data);
  const alerted = (await churnAlerts(second)).map(({ unit_id }) => unit_id);
  expect(alerted).toEqual(expect.arrayContaining(acknowledged));
  for (const receipts of await Promise.all(acknowledged.map((unit) => send(second, unit)))) {
    expect(receipts).toMatchObject([{ duplicate: 1 }, { duplicate: 1 }]);
  }
  await Promise.all(units.map((unit) => send(second, unit)));
  const after = await second.get('/v1/status');
  expect(after.actions.rows - before.actions.rows).toBe(units.length);
  expect(after.reports.cost - before.reports.cost).toBeCloseTo(units.length, 6);

  const ids = units.map((unit) => `churn:unit:default:${unit}:${LAST}`).sort();
  const raised = (await churnAlerts(second)).filter(({ as_of }) => as_of === NEXT);
  expect(raised.map(({ id }) => id).sort()).toEqual(ids);
  const delivered = () => new Set([...first.sent(), ...second.sent()].map(({ id }) => id));
  await eventually(() => expect([...delivered()].sort()).toEqual(ids));
  await second.stop();
});

test('a running server follows a change of champion, by command and by route', async () => {
  const server = await serveCopy();
  const modelInUse = async () => (await server.get(`/v1/scores/${healthy[0]}`)).model;
  const original = await modelInUse();
  await server.adkeep.json('train', '--seed', '2');
  const models = await server.all('/v1/models?limit=1');
  const challenger = models.find(({ id, task }) => task === 'churn' && id !== original).id;
  expect(await modelInUse()).toBe(original);
  await server.adkeep.json('models', 'promote', challenger);
  expect(await modelInUse()).toBe(challenger);
  expect(await server.post(`/v1/models/${challenger}/rollback`)).toMatchObject({ id: original, state: 'champion' });
  expect(await modelInUse()).toBe(original);
  await server.stop();
});
