/** An account manager's work, through the routes of one small server. */
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import Fastify from 'fastify';
import { validatorCompiler } from 'fastify-type-provider-zod';
import { SMTPServer } from 'smtp-server';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { raiseAlerts } from '../../lib/alerts/jobs.ts';
import { alertRoutes } from '../../lib/alerts/routes.ts';
import { isDigestDue } from '../../lib/calls/digest/digest.ts';
import { sendDigests } from '../../lib/calls/digest/jobs.ts';
import { computeSpendLevels } from '../../lib/calls/history/trend.ts';
import { describeCallEffect, measureCallEffect } from '../../lib/calls/holdout/effect.ts';
import { callRoutes } from '../../lib/calls/routes.ts';
import { mapOwners } from '../../lib/people/store.ts';
import { temporaryContext } from '../support/context.ts';
import { importMarch } from './march.ts';

const context = temporaryContext({ keep: true });
const api = Fastify().setValidatorCompiler(validatorCompiler).decorateRequest('actor');

async function call(url: string, body?: object) {
  const response = await api.inject({ method: body ? 'POST' : 'GET', url: `/v1/${url}`, body });
  if (response.statusCode !== 200) throw new Error(response.json().message);
  return response.json();
}
const listIds = async (query = '') => (await call(`calls?${query}`)).items.map(({ advertiser_id }) => advertiser_id);

beforeAll(async () => {
  await importMarch(context);
  api.addHook('onRequest', async (request) => {
    request.actor = { name: 'ana@example.com' };
  });
  await api.register(callRoutes, { context }).register(alertRoutes, { context });
});

