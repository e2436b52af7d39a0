import { pino } from 'pino';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createDeliveryJobs, raiseAlerts } from '../../../lib/alerts/jobs.ts';
import { deliver } from '../../../lib/alerts/outbox/jobs.ts';
import { createSlackDestination } from '../../../lib/alerts/outbox/slack-jobs.ts';
import { reportUndelivered } from '../../../lib/alerts/outbox/undelivered-jobs.ts';
import { createWebhookDestination, parseRetryAfter, signWebhook } from '../../../lib/alerts/outbox/webhook.ts';
import { alertTopic, listAlerts } from '../../../lib/alerts/store.ts';
import { saveReportingCurrency } from '../../../lib/platform/clickhouse/reporting-currency.ts';
import { createMetrics } from '../../../lib/platform/process/metrics.ts';
import { readSettings } from '../../../lib/platform/process/settings.ts';
import { bindJob } from '../../../lib/platform/queue/job.ts';
import { createTimer } from '../../../lib/platform/queue/timer.ts';
import { executeAsAdmin, temporaryContext } from '../../support/context.ts';
import { eventually, startReceiver } from '../../support/server.ts';

const context = temporaryContext({ env: { ADKEEP_SLACK_DAILY_CAP: '3', ADKEEP_ALERT_MAX_AGE_DAYS: '100000' } });
const observers = { log: pino({ level: 'silent' }), metrics: createMetrics(), wake() {} };
const serviceContext = () => ({ ...context, ...observers });

const alert = (unit_id: string, more = {}) => ({
  id: `churn:${unit_id}`,
  kind: 'churn',
  time: '2026-03-01T10:00:00.000Z',
  source: 'default',
  message: `${unit_id} is at risk`,
  unit_id,
  advertiser_id: 'a',
  spend_at_risk: 1,
  ...more,
});
const listIds = (requests) => requests.map(({ body }) => body.data.id).sort();

/** Moves a table's timestamps back, as if that much time had passed. */
const age = (table: string, column: string, seconds: number) =>
  context.store.execute(
    `ALTER TABLE ${table} UPDATE ${column} = ${column} - INTERVAL ${seconds} SECOND WHERE true SETTINGS mutations_sync = 2`,
  );

test('the signature is the one that OpenSSL gives', () => {
  // printf 'id-1.1700000000.{"a":1}' | openssl dgst -sha256 -hmac 'a key' -binary | base64
  const expected = 'v1,mZPfSPzhLq3mgyxDdJDlPGNwgGhMqEXZkEtnmisZIGg=';
  expect(signWebhook('a key', 'id-1', '1700000000', '{"a":1}')).toBe(expected);
  expect(signWebhook(`whsec_${btoa('a key')}`, 'id-1', '1700000000', '{"a":1}')).toBe(expected);
});

test('an alert about a day long past is listed, but not sent', async () => {
  const daysAgo = (days) => ({ time: new Date(Date.now() - days * 86_400_000).toISOString() });
  await raiseAlerts({ ...context, settings: readSettings({}) }, [alert('old', daysAgo(15)), alert('new', daysAgo(13))]);
  expect(await context.store.query('SELECT id FROM alerts WHERE notify')).toEqual([{ id: 'churn:new' }]);
  expect(await listAlerts(context.store, {}, 9)).toHaveLength(2);
});

test('what is sent names the reporting currency', async () => {
  const receiver = await startReceiver();
  await saveReportingCurrency(context.store, 'SEK', null);
  await raiseAlerts(context, [alert('u1')]);
  await deliver(serviceContext(), createWebhookDestination(alertTopic, receiver.url, 'key'));
  expect(receiver.seen.map(({ body }) => body.data.currency)).toEqual(['SEK']);
});

test('the first alert with an id stands, and is delivered once, signed', async () => {
  const receiver = await startReceiver();
  const destination = createWebhookDestination(alertTopic, receiver.url.replace('//', '//me:p%40ss@'), 'key');
  await raiseAlerts(context, [alert('é.1\r\n')]);
  await raiseAlerts(context, [alert('é.1\r\n', { message: 'a repeat' })]);
  await raiseAlerts(context, [alert('history')], 'record');
  await deliver(serviceContext(), destination);
  await deliver(serviceContext(), destination);

  expect(receiver.seen.map(({ body }) => body)).toEqual([{ type: 'alert', data: alert('é.1\r\n') }]);
  const [{ headers, raw }] = receiver.seen;
  expect(decodeURIComponent(headers['webhook-id'])).toBe('churn:é.1\r\n');
  expect(headers['webhook-signature']).toBe(
    signWebhook('key', headers['webhook-id'], headers['webhook-timestamp'], raw),
  );
  expect(headers.authorization).toBe(`Basic ${btoa('me:p@ss')}`);
  expect(await listAlerts(context.store, {}, 10)).toMatchObject(
    [alert('é.1\r\n'), alert('history')].sort((a, b) => (b.id > a.id ? 1 : -1)),
  );
});

