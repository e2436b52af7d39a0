/**
 * Our Kafka consumer and producer against a real broker, with librdkafka as an independent producer. Each test has its
 * own topics and mostly waits, so they run at the same time.
 */
import { randomBytes } from 'node:crypto';
import kafkajs from 'kafkajs';
import { pino } from 'pino';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { startIdentityProvider } from '../../infra/servers/identity-provider.ts';
import { startKafka } from '../../infra/servers/index.ts';
import { startRegistry } from '../../infra/servers/registry.ts';
import { importFiles } from '../../lib/ingest/imports/jobs.ts';
import { connectKafka } from '../../lib/platform/kafka/connection.ts';
import { consume } from '../../lib/platform/kafka/consumer.ts';
import { deadLetterTopic, readDeadLetters, renewSettledOffsets } from '../../lib/platform/kafka/dead-letters.ts';
import { createInputHandler } from '../../lib/platform/kafka/input-handler.ts';
import { fetchLag, waitUntilCaughtUp } from '../../lib/platform/kafka/lag.ts';
import { readKafkaSettings } from '../../lib/platform/kafka/settings.ts';
import { createTopics } from '../../lib/platform/kafka/topics.ts';
import { reportSchema } from '../../schemas/generated.ts';
import { save } from '../ingest/files/read.ts';
import { temporaryFolder } from '../support/adkeep.ts';
import { temporaryContext } from '../support/context.ts';
import { eventually } from '../support/server.ts';
import { foreignClient } from './python-client.ts';

const servers = {};
const python = foreignClient(servers);
const context = temporaryContext({ keep: true });
const cleanUps = [];
let connectionCount = 0;

beforeAll(async () => {
  servers.registry = await startRegistry();
  servers.kafka = await startKafka(temporaryFolder(), { withLogins: true });
}, 600_000);
afterAll(async () => {
  await Promise.all(cleanUps.map((cleanUp) => cleanUp()));
  await Promise.all(Object.values(servers).map((server) => server.kill()));
});

function connect(env = {}) {
  const defaults = { ADKEEP_KAFKA_BROKERS: servers.kafka.address, ADKEEP_REGISTRY_URL: servers.registry.url };
  const settings = readKafkaSettings({ ...defaults, ADKEEP_PREFIX: `test${++connectionCount}`, ...env });
  const connection = connectKafka(settings, pino({ level: process.env.ADKEEP_LOG_LEVEL ?? 'silent' }));
  cleanUps.push(() => connection.close());
  return connection;
}

async function connectWithNewTopics(env = {}, config = {}) {
  const connection = connect(env);
  await createTopics(connection, [
    { name: 'reports', partitions: 3 },
    { ...deadLetterTopic, config },
  ]);
  await eventually(() => Promise.all([connection.fetchBacklog('reports'), fetchLag(connection, 'dead-letters')]));
  return connection;
}

function startConsumer(connection, handler) {
  const consumer = consume(connection, 'reports', { read: (batch) => batch, ...handler });
  cleanUps.push(() => consumer.stop());
  return consumer;
}

/** Consumes reports into the list that it returns. */
function collectReports(connection) {
  const stored = [];
  const input = {
    name: 'reports',
    schema: reportSchema,
    store: async (_context, records) => records.map((one) => stored.push(one)),
  };
  startConsumer(
    connection,
    createInputHandler(connection, { settings: connection.settings, store: context.store }, input),
  );
  return stored;
}

async function deadLetters(connection, options = {}) {
  const letters = [];
  await readDeadLetters(connection, options, (some) => void letters.push(...some));
  return letters;
}

const report = (unit_id) => ({ date: '2026-03-01', unit_id, cost: 1.5 });
const json = (record) => ({ key: record.unit_id, value: JSON.stringify(record) });
const makeReports = (count, prefix = 'u') => Array.from({ length: count }, (_, at) => report(`${prefix}${at}`));
const sortedUnitIds = (records) => records.map(({ unit_id }) => unit_id).sort();
const record = (name, fields) => ({
  type: 'record',
  name,
  fields: Object.entries(fields).map(([name, type]) => ({ name, type })),
});

