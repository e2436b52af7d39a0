import avro from 'avsc';
import { expect, onTestFinished, test } from 'vitest';
import { startRegistry } from '../../../infra/servers/registry.ts';
import { avroType } from '../../../lib/platform/kafka/avro.ts';
import { openRegistry } from '../../../lib/platform/kafka/schema-registry.ts';
import { valueDecoder, valueEncoder } from '../../../lib/platform/kafka/serialization.ts';
import { streamSettings } from '../../../lib/platform/kafka/settings.ts';
import { actionSchema, auctionLogSchema } from '../../../schemas/generated.ts';

const action = { time: '2026-03-01T10:00:00Z', unit_id: 'ü1', target: 'unit', action: 'pause' };
const decodeOne = async (value, registry?) => (await valueDecoder(actionSchema, registry)([value]))(value);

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
  const registry = openRegistry(server.url.replace('//', '//me:p%40ss@'));
  expect(await decodeOne((await valueEncoder(actionSchema, 'topic', registry))(action), registry)).toMatchObject(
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
  const type = avroType({ type: 'record', name: 'Pair', fields });
  expect(type.fromBuffer(Buffer.from([0x0d, 0x02, 0xff, 0xff]))).toMatchObject({ cost: '33.30', refund: '-0.01' });
});

test('an array that claims more items than its bytes hold is refused at once', () => {
  const fourBillion = avro.Type.forSchema('long').toBuffer(4e9);
  expect(() => avroType({ type: 'array', items: 'double' }).fromBuffer(fourBillion)).toThrow('truncated');
  expect(() => avroType({ type: 'array', items: 'null' }).fromBuffer(fourBillion)).toThrow('empty');
});

test.each([
  [{ type: 'string', logicalType: 'decimal', scale: 2 }, '12'],
  [{ type: 'string', logicalType: 'date' }, '2026-03-01'],
  [{ type: 'double', logicalType: 'timestamp-millis' }, 1.5],
  [['null', 'float'], 33.3],
])('%j gives back the %j that was written', (schema, value) => {
  expect(avroType(schema).fromBuffer(avro.Type.forSchema(schema).toBuffer(value))).toBe(value);
});

test('an auction log reads as avsc wrote it', () => {
  const [theirs, ours] = [avro.Type.forSchema(auctionLogSchema), avroType(auctionLogSchema)];
  const candidates = [{ unit_id: 'u1', bid: 1.2, pctr: 0.04 }];
  const log = { id: 'r1', time: action.time, slots: 1, user: { segment: 's1', age: 30 }, candidates, shown: [] };
  expect(ours.fromBuffer(theirs.toBuffer(log))).toMatchObject(log);
});

test('a wrong setting is named, and its value is not shown', () => {
  const wrong = () => streamSettings({ ADKEEP_KAFKA_BROKERS: 'kafka', ADKEEP_REDIS_URL: 'http://me:secret@redis' });
  expect(wrong).toThrow(/ADKEEP_KAFKA_BROKERS: must be host:port.*\nADKEEP_REDIS_URL/);
  expect(wrong).not.toThrow(/secret/);
});

test("a misspelt variable is refused, and one that is nothing like ours is the user's own", () => {
  const env = {
    ADKEEP_KAFKA_BROKERS: 'kafka:9092',
    ADKEEP_HOME: '/',
    ADKEEP_SERVICE_HOST: 'x',
    ADKEEP_ALERTS_TOPIC: 'a',
  };
  expect(streamSettings(env).topicOf('alerts')).toBe('a');
  for (const [wrong, meant] of [
    ['ADKEEP_TIMEZONE', 'ADKEEP_TIME_ZONE'],
    ['ADKEEP_CLICKHOUSE_ULR', 'ADKEEP_CLICKHOUSE_URL'],
    ['ADKEEP_REPORT_TOPIC', 'ADKEEP_REPORTS_TOPIC'],
    ['ADKEP_TOKEN', 'ADKEEP_TOKEN'],
    ['adkeep_coupon_budget', 'ADKEEP_COUPON_BUDGET'],
  ]) {
    expect(() => streamSettings({ ...env, [wrong]: 'x' })).toThrow(`${wrong} is not a setting. Did you mean ${meant}?`);
  }
});
