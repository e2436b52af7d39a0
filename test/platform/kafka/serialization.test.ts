import avro from 'avsc';
import { fastify } from 'fastify';
import { pino } from 'pino';
import { expect, onTestFinished, test } from 'vitest';
import { startIdentityProvider } from '../../../infra/servers/identity-provider.ts';
import { startRegistry } from '../../../infra/servers/registry.ts';
import { connectKafka } from '../../../lib/platform/kafka/connection.ts';
import { openSchemaRegistry } from '../../../lib/platform/kafka/schema-registry.ts';
import { createValueDecoder, createValueEncoder } from '../../../lib/platform/kafka/serialization.ts';
import { readKafkaSettings } from '../../../lib/platform/kafka/settings.ts';
import { createAvroDecoder } from '../../../lib/records/avro.ts';
import { actionSchema, auctionLogSchema, reportSchema } from '../../../schemas/generated.ts';

const action = { time: '2026-03-01T10:00:00Z', unit_id: 'ü1', target: 'unit', action: 'pause' };
const decodeOne = async (value, registry?) => (await createValueDecoder(actionSchema, registry)([value]))(value);

test('without a registry, a value is plain Avro or JSON', async () => {
  const plain = avro.Type.forSchema(actionSchema).toBuffer(action);
  expect(plain[0]).toBe(0);
  for (const value of [plain, Buffer.from(JSON.stringify(action)), Buffer.from(`\ufeff${JSON.stringify(action)}`)]) {
    expect(await decodeOne(value)).toMatchObject(action);
  }
  await expect(decodeOne(plain.subarray(0, -4))).rejects.toThrow('truncated');
});

test("a registry's login comes from its URL, and a schema may refer to another", async () => {
  const server = await startRegistry('me:p@ss');
  onTestFinished(server.kill);
  const registry = openSchemaRegistry(server.url.replace('//', '//me:p%40ss@'));
  expect(await decodeOne((await createValueEncoder(actionSchema, 'topic', registry))(action), registry)).toMatchObject(
    action,
  );

  const wrapper = { type: 'record', name: 'Wrapper', fields: [{ name: 'inner', type: 'adkeep.Action' }] };
  server.schemas.push({ schema: JSON.stringify(wrapper), references: [{ subject: 'topic-value', version: 1 }] });
  const value = Buffer.concat([Buffer.from([0, 0, 0, 0, 2]), avro.Type.forSchema(actionSchema).toBuffer(action)]);
  expect(await decodeOne(value, registry)).toMatchObject({ inner: action });
  const unframed = avro.Type.forSchema(actionSchema).toBuffer({ ...action, event_id: 'e1' });
  await expect(decodeOne(unframed, registry)).rejects.toThrow("registry's framing");
});

test('a named decimal is converted wherever it is used', () => {
  const money = { type: 'fixed', name: 'Money', size: 2, logicalType: 'decimal', precision: 4, scale: 2 };
  const fields = [
    { name: 'cost', type: money },
    { name: 'refund', type: 'Money' },
  ];
  const decode = createAvroDecoder({ type: 'record', name: 'Pair', fields });
  expect(decode(Buffer.from([0x0d, 0x02, 0xff, 0xff]))).toMatchObject({ cost: '33.30', refund: '-0.01' });
});

test('an array that claims more items than its bytes hold is refused at once', () => {
  const fourBillion = avro.Type.forSchema('long').toBuffer(4e9);
  expect(() => createAvroDecoder({ type: 'array', items: 'double' })(fourBillion)).toThrow('truncated');
  expect(() => createAvroDecoder({ type: 'array', items: 'null' })(fourBillion)).toThrow('empty');
});

test.each([
  [{ type: 'string', logicalType: 'decimal', scale: 2 }, '12'],
  [{ type: 'string', logicalType: 'date' }, '2026-03-01'],
  [{ type: 'double', logicalType: 'timestamp-millis' }, 1.5],
  [['null', 'float'], 33.3],
])('%j gives back the %j that was written', (schema, value) => {
  expect(createAvroDecoder(schema)(avro.Type.forSchema(schema).toBuffer(value))).toBe(value);
});

test('an auction log reads as avsc wrote it', () => {
  const theirs = avro.Type.forSchema(auctionLogSchema);
  const ours = createAvroDecoder(auctionLogSchema);
  const candidates = [{ unit_id: 'u1', bid: 1.2, pctr: 0.04 }];
  const log = { id: 'r1', time: action.time, slots: 1, user: { segment: 's1', age: 30 }, candidates, shown: [] };
  expect(ours(theirs.toBuffer(log))).toMatchObject(log);
});

test('the limit on items allows the densest valid message, and starts afresh with each message', () => {
  const schema = { type: 'array', items: { type: 'array', items: 'boolean' } };
  const value = [[], [true, false], Array(1000).fill(true)];
  const decode = createAvroDecoder(schema);
  const bytes = avro.Type.forSchema(schema).toBuffer(value);
  expect([decode(bytes), decode(bytes)]).toEqual([value, value]);
});

test('plain Avro is read from producers that have the first published schema, and from those that have the newest', async () => {
  const firstSchema = { ...reportSchema, fields: reportSchema.fields.filter(({ since }) => !since) };
  const encode = (schema: object, more = {}) =>
    avro.Type.forSchema(schema as never).toBuffer({ date: '2026-03-01', unit_id: 'u', cost: 2, ...more });
  const decode = await createValueDecoder(reportSchema)([]);
  for (const _ of ['first', 'again']) {
    expect(decode(encode(firstSchema))).toMatchObject({ unit_id: 'u', cost: 2 });
    expect(decode(encode(reportSchema, { currency: 'SEK' }))).toMatchObject({ cost: 2, currency: 'SEK' });
  }
});

