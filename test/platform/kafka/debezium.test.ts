/** Change events in the shapes that Debezium's PostgreSQL connector writes, from their bytes to the current reports. */
import avro from 'avsc';
import { pino } from 'pino';
import { expect, test } from 'vitest';
import { currentReportsSql } from '../../../lib/ingest/reports/store.ts';
import { addErasedIds } from '../../../lib/platform/inputs/erasures.ts';
import { createInputHandler } from '../../../lib/platform/kafka/input-handler.ts';
import { readKafkaSettings } from '../../../lib/platform/kafka/settings.ts';
import { createMetrics } from '../../../lib/platform/process/metrics.ts';
import { decodeDecimal } from '../../../lib/records/logical-types.ts';
import { inputs } from '../../../services/inputs.ts';
import { temporaryContext } from '../../support/context.ts';

const context = temporaryContext();
const MAPPING = 'date=day,unit_id=campaign,cost=spend,reported_at=updated,segment=device';
const MARCH_1 = 20_513;
let nextOffset = 0;

/** Each call is one batch, read by a new process. It resolves with the reasons of the dead letters. */
async function send(messages, { mapping = MAPPING, registry = undefined, name = 'reports' } = {}) {
  const settings = readKafkaSettings({ ADKEEP_KAFKA_BROKERS: '127.0.0.1:1', ADKEEP_REPORTS_MAP: mapping });
  const service = { ...context, log: pino({ level: 'error' }), metrics: createMetrics(), wake() {} };
  const input = inputs.find((one) => one.name === name);
  const letters = [];
  const publish = (_topic, sent) => letters.push(...sent);
  const handler = createInputHandler({ settings, registry, publish }, service, input);
  const toBytes = (part) => (part && !Buffer.isBuffer(part) ? Buffer.from(JSON.stringify(part)) : part);
  const encoded = messages.map(([key, value]) => ({ key: toBytes(key), value: toBytes(value), offset: nextOffset++ }));
  await handler.write([await handler.read({ partition: 0, messages: encoded })]);
  return letters.map(({ headers }) => headers['adkeep.reason']);
}

async function loadTotals(unit: string) {
  const sql = `SELECT toString(date) AS date, toFloat64(sum(cost)) AS cost, sum(clicks) AS clicks
    FROM ${currentReportsSql('unit_id = {unit:String}')} GROUP BY date ORDER BY date`;
  return (await context.store.query(sql, { unit })).map(({ date, cost, clicks }) => [date, cost, clicks]);
}

const source = { connector: 'postgresql', table: 'daily_stats' };
const envelope = (op, before, after) => ({ before, after, source, op, ts_ms: 1_772_400_000_000 });
const row = (campaign, more = {}) => ({ id: 1, day: MARCH_1, campaign, spend: '33.30', clicks: 7, ...more });
const key = { id: 1 };

const struct = (fields) => ({
  type: 'struct',
  fields: Object.entries(fields).map(([field, of]) => ({ field, ...of })),
});
const rowSchema = struct({
  day: { type: 'int32', name: 'io.debezium.time.Date' },
  campaign: { type: 'string' },
  spend: { type: 'bytes', name: 'org.apache.kafka.connect.data.Decimal', parameters: { scale: '2' } },
  clicks: { ...struct({ scale: { type: 'int32' }, value: { type: 'bytes' } }), name: 'VariableScaleDecimal' },
  end_date: { type: 'int32', name: 'io.debezium.time.Date' },
});
const envelopeSchema = struct({ before: rowSchema, after: rowSchema, source: struct({}), op: { type: 'string' } });

function openAvroTopic() {
  const record = (name, fields) => ({
    type: 'record',
    name,
    fields: Object.entries(fields).map(([name, type]) => ({ name, type })),
  });
  const decimal = record('VariableScaleDecimal', { scale: 'int', value: 'bytes' });
  const value = record('Value', {
    day: { type: 'int', 'connect.name': 'io.debezium.time.Date' },
    campaign: 'string',
    spend: { type: 'bytes', logicalType: 'decimal', precision: 12, scale: 2, 'connect.parameters': { scale: '2' } },
    clicks: ['null', { ...decimal, 'connect.name': 'io.debezium.data.VariableScaleDecimal' }],
    end_date: { type: 'int', 'connect.name': 'io.debezium.time.Date' },
  });
  const fields = { before: ['null', value], after: ['null', 'Value'], source: record('Source', {}), op: 'string' };
  const schema = record('Envelope', fields);
  const type = avro.Type.forSchema(schema);
  return {
    registry: { fetchSchemas: async () => [{ schema: JSON.stringify(schema) }] },
    encode: (event) => Buffer.concat([Buffer.from([0, 0, 0, 0, 1]), type.toBuffer(event)]),
    bytes: (base64) => Buffer.from(base64, 'base64'),
  };
}

