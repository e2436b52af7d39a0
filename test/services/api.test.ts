import { once } from 'node:events';
import { readFileSync, statSync, writeFileSync } from 'node:fs';
import { type IncomingMessage, request } from 'node:http';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { beforeAll, expect, test, vi } from 'vitest';
import { readSettings } from '../../lib/platform/process/settings.ts';
import { commandLine, temporaryFolder } from '../support/adkeep.ts';
import { eventually, startServer, TOKEN } from '../support/server.ts';

let server: Awaited<ReturnType<typeof startServer>>;
beforeAll(async () => {
  // The small heap makes the server die if a body is parsed that should have been refused.
  server = await startServer(undefined, {
    NODE_OPTIONS: '--max-old-space-size=200',
    ADKEEP_READ_TOKEN: 'a-token-that-only-reads',
    ADKEEP_SEND_TOKEN: 'a-token-that-only-sends',
  });
});

test.each([
  ['GET', '/healthz', [200, 200, 200]],
  ['GET', '/readyz', [200, 200, 200]],
  ['GET', '/openapi.json', [200, 200, 200]],
  ['GET', '/metrics', [401, 200, 403]],
  ['GET', '/v1/status', [401, 200, 403]],
  ['GET', '/%761/status', [401, 200, 403]],
  ['POST', '/v1/reports', [401, 403, 200]],
  ['POST', '/v1/actions', [401, 403, 200]],
  ['POST', '/v1/models/any/promote', [401, 403, 403]],
])('%s %s answers a wrong, a reading and a sending token with %j', async (method, path, statuses) => {
  const body = method === 'POST' ? [] : undefined;
  const answers = ['wrong', 'a-token-that-only-reads', 'a-token-that-only-sends'].map((token) =>
    server.call(method, path, body, token),
  );
  expect((await Promise.all(answers)).map(({ status }) => status)).toEqual(statuses);
});

test('a batch keeps its good records, gives a reason for each bad one, and changes nothing when sent again', async () => {
  const batch = `[
    {"date": "2025-03-01", "unit_id": 120210000000000001, "cost": 33.3},
    {"date": "2025-02-31", "unit_id": "b", "cost": 1},
    {"date": "2025-03-01", "unit_id": "a/b é", "cost": "20"},
    {"date": "2025-03-01", "cost": 1}]`;
  const errors = [
    { index: 1, reason: expect.stringContaining('"2025-02-31" is not a date') },
    { index: 3, reason: 'unit_id is missing' },
  ];
  expect(await server.post('/v1/reports', batch)).toEqual({ read: 4, stored: 2, duplicate: 0, rejected: 2, errors });
  expect(await server.post('/v1/reports', batch)).toEqual({ read: 4, stored: 0, duplicate: 2, rejected: 2, errors });
  expect(await server.get('/metrics')).toContain('adkeep_records_total{kind="reports",outcome="rejected"} 4');
  expect(await server.get('/v1/status')).toMatchObject({ reports: { rows: 2, cost: 53.3 }, closed_through: null });
});

test("the sender's word closes a day, and with no model the rule scores it", async () => {
  await server.post('/v1/days/2025-03-01/close');
  expect((await server.get('/v1/status')).closed_through).toBe('2025-03-01');
  for (const id of ['120210000000000001', 'a/b é']) {
    const score = await server.get(`/v1/scores/${encodeURIComponent(id)}`);
    expect(score).toMatchObject({ unit_id: id, as_of: '2025-03-01', model: 'rule', churn_risk: null });
  }
});

test.each([
  ['POST', '/v1/reports', '[{', 400, 'not JSON'],
  ['POST', '/v1/reports', '{}', 400, 'must be a JSON array'],
  ['POST', '/v1/actions', `[${'0,'.repeat(100_000)}0]`, 413, 'at most 100000 records'],
  ['POST', '/v1/days/2025-02-31/close', undefined, 400, 'YYYY-MM-DD'],
  ['POST', '/v1/days/2999-01-01/close', undefined, 400, 'not over yet'],
  ['POST', '/v1/days/2025-03-01/close?source=defualt', undefined, 404, 'one of: default'],
  ['POST', '/v1/models/nothing/pin', undefined, 404, 'no model "nothing"'],
  ['GET', '/v1/scores/nobody', undefined, 404, '"nobody"'],
  ['GET', '/v1/alerts?cursor=abc', undefined, 400, 'cursor'],
  ['GET', '/v1/alerts?limit=0', undefined, 400, 'limit'],
  ['GET', '/v1/nothing', undefined, 404, 'openapi.json'],
])('%s %s says what is wrong (%#)', async (method, path, body, status, message) => {
  expect(await server.call(method, path, body)).toMatchObject({
    status,
    body: { message: expect.stringContaining(message) },
  });
});

test.each(
  [
    ['/v1/reports', `[${'{},'.repeat(1e7)}{}]`],
    ['/v1/reports', `[{"unit_id": [${'{},'.repeat(1e7)}{}]}]`],
    ['/v1/reports', `[[${'0.5,'.repeat(7e6)}0]]`],
    ['/v1/reports', '['.repeat(1e7) + ']'.repeat(1e7)],
  ].map(([path, body]) => ({ path, body })),
)('JSON with millions of parts is refused unparsed (%#)', async ({ path, body }) => {
  expect(await server.call('POST', path, body)).toMatchObject({ status: 413, body: { code: 'too-large' } });
});

test('commas and brackets inside text do not count as parts', async () => {
  const note = `\\"${'[{,'.repeat(1e6)}`;
  expect(await server.post('/v1/reports', [note, note])).toMatchObject({ read: 2 });
});

