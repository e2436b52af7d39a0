import { pino } from 'pino';
import { expect, test } from 'vitest';
import { deliver } from '../../lib/alerts/outbox/jobs.ts';
import { slack } from '../../lib/alerts/outbox/slack.ts';
import { alertTopic } from '../../lib/alerts/outbox/topics.ts';
import { signature, webhook } from '../../lib/alerts/outbox/webhook.ts';
import { addAlerts, listAlerts } from '../../lib/alerts/store.ts';
import { createLog } from '../../lib/platform/process/log.ts';
import { createMetrics } from '../../lib/platform/process/metrics.ts';
import { createTimer } from '../../lib/platform/queue/timer.ts';
import { recurringJobs } from '../../services/jobs.ts';
import { temporaryPorts } from '../support/context.ts';
import { eventually, startReceiver } from '../support/server.ts';

const ports = temporaryPorts({ env: { ADKEEP_SLACK_DAILY_CAP: '3' } });
const shell = { log: pino({ level: 'silent' }), metrics: createMetrics(), wake() {} };
const service = () => ({ ...ports, ...shell });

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
const idsOf = (requests) => requests.map(({ body }) => body.data.id).sort();

/** Stands for the passing of time. */
const age = (table: string, column: string, seconds: number) =>
  ports.store.execute(
    `ALTER TABLE ${table} UPDATE ${column} = ${column} - INTERVAL ${seconds} SECOND WHERE true SETTINGS mutations_sync = 2`,
  );

test('the signature is the one that OpenSSL gives', () => {
  // printf 'id-1.1700000000.{"a":1}' | openssl dgst -sha256 -hmac 'a key' -binary | base64
  const expected = 'v1,mZPfSPzhLq3mgyxDdJDlPGNwgGhMqEXZkEtnmisZIGg=';
  expect(signature('a key', 'id-1', '1700000000', '{"a":1}')).toBe(expected);
  expect(signature(`whsec_${btoa('a key')}`, 'id-1', '1700000000', '{"a":1}')).toBe(expected);
});

test('the first alert with an id stands, and is delivered once, signed', async () => {
  const receiver = await startReceiver();
  const destination = webhook(alertTopic, receiver.url.replace('//', '//me:p%40ss@'), 'key');
  await addAlerts(ports.store, [alert('é.1\r\n')]);
  await addAlerts(ports.store, [alert('é.1\r\n', { message: 'a repeat' })]);
  await addAlerts(ports.store, [alert('history')], false);
  await deliver(service(), destination);
  await deliver(service(), destination);

  expect(receiver.seen.map(({ body }) => body)).toEqual([{ type: 'alert', data: alert('é.1\r\n') }]);
  const [{ headers, raw }] = receiver.seen;
  expect(decodeURIComponent(headers['webhook-id'])).toBe('churn:é.1\r\n');
  expect(headers['webhook-signature']).toBe(signature('key', headers['webhook-id'], headers['webhook-timestamp'], raw));
  expect(headers.authorization).toBe(`Basic ${btoa('me:p@ss')}`);
  expect(await listAlerts(ports.store, {}, 10)).toEqual(
    [alert('é.1\r\n'), alert('history')].sort((a, b) => (b.id > a.id ? 1 : -1)),
  );
});

test('an alert that is refused waits out its back-off, holds up no other, and goes in the end', async () => {
  let status = 302;
  const receiver = await startReceiver(({ body }) => (body.data.unit_id === 'bad' ? status : 200));
  const destination = webhook(alertTopic, receiver.url, 'key');
  await addAlerts(ports.store, [alert('bad')]);
  for (let attempt = 0; attempt < 7; attempt++) {
    await age('outbox_attempts', 'time', 64);
    await deliver(service(), destination);
  }
  status = 200;
  await addAlerts(ports.store, [alert('good')]);
  await deliver(service(), destination);
  expect([receiver.seen.length, idsOf(receiver.taken)]).toEqual([8, ['churn:good']]);
  expect(await shell.metrics.registry.metrics()).toContain('adkeep_outbox_depth{destination="webhook-alerts"} 1');

  await age('outbox_attempts', 'time', 64);
  await deliver(service(), destination);
  expect(idsOf(receiver.taken)).toEqual(['churn:bad', 'churn:good']);
});

test('a destination that hangs does not hold up another', async () => {
  const [gate, receiver] = [new EventTarget(), await startReceiver()];
  const send = () => new Promise((open) => gate.addEventListener('open', open));
  const destinations = [{ name: 'stuck', topic: alertTopic, send }, webhook(alertTopic, receiver.url, 'key')];
  const timer = createTimer(shell);
  await addAlerts(ports.store, [alert('first')]);
  timer.start(recurringJobs(service(), destinations).filter(({ name }) => name.startsWith('deliver-')));
  await eventually(() => expect(receiver.taken).toHaveLength(1));
  await addAlerts(ports.store, [alert('second')]);
  await eventually(() => expect(receiver.taken).toHaveLength(2));
  const stopped = timer.stop();
  gate.dispatchEvent(new Event('open'));
  await stopped;
});

test('Slack gets one message for each advertiser, as plain text, the most money first and up to the cap', async () => {
  const receiver = await startReceiver();
  async function flush(alerts) {
    await addAlerts(ports.store, alerts);
    await eventually(async () => {
      await deliver(service(), slack(ports, receiver.url));
      expect(await shell.metrics.registry.metrics()).toContain('adkeep_outbox_depth{destination="slack"} 0');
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

test("a secret that a library's error quotes does not reach the log", () => {
  const lines = [];
  const environment = { ADKEEP_TOKEN: 'a "long" token', ADKEEP_SLACK_URL: 'https://slack.test/T1/B2/xyz' };
  const log = createLog('test', 'info', environment, { write: (line) => lines.push(JSON.parse(line)) });
  log.error({ err: new Error(`${Object.values(environment).join(' ')} redis://:hunter2@cache:6379`) });
  expect(lines[0].err.message).toBe('[secret] [secret] redis://:[secret]@cache:6379');
});
