/** The whole API on a small store, called in-process. */
import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { addApi } from '../../lib/platform/http/api.ts';
import { issueToken } from '../../lib/platform/http/signed-tokens.ts';
import { issueLink, issueSession } from '../../lib/platform/http/tokens.ts';
import { createHttp } from '../../lib/platform/process/lifecycle.ts';
import { createLog } from '../../lib/platform/process/log.ts';
import { createMetrics } from '../../lib/platform/process/metrics.ts';
import { routes } from '../../services/routes.ts';
import { temporaryContext } from '../support/context.ts';

const MAIN = 'the-token-that-does-all';
const READ = 'a-token-that-only-reads';
const SEND = 'a-token-that-only-sends';
const context = temporaryContext({ env: { ADKEEP_TOKEN: MAIN, ADKEEP_READ_TOKEN: READ, ADKEEP_SEND_TOKEN: SEND } });

const listed = [];
let http: ReturnType<typeof createHttp>;
beforeAll(async () => {
  const metrics = createMetrics();
  http = createHttp(context.settings, metrics);
  http.addHook('onRoute', ({ method, url, config }) => {
    if (method !== 'HEAD' && url.startsWith('/v1/')) listed.push({ method, url, access: config?.access });
  });
  await addApi(http, { ...context, log: createLog('test', 'error'), metrics, wake() {} }, routes);
});
afterAll(() => http.close());

const signIn = (role: string) => issueSession(context.settings, 'person', { name: `${role}@example.com`, role });
const call = (token: string, method: string, url: string, payload?: unknown) =>
  http.inject({ method, url, payload, headers: { authorization: `Bearer ${token}` } });
const readLog = async (query = '') => (await call(MAIN, 'GET', `/v1/audit${query}`)).json();

test('every route lets in the roles and tokens that it should, and then refuses an unknown parameter', async () => {
  const callers = {
    nobody: '',
    'a sign-in under way': issueToken(MAIN, 'flow'),
    'read token': READ,
    'send token': SEND,
    'main token': MAIN,
    link: issueLink(context.settings),
    viewer: signIn('viewer'),
    manager: signIn('manager'),
    admin: signIn('admin'),
  };
  const admins = ['main token', 'link', 'admin'];
  const allowed = {
    read: [...admins, 'manager', 'viewer', 'read token'],
    manage: [...admins, 'manager'],
    send: [...admins, 'send token'],
    main: admins,
  };
  expect(listed.length).toBeGreaterThan(40);
  for (const { method, url, access = method === 'GET' ? 'read' : 'main' } of listed) {
    for (const [caller, token] of Object.entries(callers)) {
      // The unknown parameter stops a request that was let in before its handler can change anything.
      const answer = await call(token, method, `${url.replace(/:\w+/g, '1')}?ownr=x`);
      const refusal = ['nobody', 'a sign-in under way'].includes(caller) ? 401 : 403;
      const expected = allowed[access].includes(caller) ? 400 : refusal;
      expect(answer.statusCode, `${caller}: ${method} ${url}`).toBe(expected);
      if (expected === 400) expect(answer.json().message).toContain('"ownr" is not a parameter');
    }
  }
  expect((await readLog()).items).toEqual([]);
});

test('only routes about the daily work are open to managers, and only admins read about people', () => {
  const withAccess = (wanted: string) => listed.filter(({ access }) => access === wanted).map(({ url }) => url);
  for (const url of withAccess('manage')) expect(url).toMatch(/inbox|contacts|alerts/);
  expect(withAccess('main')).toEqual(expect.arrayContaining(['/v1/audit', '/v1/people']));
});