test('a deeply nested field is rejected, and the record beside it is read', async () => {
  const nested = '['.repeat(10_000) + ']'.repeat(10_000);
  const good = '"date": "2025-03-01", "unit_id": "a/b é", "cost": 20';
  const bad = ['date', 'unit_id', 'cost', 'signals'].map((field) => `{${good}, "${field}": ${nested}}`);
  const receipt = await server.post('/v1/reports', `[${bad}, {${good}}]`);
  expect(receipt).toMatchObject({ read: 5, rejected: 4, duplicate: 1 });
  expect(receipt.errors[1].reason).toMatch(/^unit_id: \[{60}… is not text/);
});

/** A batch whose body is announced, and never comes. */
function announce(bytes: number) {
  const headers = { authorization: `Bearer ${TOKEN}`, 'content-length': bytes };
  const upload = request(`${server.url}/v1/reports`, { method: 'POST', headers, agent: false }).on('error', () => {});
  upload.flushHeaders();
  return upload;
}

test('a body past the limit is refused before it is read', async () => {
  const upload = announce(33 * 2 ** 20);
  expect((await once(upload, 'response'))[0].statusCode).toBe(413);
  upload.destroy();
});

test('senders that stall before their body hold up nobody', async () => {
  const uploads = [1, 2, 3, 4, 5].map(() => announce(32 * 2 ** 20));
  await Promise.all(uploads.map(async (upload) => once((await once(upload, 'socket'))[0], 'connect')));
  await server.get('/healthz');
  expect((await server.call('POST', '/v1/actions', [])).status).toBe(200);
  for (const upload of uploads) upload.destroy();
});

test('a sender is told to wait while too much is in hand, until one that has stalled gives way', async () => {
  let uploads = [];
  let firstAnswer: Promise<IncomingMessage>;
  const trickle = setInterval(() => uploads.map((upload) => upload.write(' ')), 20);
  // A request that comes while the uploads are still arriving may displace one of them, so each attempt starts afresh.
  await eventually(async () => {
    for (const upload of uploads) upload.destroy();
    uploads = [1, 2, 3, 4].map(() => announce(32 * 2 ** 20));
    firstAnswer = new Promise((resolve) => uploads.map((upload) => upload.on('response', resolve)));
    for (const upload of uploads) upload.write(Buffer.alloc(32 * 2 ** 20 - 10_000));
    await vi.waitFor(() => expect(uploads.filter((upload) => upload.writableLength > 1000)).toEqual([]), 10_000);
    await sleep(300);
    expect((await server.call('POST', '/v1/actions', [])).status).toBe(429);
  });
  clearInterval(trickle);
  await eventually(() => server.post('/v1/actions', []));
  expect((await firstAnswer).statusCode).toBe(408);
  for (const upload of uploads) upload.destroy();
});

test("the description has the schemas' fields and the lists' parameters", async () => {
  const { paths } = await server.get('/openapi.json');
  const report = paths['/v1/reports'].post.requestBody.content['application/json'].schema.items;
  expect(report.required).toEqual(['date', 'unit_id', 'cost']);
  expect(paths['/v1/alerts'].get.parameters.map(({ name }) => name)).toContain('cursor');
  expect(Object.keys(paths)).toEqual(expect.arrayContaining(['/v1/scores/{id}', '/v1/days/{day}/close', '/healthz']));
});

test('commands work on the same data while it serves', async () => {
  const file = join(temporaryFolder(), 'reports.csv');
  writeFileSync(file, 'date,unit_id,cost\n2025-03-02,c,5\n2025-03-02,a/b é,5\n');
  await server.adkeep.json('import', file);
  const status = await server.get('/v1/status');
  expect(status.reports).toMatchObject({ rows: 4, cost: 63.3 });
  expect(await server.adkeep.json('status')).toEqual(status);
});

test('it stops cleanly on SIGTERM, and has logged only JSON, without a token', async () => {
  const { status, logs } = await server.stop();
  expect(status).toBe(0);
  const lines = logs
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(lines.filter(({ level }) => level !== 'info')).toEqual([]);
  expect(logs + server.link).not.toContain(TOKEN);
});

test('with no token set, one is made, kept privately and never printed', async () => {
  const own = await startServer(server.adkeep.data, { ADKEEP_TOKEN: '' });
  const file = join(own.adkeep.data, 'token');
  const token = readFileSync(file, 'utf8').trim();
  expect(statSync(file).mode & 0o077).toBe(0);
  expect(own.link).not.toContain(token);
  const session = (await own.call('POST', '/v1/sessions', undefined, own.link.split('/#token=')[1])).body.token;
  expect((await own.call('GET', '/v1/status', undefined, session)).status).toBe(200);
  expect((await own.call('POST', '/v1/sessions', undefined, session)).status).toBe(409);
  expect((await own.call('GET', '/v1/status', undefined, token)).status).toBe(200);
  expect((await own.call('GET', '/v1/status', undefined, '')).status).toBe(401);
  await own.stop();
});

test('a webhook without a secret is refused at the start', async () => {
  const { status, stderr } = await commandLine(server.adkeep.data, { ADKEEP_WEBHOOK_URL: server.url }).run('serve');
  expect([status, stderr]).toEqual([2, expect.stringContaining('ADKEEP_WEBHOOK_SECRET')]);
});

test.each(['ADKEEP_TOKEN', 'ADKEEP_READ_TOKEN', 'ADKEEP_SEND_TOKEN'])('a short %s is refused', (name) => {
  expect(() => readSettings({ [name]: 'a' })).toThrow(`${name}: must have at least 16 characters`);
});

test.each(['SIGSEGV', 'SIGABRT'])('%s ends the server', async (signal) => {
  const crashing = await startServer(server.adkeep.data);
  expect((await crashing.stop(signal)).status).toBe(null);
});