test('an alert that is refused waits out its back-off, holds up no other, and goes in the end', async () => {
  let status = 302;
  const receiver = await startReceiver(({ body }) => (body.data.unit_id === 'bad' ? status : 200));
  const destination = createWebhookDestination(alertTopic, receiver.url, 'key');
  await raiseAlerts(context, [alert('bad')]);
  for (let attempt = 0; attempt < 7; attempt++) {
    await age('outbox_attempts', 'time', 64);
    await deliver(serviceContext(), destination);
  }
  status = 200;
  await raiseAlerts(context, [alert('good')]);
  await deliver(serviceContext(), destination);
  expect([receiver.seen.length, listIds(receiver.taken)]).toEqual([8, ['churn:good']]);
  expect(await observers.metrics.registry.metrics()).toContain('adkeep_outbox_depth{destination="webhook-alerts"} 1');

  await age('outbox_attempts', 'time', 64);
  await deliver(serviceContext(), destination);
  expect(listIds(receiver.taken)).toEqual(['churn:bad', 'churn:good']);
});

test.each([
  ['120', 120_000],
  ['Thu, 01 Jan 1970 00:10:00 GMT', 600_000],
  ['99999999999999999999', 86_400_000],
  ['0', undefined],
  ['soon', undefined],
  [null, undefined],
])('Retry-After: %s means a pause of %s ms', (header, pause) => {
  expect(parseRetryAfter(header, 0)).toBe(pause);
});

test('a receiver that asks for a pause gets nothing until it is over, not even a new alert', async () => {
  let status = 429;
  const receiver = await startReceiver(() => status, { 'retry-after': '600' });
  const deliverAfresh = () => deliver(serviceContext(), createWebhookDestination(alertTopic, receiver.url, 'key'));
  await raiseAlerts(context, [alert('first')]);
  await deliverAfresh();
  status = 200;
  await age('outbox_attempts', 'time', 64);
  await raiseAlerts(context, [alert('second')]);
  await deliverAfresh();
  expect(receiver.seen).toHaveLength(1);

  const clock = vi.spyOn(Date, 'now').mockReturnValue(Date.now() + 601_000);
  onTestFinished(() => clock.mockRestore());
  await deliverAfresh();
  expect(listIds(receiver.taken)).toEqual(['churn:first', 'churn:second']);
});

test('alerts that are given up raise one alert, however long adkeep was stopped', async () => {
  const receiver = await startReceiver(({ body }) => (body.data.unit_id === 'good' ? 200 : 500));
  const destination = createWebhookDestination(alertTopic, receiver.url, 'key');
  const reportAfter = async (days: number) => {
    await reportUndelivered(serviceContext(), destination, Date.now() + days * 86_400_000);
    return listAlerts(context.store, { kind: 'delivery' }, 10);
  };
  await reportAfter(0);
  await raiseAlerts(context, [alert('good'), alert('refused')]);
  await deliver(serviceContext(), destination);
  await raiseAlerts(context, [alert('never tried')]);
  await raiseAlerts(context, [alert('history')], 'record');
  expect(await reportAfter(13)).toEqual([]);
  const reports = await reportAfter(40);
  expect(reports).toMatchObject([
    { message: expect.stringContaining('webhook-alerts was given up after 14 days for 2 alerts') },
  ]);
  expect(await reportAfter(42)).toEqual(reports);

  await age('outbox_attempts', 'time', 40 * 86_400);
  await executeAsAdmin(context, 'OPTIMIZE TABLE outbox_attempts FINAL');
  expect(await context.store.query('SELECT id FROM outbox_attempts')).toEqual([{ id: 'churn:good' }]);
});

test('a destination that hangs does not hold up another', async () => {
  const gate = new EventTarget();
  const receiver = await startReceiver();
  const send = () => new Promise((open) => gate.addEventListener('open', open));
  const destinations = [
    { name: 'stuck', topic: alertTopic, send },
    createWebhookDestination(alertTopic, receiver.url, 'key'),
  ];
  const timer = createTimer();
  await raiseAlerts(context, [alert('first')]);
  timer.start(
    createDeliveryJobs(destinations).map((job) => bindJob(job, serviceContext(), new AbortController().signal)),
  );
  await eventually(() => expect(receiver.taken).toHaveLength(1));
  await raiseAlerts(context, [alert('second')]);
  await eventually(() => expect(receiver.taken).toHaveLength(2));
  const stopped = timer.stop();
  gate.dispatchEvent(new Event('open'));
  await stopped;
});

test('Slack gets one message for each advertiser, as plain text, the most money first and up to the cap', async () => {
  const receiver = await startReceiver();
  async function flush(alerts) {
    await raiseAlerts(context, alerts);
    await eventually(async () => {
      await deliver(serviceContext(), createSlackDestination(context, receiver.url));
      expect(await observers.metrics.registry.metrics()).toContain('adkeep_outbox_depth{destination="slack"} 0');
    });
  }
  const bulk = Array.from({ length: 12 }, (_, unit) => alert(`u${unit}`, { advertiser_name: '<!channel> & Co' }));
  const others = [5, 50, 2].map((spend_at_risk) =>
    alert(`x${spend_at_risk}`, { advertiser_id: `b${spend_at_risk}`, spend_at_risk }),
  );
  await flush([...bulk, ...others]);
  await flush([alert('past the cap'), { id: 'feed', kind: 'feed', time: bulk[0].time, source: 's', message: 'Down' }]);

  const messages = receiver.taken.map(({ body }) => body.text.split('\n'));
  expect(messages.map(([headline]) => headline)).toEqual([
    'b50: 50.00 of spend at risk',
    '&lt;!channel&gt; &amp; Co: 12.00 of spend at risk',
    expect.stringContaining('2 more advertisers have alerts, with 7.00'),
    'Down',
  ]);
  expect(messages[1].at(-1)).toBe('and 2 more');
  expect(receiver.taken[0].body.mrkdwn).toBe(false);
});
