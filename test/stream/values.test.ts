import avro from 'avsc';
import { expect, onTestFinished, test } from 'vitest';
import { startRegistry } from '../../infra/servers/registry.ts';
import { avroType } from '../../lib/stream/avro.ts';
import { openRegistry } from '../../lib/stream/registry.ts';
import { streamSettings } from '../../lib/stream/settings.ts';
import { valueDecoder, valueEncoder } from '../../lib/stream/values.ts';
import { actionSchema, auctionLogSchema } from '../../schemas/generated.ts';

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