test('the digest goes out once, to each mapped person and to each owner that is an address', async () => {
  const mails = [];
  const server = new SMTPServer({
    disabledCommands: ['AUTH', 'STARTTLS'],
    disableReverseLookup: true,
    onRcptTo: ({ address }, _session, done) => done(address.startsWith('absent') ? new Error('No such user') : null),
    async onData(stream, { envelope }, done) {
      mails.push([envelope.rcptTo[0].address, (await text(stream)).replaceAll('=\r\n', '')]);
      done();
    },
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => server.close());
  const smtpUrl = `smtp://127.0.0.1:${server.server.address().port}`;
  const settings = { ...context.settings, smtpUrl, digestFrom: 'adkeep@example.com', publicUrl: 'https://example.com' };
  for (const name of ['absent@example.com', 'ana@example.com']) await mapOwners(context.store, name, ['ana']);
  const sendAt = (time: string) => sendDigests({ ...context, settings }, Date.parse(`2025-03-31T${time}Z`));

  await sendAt('06:59');
  expect(mails).toEqual([]);
  await expect(sendAt('07:00')).rejects.toThrow('1 of the digests');
  await expect(sendAt('07:05')).rejects.toThrow('1 of the digests');
  const { 'ana@example.com': ana, 'ben@example.com': ben } = Object.fromEntries(mails);
  expect(mails).toHaveLength(2);
  expect(ana).toMatch(/Subject: 2 calls to make today.*1\. Shop 1: .*example.com\/#\/advertisers\/a1.*2\. Shop 3: /s);
  expect(ana).not.toContain('Shop 2');
  expect(ben).toContain('1. Shop 2: ');
});

test('a digest waits for new results, and for a new day', () => {
  const sent = { today: 10, lastClosed: 9 };
  const isDue = (today: number, lastClosed: number) => isDigestDue({ today, lastClosed }, sent);
  expect([isDue(11, 9), isDue(10, 10), isDue(11, 10)]).toEqual([false, false, true]);
});

test('a contact takes an advertiser off the list, until 14 days pass or its loss at risk doubles', async () => {
  expect(await listIds()).toEqual(['a1', 'a2', 'a3']);
  await call('contacts', { advertiser_id: 'a1', outcome: 'no-answer' });
  expect(await listIds('owner=ANA&owner=nobody')).toEqual(['a1', 'a3']);
  await call('contacts', { advertiser_id: 'a1', outcome: 'reached', note: 'Card expired' });
  expect(await call('calls')).toMatchObject({ sources: [{ worth_call: 2, contacted: 1 }], items: [{}, {}] });
  expect((await call('calls?all&id=a1')).items).toMatchObject([{ off_list: 'contacted' }]);
  expect((await call('contacts?advertiser_id=a1&since=2025-01-01')).items).toMatchObject([
    { author: 'ana@example.com', outcome: 'reached', note: 'Card expired' },
    { outcome: 'no-answer' },
  ]);
  await expect(call('contacts', { advertiser_id: 'a99', outcome: 'reached' })).rejects.toThrow('no advertiser "a99"');

  const [{ loss_at_risk }] = (await call('calls?id=a2')).items;
  async function isListedAfterContact(daysAgo: number, loss: number) {
    const time = new Date(Date.now() - daysAgo * 86_400_000).toISOString();
    const contact = { id: time, source: 'default', advertiser_id: 'a2', time, as_of: '2025-03-20' };
    await context.store.insert('contacts', [{ ...contact, losses: { a2: loss } }]);
    return (await listIds()).includes('a2');
  }
  expect(await isListedAfterContact(14.1, loss_at_risk)).toBe(true);
  expect(await isListedAfterContact(13.9, 0.51 * loss_at_risk)).toBe(false);
  expect(await isListedAfterContact(13, 0.49 * loss_at_risk)).toBe(true);
});

test('the holdout is drawn once, and stays off the list', async () => {
  await context.store.insert('decisions', [{ key: 'call-salt', value: '"salt"' }]);
  context.settings.callHoldout = 0.5;
  const arms = async () => (await call('calls?all&limit=3')).items.map(({ off_list }) => off_list === 'held-out');
  const drawn = await arms();
  expect(new Set(drawn)).toEqual(new Set([true, false]));
  context.settings.callHoldout = 0.01;
  expect(await arms()).toEqual(drawn);
  expect(await listIds()).toEqual(['a2', 'a3'].filter((_, index) => !drawn[index + 1]));
  expect(await call('calls/effect')).toMatchObject({ running: 3, spend: null });

  // Shop 1 was contacted on the 30th, after the 28 days of this trial.
  await context.store.insert('call_trials', [{ source: 'default', advertiser_id: 'a1', as_of: '2025-03-02' }]);
  expect(await call('calls/effect')).toMatchObject({ running: 3, listed: { advertisers: 1, contacted: 0 } });
});

test.each([
  [0, 'It is not yet clear'],
  [10, 'Calls save spend'],
])('calls that save %i a day are reported as "%s"', (saving, verdict) => {
  const trials = Array.from({ length: 400 }, (_, row) => {
    const held_out = row % 2 === 0;
    const costs = [null, ...Array(27).fill(50 + (row % 25) + (held_out ? 0 : saving))];
    return { held_out, holdout_share: 0.5, expected_spend: 1000, was_contacted: !held_out, costs };
  });
  const effect = measureCallEffect(trials, 'EUR');
  expect(effect.spend.value).toBeCloseTo(28 * saving);
  expect(describeCallEffect(effect)[0]).toContain(verdict);
});

test('an advertiser has all its units, the one that stopped first, and is found by name long after it left', async () => {
  const { items, next } = await call('advertisers/a1/units?limit=1');
  expect(items).toMatchObject([{ unit_id: 'stopped', recent: 0 }]);
  expect((await call(`advertisers/a1/units?cursor=${next}`)).items).toMatchObject([{ unit_id: 'u1' }]);
  expect(await listIds('all&search=departed')).toEqual([]);
  expect(await call('advertisers?search=DEPART')).toMatchObject([{ advertiser_id: 'left', owner: 'Ana' }]);
});

test('a unit that has just started has no usual spend to be compared with', () => {
  const days = (count: number, cost: number) => Array(count).fill(cost);
  expect(computeSpendLevels([...days(40, 0), ...days(8, 50)])).toEqual({ recent: 50, usual: null });
  expect(computeSpendLevels([...days(40, 0), ...days(14, 50)])).toEqual({ recent: 50, usual: 50 });
});

test('alerts follow the current owner, have names, and can be read largest first', async () => {
  const alerts = Object.entries({ a1: 10.5, a2: 900, a3: 40 }).map(([id, spend_at_risk]) => {
    const subject = { source: 'default', level: 'advertiser', unit_id: id, advertiser_id: id };
    return {
      ...subject,
      id,
      kind: 'churn',
      time: '2025-03-10T00:00:00.000Z',
      message: id,
      owner: 'Ana',
      spend_at_risk,
    };
  });
  await raiseAlerts(context, alerts);
  for (const route of ['alerts', 'inbox']) {
    expect((await call(`${route}?owner=Ben@example.com`)).items).toMatchObject([
      { id: 'a2', advertiser_name: 'Shop 2', owner: 'ben@example.com' },
    ]);
    expect((await call(`${route}?owner=Ana`)).items).toMatchObject([{ id: 'a3' }, { id: 'a1' }]);
  }
  const { items, next } = await call('inbox?order=largest&limit=2');
  expect(items).toMatchObject([{ id: 'a2' }, { id: 'a3' }]);
  expect((await call(`inbox?order=largest&cursor=${next}`)).items).toMatchObject([{ id: 'a1' }]);
});

test('a note on an alert replaces no other, and leaves a snooze as it was', async () => {
  await call('inbox/a1', { state: 'snoozed', until: '2099-01-01T00:00:00Z', note: 'First' });
  await call('inbox/a1', { note: 'Second' });
  expect((await call('inbox?state=snoozed')).items).toMatchObject([
    { until: '2099-01-01T00:00:00.000Z', notes: [{ note: 'First', author: 'ana@example.com' }, { note: 'Second' }] },
  ]);
});