test.concurrent.each(['plain', 'scram-sha-512'])(
  'connects with TLS and SASL %s, and not with a wrong password',
  async (sasl) => {
    const { address, caFile, username, password } = servers.kafka.secure;
    const env = {
      ADKEEP_KAFKA_BROKERS: address,
      ADKEEP_KAFKA_CA_FILE: caFile,
      ADKEEP_KAFKA_SASL: sasl,
      ADKEEP_KAFKA_USERNAME: username,
      ADKEEP_KAFKA_PASSWORD: password,
    };
    const connection = await connectWithNewTopics(env);
    const stored = collectReports(connection);
    await connection.publish('reports', [json(report('u1'))]);
    await waitUntilCaughtUp(connection, ['reports']);
    expect(stored).toMatchObject([report('u1')]);
    await expect(connect({ ...env, ADKEEP_KAFKA_PASSWORD: 'wrong' }).admin()).rejects.toThrow(/authentication failed/i);
    await expect(connect({ ...env, ADKEEP_KAFKA_CA_FILE: '' }).admin()).rejects.toThrow(/self-signed/);
  },
);

test.concurrent('logs in with OAUTHBEARER, renews its token, and says why one was refused', async () => {
  const provider = await startIdentityProvider();
  cleanUps.push(provider.kill);
  const env = {
    ...provider.env,
    ADKEEP_KAFKA_BROKERS: servers.kafka.secure.address,
    ADKEEP_KAFKA_CA_FILE: servers.kafka.secure.caFile,
    ADKEEP_KAFKA_SASL: 'OAUTHBEARER',
    ADKEEP_KAFKA_SASL_EXTENSIONS: 'logicalCluster=lkc-1,identityPoolId=pool-1',
  };
  const connection = await connectWithNewTopics(env);
  const stored = collectReports(connection);
  await connection.publish('reports', [json(report('u1'))]);
  await waitUntilCaughtUp(connection, ['reports']);
  const issued = provider.tokens.length;
  await eventually(() => expect(provider.tokens.length).toBeGreaterThan(issued));
  await connection.publish('reports', [json(report('u2'))]);
  await waitUntilCaughtUp(connection, ['reports']);
  expect(sortedUnitIds(stored)).toEqual(['u1', 'u2']);
  await expect(connect({ ...env, ADKEEP_OAUTH_SCOPE: 'mail' }).admin()).rejects.toThrow(/refused.*insufficient_scope/);
  await expect(connect({ ...env, ADKEEP_OAUTH_CLIENT_SECRET: 'x' }).admin()).rejects.toThrow('401: invalid_client');
});

test.concurrent("reads librdkafka's four codecs, and only the transactions that were committed", async () => {
  const connection = await connectWithNewTopics();
  const stored = collectReports(connection);
  const part = (name, config, abort = false) => ({
    schema: reportSchema,
    records: makeReports(500, name),
    config,
    abort,
  });
  const kept = [
    ...['gzip', 'snappy', 'lz4', 'zstd'].map((codec) => part(codec, { 'compression.type': codec })),
    part('committed', { 'transactional.id': 'one' }),
  ];
  const aborted = part('aborted', { 'transactional.id': 'two' }, true);
  await python({ topic: connection.settings.topicName('reports'), produce: [...kept, aborted] });
  await waitUntilCaughtUp(connection, ['reports']);
  expect(sortedUnitIds(stored)).toEqual(sortedUnitIds(kept.flatMap(({ records }) => records)));
});

async function startProducer(connection, transactionalId?: string) {
  const producer = connection.kafka.producer({ transactionalId, createPartitioner: () => () => 0 });
  await producer.connect();
  cleanUps.push(() => producer.disconnect());
  return producer;
}

async function openTransaction(connection, name: string) {
  const producer = await startProducer(connection, connection.groupId(name));
  const transaction = await eventually(() => producer.transaction());
  await transaction.send({ topic: connection.settings.topicName('reports'), messages: makeReports(3, name).map(json) });
  return transaction;
}

test.concurrent('open transactions delay a close, and are not stored when they abort in reverse order', async () => {
  const connection = await connectWithNewTopics();
  const stored = collectReports(connection);
  const committed = makeReports(100);
  const publish = (reports) =>
    connection.publish(
      'reports',
      reports.map((one) => ({ ...json(one), partition: 0 })),
    );
  await publish(committed.slice(0, 10));
  const first = await openTransaction(connection, 'first');
  const second = await openTransaction(connection, 'second');
  await publish(committed.slice(10));
  const storedAtClose = waitUntilCaughtUp(connection, ['reports']).then(() => sortedUnitIds(stored));
  await eventually(async () => expect(await fetchLag(connection, 'reports')).toBe(96));
  await second.abort();
  await first.abort();
  expect(await storedAtClose).toEqual(sortedUnitIds(committed));
});