test('a session has the rights of its token, and ends on the server without ending any other', async () => {
  const start = async () => (await call(READ, 'POST', '/v1/sessions')).json().token;
  const [first, second] = [await start(), await start()];
  expect((await call(first, 'GET', '/v1/me')).json()).toEqual({ name: 'read token', role: 'viewer', owners: [] });
  await call(first, 'DELETE', '/v1/sessions/current');
  expect((await call(first, 'GET', '/v1/me')).statusCode).toBe(401);
  expect((await call(second, 'GET', '/v1/me')).statusCode).toBe(200);
  const fromOldToken = issueSession({ token: MAIN, readToken: 'an-earlier-one' }, 'session', {
    name: 'read token',
    role: 'viewer',
  });
  expect((await call(fromOldToken, 'GET', '/v1/me')).statusCode).toBe(401);
});

test('a link starts one session, even if it is used twice at once, and then opens nothing', async () => {
  const link = issueLink(context.settings);
  const answers = await Promise.all([call(link, 'POST', '/v1/sessions'), call(link, 'POST', '/v1/sessions')]);
  const sessions = answers.flatMap((answer) => answer.json().token ?? []);
  expect(sessions).toHaveLength(1);
  expect((await call(sessions[0], 'GET', '/v1/me')).json().role).toBe('admin');
  expect((await call(link, 'GET', '/v1/me')).statusCode).toBe(401);
});

test("a mapping reaches a person's open session, and is audited with who and when", async () => {
  const manager = signIn('manager');
  const before = Date.now();
  await call(signIn('admin'), 'POST', '/v1/people/Manager@Example.com/owners', {
    owners: ['North', ' North ', 'West'],
  });
  expect((await call(manager, 'GET', '/v1/me')).json().owners).toEqual(['North', 'West']);
  const [entry, ...others] = (await readLog()).items;
  expect(entry).toMatchObject({
    actor: 'admin@example.com',
    action: 'POST /v1/people/:name/owners',
    details: { name: 'Manager@Example.com' },
  });
  expect(Date.parse(entry.time)).toBeGreaterThanOrEqual(before);
  expect(others).toEqual([]);
});

test('the log has imports, but no feeds, previews or failures, and can be paged and searched', async () => {
  const file = 'day,unit_id,cost\n2026-03-01,u1,5\n';
  await call(SEND, 'POST', '/v1/reports', [{ date: '2026-03-01', unit_id: 'u0', cost: 1 }]);
  await call(MAIN, 'POST', '/v1/files?name=preview.csv&dry_run=true', file);
  await call(MAIN, 'POST', '/v1/files?name=broken.csv&progress=true', 'nothing to read');
  await call(MAIN, 'POST', '/v1/models/unknown/pin');
  await call(SEND, 'POST', '/v1/files?name=first.csv', file);
  await call(MAIN, 'POST', '/v1/files?name=second.csv&progress=true', file.replace('u1', 'u2'));
  const names = async (query = '') => (await readLog(query)).items.map(({ details }) => details.name);
  await vi.waitFor(async () => expect(await names()).toEqual(['second.csv', 'first.csv']), { timeout: 30_000 });
  expect(await names(`?cursor=${(await readLog('?limit=1')).next}`)).toEqual(['first.csv']);
  expect(await names('?search=SEND%20token')).toEqual(['first.csv']);
});

test("an erasure keeps the log's entries, and leaves none of the advertiser's ids in them", async () => {
  const report = { date: '2026-03-01', cost: 1 };
  await call(SEND, 'POST', '/v1/reports', [
    { ...report, unit_id: 'gone-unit', advertiser_id: 'gone/ltd' },
    { ...report, unit_id: 'kept-unit', advertiser_id: 'kept' },
  ]);
  await call(MAIN, 'POST', '/v1/people/a/owners', { owners: ['gone/ltd', 'churn:gone%2Fltd:1', 'gone-unit', 'kept'] });
  expect((await call(MAIN, 'DELETE', '/v1/advertisers/gone%2Fltd')).json().anonymized.audit_log).toBe(1);
  expect((await readLog()).items.map(({ details }) => details)).toEqual([
    { id: '[erased]' },
    { name: 'a', owners: ['[erased]', 'churn:[erased]:1', '[erased]', 'kept'] },
  ]);
  expect(JSON.stringify(await context.store.query('SELECT * FROM audit_log'))).not.toContain('gone');
});
