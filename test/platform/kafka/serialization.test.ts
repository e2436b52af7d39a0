import avro from 'avsc';
import { expect, onTestFinished, test } from 'vitest';
import { startRegistry } from '../../../infra/servers/registry.ts';
import { createAvroDecoder } from '../../../lib/platform/kafka/avro.ts';
import { openSchemaRegistry } from '../../../lib/platform/kafka/schema-registry.ts';
import { createValueDecoder, createValueEncoder } from '../../../lib/platform/kafka/serialization.ts';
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