test.concurrent("a producer's own schema may be nested, use logical types and large longs, and change", async () => {
  const connection = await connectWithNewTopics({
    ADKEEP_REPORTS_TOPIC: 'their-topic',
    ADKEEP_REPORTS_MAP: 'unit_id=campaign.id,date=day',
  });
  const stored = collectReports(connection);
  const first = {
    day: { type: 'int', logicalType: 'date' },
    campaign: record('Campaign', { id: 'long' }),
    cost: { type: 'bytes', logicalType: 'decimal', precision: 12, scale: 2 },
  };
  const second = {
    tags: { type: 'array', items: 'string' },
    clicks: ['null', 'int', 'double'],
    reported_at: ['null', { type: 'long', logicalType: 'timestamp-micros' }],
    ...first,
  };
  const old = {
    day: { $date: '2026-03-01' },
    campaign: { id: { $long: '9007199254740993' } },
    cost: { $decimal: '33.30' },
  };
  const added = {
    tags: ['a'],
    clicks: 7,
    reported_at: { $time: '2026-03-02T01:00:00+01:00' },
    cost: { $decimal: '-0.05' },
  };
  const produce = [
    { schema: record('Spend', first), records: [old] },
    { schema: record('Spend', second), records: [{ ...old, ...added }] },
  ];
  await python({ topic: 'their-topic', produce });
  await waitUntilCaughtUp(connection, ['reports']);
  expect(stored).toMatchObject([
    { date: '2026-03-01', unit_id: '9007199254740993', cost: 33.3, clicks: null },
    { date: '2026-03-01', cost: -0.05, clicks: 7, reported_at: '2026-03-02T00:00:00.000Z' },
  ]);
});

test.concurrent('a mapping that was saved from a file reads a topic', async () => {
  const sample = save('booked,offer,cents,branch\n2026-03-01,o1,250,EL');
  const map = ['date=booked', 'unit_id=offer', 'cost=cents', 'category=branch'];
  await importFiles(context, [sample], {
    map,
    divide: ['100'],
    translate: ['category:EL=electronics'],
    saveMapping: 'till',
  });
  const connection = await connectWithNewTopics({ ADKEEP_REPORTS_MAP: 'till' });
  const stored = collectReports(connection);
  const producer = await startProducer(connection);
  const value = JSON.stringify({ booked: '2026-03-02', offer: 'o2', cents: 90, branch: 'EL' });
  await producer.send({ topic: connection.settings.topicName('reports'), messages: [{ value }] });
  await waitUntilCaughtUp(connection, ['reports']);
  expect(stored).toMatchObject([{ date: '2026-03-02', unit_id: 'o2', cost: 0.9, category: 'electronics' }]);
});

test.concurrent('a bad message becomes a dead letter with its bytes and the reason, and its partition goes on', async () => {
  const connection = await connectWithNewTopics({}, { 'max.message.bytes': '1500000' });
  const stored = collectReports(connection);
  const bad = [
    [Buffer.from('{"date": "2026-02-31", "unit_id": "u", "cost": 1}'), /date: "2026-02-31" is not a date/],
    [Buffer.from('{"date": '), /cannot be read/],
    [Buffer.from([0, 0, 0, 99, 99, 2]), /Schema not found/],
    [Buffer.concat([Buffer.from([1]), randomBytes(1_048_000)]), /cannot be read/],
    [Buffer.concat([Buffer.from([1]), randomBytes(2_000_000)]), /cannot be read.*too large/, null],
    [null, /no value/],
  ];
  const headers = { trace: 't', constructor: ['a', 'b'] };
  const messages = [...bad.map(([value]) => ({ key: 'k', value, headers })), json(report('good'))];
  await connection.publish(
    'reports',
    messages.map((message) => ({ ...message, partition: 1 })),
  );
  await waitUntilCaughtUp(connection, ['reports']);
  expect(sortedUnitIds(stored)).toEqual(['good']);

  const letters = await deadLetters(connection);
  expect(letters.map(({ reason }) => reason)).toEqual(bad.map(([, reason]) => expect.stringMatching(reason)));
  expect(letters.map(({ message }) => message.value?.toString('hex'))).toEqual(
    bad.map(([value, , kept = value]) => kept?.toString('hex')),
  );
  expect(letters[1]).toMatchObject({ partition: 1, message: { offset: '1', headers: { trace: Buffer.from('t') } } });
  expect(await deadLetters(connection, { commit: true, limit: 2 })).toHaveLength(2);
  await renewSettledOffsets(connection);
  expect(await fetchLag(connection, 'dead-letters')).toBe(4);
});