test('plain Avro from an older producer is read even where a nested record has gained fields', async () => {
  const released = JSON.parse(JSON.stringify(auctionLogSchema), (key, value) =>
    key === 'fields' ? value.filter(({ since }) => !since) : value,
  );
  const ad = { unit_id: 'a', bid: 2, pctr: 0.1, budget_left: 3 };
  const log = { id: 'r', time: '2026-03-01', slots: 1, candidates: [ad, { ...ad, unit_id: 'b' }], shown: [] };
  const newer = { ...log, candidates: [{ ...ad, bid_strategy: 'target' }], max_per_advertiser: 1 };
  const decode = await createValueDecoder(auctionLogSchema)([]);
  expect(decode(avro.Type.forSchema(released).toBuffer(log))).toMatchObject(log);
  expect(decode(avro.Type.forSchema(auctionLogSchema).toBuffer(newer))).toMatchObject(newer);
});

test('actions written with the targets of release 0.1.0 read as they did', async () => {
  const symbols = ['tag', 'position', 'budget', 'unit'];
  const fields = actionSchema.fields.map((field) =>
    field.name === 'target' ? { name: 'target', type: { type: 'enum', name: 'Target', symbols } } : field,
  );
  const released = avro.Type.forSchema({ ...actionSchema, fields });
  expect(() => avro.Type.forSchema(actionSchema).createResolver(released)).not.toThrow();
  for (const target of symbols)
    expect(await decodeOne(released.toBuffer({ ...action, target }))).toMatchObject({ target });
});

test('JSON may begin with blanks, and so may Avro', async () => {
  expect(await decodeOne(Buffer.from(` \r\n\t${JSON.stringify(action)}`))).toEqual(action);
  const feedback = { type: 'record', name: 'Feedback', fields: [{ name: 'id', type: 'string' }] };
  const value = avro.Type.forSchema(feedback).toBuffer({ id: '{abc}' });
  expect(value.toString()).toBe('\n{abc}');
  expect((await createValueDecoder(feedback)([]))(value)).toMatchObject({ id: '{abc}' });
});

test.each([
  [{ type: 'long', logicalType: 'timestamp-millis' }, 'feffffffffffffffff01', '9223372036854775807'],
  [{ type: 'int', logicalType: 'date' }, 'feffffff0f', 2 ** 31 - 1],
  [{ type: 'long', 'connect.name': 'io.debezium.time.MicroTimestamp' }, 'd00f', '1970-01-01T00:00:00.001'],
  [
    { type: 'fixed', name: 'Id', size: 16, logicalType: 'uuid' },
    '123e4567e89b12d3a456426614174000',
    '123e4567-e89b-12d3-a456-426614174000',
  ],
])('%j reads the bytes %s as %j', (schema, hex, value) => {
  expect(createAvroDecoder(schema)(Buffer.from(hex, 'hex'))).toBe(value);
});

test("a context's schemas are read with an OAuth token, even if two versions of one are referred to", async () => {
  const record = (name, fields, references = []) => ({
    schema: JSON.stringify({ type: 'record', name, fields: fields.map((type) => ({ name: `the${type}`, type })) }),
    references: references.map(([name, version]) => ({ name, subject: name, version })),
  });
  const [outerMoney, innerMoney] = [1, 2].map((version) => ['Money', version]);
  const answers = {
    '/schemas/ids/1?subject=:.prod:stats-value': record('Stats', ['Money', 'Bid'], [outerMoney, ['Bid', 1]]),
    '/subjects/:.prod:Money/versions/1?deleted=true': record('Money', ['int']),
    '/subjects/:.prod:Money/versions/2?deleted=true': record('Money', ['int', 'string']),
    '/subjects/:.prod:Bid/versions/1?deleted=true': record('Bid', ['Money'], [innerMoney]),
    '/subjects/:.prod:alerts-value/versions': { id: 9 },
  };
  const provider = await startIdentityProvider();
  const server = fastify({ forceCloseConnections: true });
  onTestFinished(() => Promise.all([provider.kill(), server.close()]));
  server.addHook('onRequest', async ({ url, headers }, reply) => {
    const isKnown = provider.tokens.includes(headers.authorization.replace('Bearer ', ''));
    const answer = isKnown && headers['target-sr-cluster'] === 'lsrc-1' && answers[decodeURIComponent(url)];
    return reply.code(answer ? 200 : 401).send(answer || {});
  });
  const env = {
    ...provider.env,
    ADKEEP_KAFKA_BROKERS: '127.0.0.1:1',
    ADKEEP_REGISTRY_URL: await server.listen({ host: '127.0.0.1', port: 0 }),
    ADKEEP_REGISTRY_CONTEXT: '.prod',
    ADKEEP_REGISTRY_HEADERS: 'target-sr-cluster=lsrc-1',
  };
  const open = (more) => connectKafka(readKafkaSettings({ ...env, ...more }), pino()).registry;
  const value = Buffer.from([0, 0, 0, 0, 1, 2, 4]);
  const prepare = (more) => createValueDecoder(reportSchema, open(more), 'stats-value')([value]);
  const decode = await prepare({ ADKEEP_REGISTRY_OAUTH: 'true' });
  expect(decode(value)).toMatchObject({ theMoney: { theint: 1 }, theBid: { theMoney: { theint: 2 } } });
  expect(await open({ ADKEEP_REGISTRY_TOKEN: provider.tokens[0] }).register('alerts-value', reportSchema)).toBe(9);
  // The batch fails, and so is tried again. It makes no dead letter.
  await expect(prepare({ ADKEEP_REGISTRY_OAUTH: 'true', ADKEEP_OAUTH_CLIENT_ID: 'x' })).rejects.toThrow(
    'invalid_client',
  );
});