test.each([
  ['JSON', { encode: (payload) => ({ schema: envelopeSchema, payload }), bytes: String }],
  ['Avro', openAvroTopic()],
])('a snapshot, an update, a delete and its tombstone are followed in %s', async (unit, topic) => {
  const apply = (op, before, after, ...more) =>
    send([[key, topic.encode(envelope(op, before, after))], ...more], topic);
  // These are 3330 hundredths, 70 tenths and 9999-12-31.
  const clicks = { scale: 1, value: topic.bytes('Rg==') };
  const first = row(unit, { spend: topic.bytes('DQI='), clicks, end_date: 2_932_896 });
  const second = { ...first, spend: topic.bytes('+w==') };
  expect(await apply('r', null, first)).toEqual([]);
  expect(await loadTotals(unit)).toEqual([['2026-03-01', 33.3, 7]]);
  expect(await apply('u', first, second)).toEqual([]);
  expect(await loadTotals(unit)).toEqual([['2026-03-01', -0.05, 7]]);
  expect(await apply('d', second, null, [key, null])).toEqual([]);
  expect(await loadTotals(unit)).toEqual([['2026-03-01', 0, 0]]);
});

test('a row that is deleted and inserted again returns with its old stamp, and can be deleted again', async () => {
  const stamped = row('reloaded', { updated: 1_772_400_000_000_000 });
  const insert = [key, envelope('c', null, stamped)];
  const remove = [key, envelope('d', stamped, null)];
  const costs = [];
  for (const batch of [[insert], [remove], [insert], [remove], [insert, remove, insert], [remove, insert, remove]]) {
    await send(batch);
    costs.push((await loadTotals('reloaded'))[0][1]);
  }
  expect(costs).toEqual([33.3, 0, 33.3, 0, 33.3, 0]);
});

test('a delete takes only its own segment, and an update that changes the day moves the report', async () => {
  const [phone, desktop] = ['phone', 'desktop'].map((device) => row('moved', { device }));
  await send([phone, desktop].map((after) => [key, envelope('c', null, after)]));
  await send([[key, envelope('u', phone, { ...phone, day: MARCH_1 + 1 })]]);
  expect(await loadTotals('moved')).toEqual([
    ['2026-03-01', 33.3, 7],
    ['2026-03-02', 33.3, 7],
  ]);
});

test.each([
  ['only the primary key', (id) => [id, envelope('d', { ...id, spend: '0', clicks: null }, null)]],
  ['a tombstone alone', (id) => [id, null]],
  ['a flattened row', (id) => [key, { ...row(id.campaign), __deleted: 'true' }]],
])('a delete that gives %s withdraws the report', async (unit, buildDelete) => {
  expect(await send([[key, row(unit)], buildDelete({ day: MARCH_1, campaign: unit })])).toEqual([]);
  expect(await loadTotals(unit)).toEqual([['2026-03-01', 0, 0]]);
});

test('a change that cannot be applied is a dead letter that says what to do', async () => {
  const reasons = await send([
    [key, envelope('d', { id: 1, day: 0, campaign: 0, spend: '0' }, null)],
    [key, null],
    [{ id: 2 }, null],
    [key, envelope('d', { day: MARCH_1, campaign: 'u', source: '', spend: '0' }, null)],
    [key, envelope('c', null, row('u', { spend: 'DQI=' }))],
    [null, { source, op: 't' }],
  ]);
  const expected = [/"day".*REPLICA IDENTITY FULL/, /"day"/, /"source"/, /decimal.handling.mode=string/, /truncated/];
  expect(reasons).toEqual(expected.map((reason) => expect.stringMatching(reason)));
  expect(await send([[key, envelope('d', key, null)]], { name: 'actions' })).toEqual([
    'it is a delete, and actions cannot be withdrawn',
  ]);
});

test('a mapping that reaches into the envelope by itself goes on working', async () => {
  const mapping = 'date=after.day,unit_id=after.campaign,cost=after.spend,source=source.table';
  expect(await send([[key, envelope('c', null, row('nested'))]], { mapping })).toEqual([]);
  expect(await loadTotals('nested')).toEqual([['2026-03-01', 33.3, 0]]);
});

test('a decimal may have a negative or an absurd scale', () => {
  expect([-2, 2e9].map((scale) => Number(decodeDecimal(Buffer.from([12]), scale)))).toEqual([1200, 0]);
});

test("an erased advertiser's rows are neither stored nor kept as dead letters", async () => {
  await addErasedIds(context.store, [['unit', 'default', 'gone']]);
  expect(await send([[key, envelope('c', null, row('gone'))]])).toEqual([]);
  expect(await loadTotals('gone')).toEqual([]);
});