test.concurrent.each([503, 404, 401])(
  'a registry that answers %i is waited for, and nothing is dead-lettered',
  async (status) => {
    const registry = await startRegistry();
    cleanUps.push(registry.kill);
    const connection = await connectWithNewTopics({ ADKEEP_REGISTRY_URL: registry.url });
    const id = await connection.registry.register(
      'any',
      record('Tiny', { date: 'string', unit_id: 'string', cost: 'int' }),
    );
    const value = Buffer.concat([Buffer.from([0, 0, 0, 0, id]), Buffer.from('\x142026-03-01\x04u1\x06')]);
    await connection.publish('reports', [{ value }]);
    registry.status = status;
    const stored = collectReports(connection);
    await eventually(() => expect(registry.refused).toBeGreaterThan(2));
    expect(await fetchLag(connection, 'reports')).toBe(1);
    registry.status = 200;
    await waitUntilCaughtUp(connection, ['reports']);
    expect(stored).toMatchObject([{ unit_id: 'u1', cost: 3 }]);
    expect(await fetchLag(connection, 'dead-letters')).toBe(0);
  },
);

test.concurrent('a batch slower than the session keeps its place in the group, commits nothing early, and holds back the rest', async () => {
  const connection = await connectWithNewTopics({ ADKEEP_TAKEOVER_MS: '4000' });
  const total = 60_000;
  await connection.publish(
    'reports',
    Array.from({ length: total }, () => ({ value: 'any' })),
  );
  const admin = await connection.admin();
  const members = async () => (await admin.describeGroups([connection.groupId('reports')])).groups[0].members;
  const sizes = [];
  let release: () => void;
  const held = new Promise((resolve) => {
    release = resolve;
  });
  async function write(batches) {
    sizes.push(batches.flatMap(({ messages }) => messages).length);
    await held;
  }
  startConsumer(connection, { write });
  await eventually(() => expect(sizes).toHaveLength(1));
  const before = await members();
  const heldAt = Date.now();
  await eventually(() => expect(Date.now() - heldAt).toBeGreaterThan(6000));
  expect(await members()).toEqual(before);
  expect(await fetchLag(connection, 'reports')).toBe(total);
  release();
  await waitUntilCaughtUp(connection, ['reports']);
  expect(sizes.reduce((sum, size) => sum + size)).toBe(total);
  expect(Math.max(...sizes)).toBeLessThanOrEqual(50_500);
});

test.concurrent('a second replica takes its share while the first is stuck, and waitUntilCaughtUp waits for both', async () => {
  const connection = await connectWithNewTopics();
  await connection.publish('reports', makeReports(300).map(json));
  const keys = [new Set(), new Set()];
  let isDown = true;
  let attempts = 0;
  const replica = (at) => async (batches) => {
    if (at === 0 && isDown) throw new Error(`the store is down (${++attempts})`);
    for (const { key } of batches.flatMap(({ messages }) => messages)) keys[at].add(String(key));
  };
  startConsumer(connection, { write: replica(0) });
  await eventually(() => expect(attempts).toBeGreaterThan(0));
  const seenWhenCaughtUp = waitUntilCaughtUp(connection, ['reports']).then(
    () => new Set([...keys[0], ...keys[1]]).size,
  );
  startConsumer(connection, { write: replica(1) });
  await eventually(async () => expect(await fetchLag(connection, 'reports')).toBeLessThan(300));
  expect(await fetchLag(connection, 'reports')).toBe(300 - keys[1].size);
  isDown = false;
  expect(await seenWhenCaughtUp).toBe(300);
});

// It blocks the event loop, which would cost the other tests' consumers their places in their groups.
test('one batch of 150,000 records is stored, and what is too large becomes a dead letter', async () => {
  const connection = await connectWithNewTopics();
  const producer = await startProducer(connection);
  const topic = connection.settings.topicName('reports');
  const send = (messages) => producer.send({ topic, messages, compression: kafkajs.CompressionTypes.GZIP });
  await send(makeReports(150_000).map((one) => ({ value: JSON.stringify(one) })));
  await send([{ key: randomBytes(900_000), value: 'not json' }]);
  await send([{ value: `{"unit_id": [${'{},'.repeat(2e6)}{}]}` }]);
  await send([{ value: `{"unit_id": [${'{},'.repeat(1e7)}{}]}` }]);
  await send([json(report('beside')), { value: Buffer.alloc(65 * 2 ** 20) }]);
  await send([json(report('last'))]);
  const stored = collectReports(connection);
  await waitUntilCaughtUp(connection, ['reports']);
  expect([stored.length, stored.at(-1).unit_id]).toEqual([150_001, 'last']);
  expect((await deadLetters(connection)).map(({ reason }) => reason)).toEqual([
    expect.stringContaining('cannot be read'),
    expect.stringContaining('at most 1000000 objects'),
    'the message is over 8 MB',
    'the batch of offsets 150003 to 150004 cannot be read: it expands to over 64 MB',
  ]);
});
