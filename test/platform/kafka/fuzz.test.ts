/** A record that is accepted and then cannot be stored would block its partition, or answer 500, for ever. */
import avro from 'avsc';
import fc from 'fast-check';
import { fastify } from 'fastify';
import { pino } from 'pino';
import { expect, onTestFinished, test, vi } from 'vitest';
import { closeDueDays } from '../../../lib/ingest/days/jobs.ts';
import { appendReports } from '../../../lib/ingest/jobs.ts';
import { loadStoreStatus } from '../../../lib/ingest/status/store.ts';
import { addApi } from '../../../lib/platform/http/api.ts';
import { createInputRoutes } from '../../../lib/platform/http/input-routes.ts';
import { createInputHandler } from '../../../lib/platform/kafka/input-handler.ts';
import { readKafkaSettings } from '../../../lib/platform/kafka/settings.ts';
import { createMetrics } from '../../../lib/platform/process/metrics.ts';
import { createAvroDecoder } from '../../../lib/records/avro.ts';
import { recordReader } from '../../../lib/records/reader.ts';
import { reportSchema } from '../../../schemas/generated.ts';
import { inputs } from '../../../services/inputs.ts';
import { temporaryContext } from '../../support/context.ts';

const context = temporaryContext();
const serviceContext = () => ({ ...context, log: pino({ level: 'error' }), metrics: createMetrics(), wake() {} });
/** FUZZ=100 searches a hundred times as long. */
const runs = (count: number) => ({ seed: 1, numRuns: count * Number(process.env.FUZZ ?? 1) });

const time = '2026-03-01T10:00:00Z';
const VALID = {
  reports: { date: '2026-03-01', unit_id: 'u1', cost: 1.5 },
  actions: { time, unit_id: 'u1', target: 'tag', action: 'change' },
  closes: { date: '2026-03-01' },
  redemptions: { coupon_id: 'c1' },
  auctions: {
    id: 'r1',
    time,
    slots: 1,
    user: { age: 3 },
    candidates: [{ unit_id: 'u1', bid: 1, pctr: 0.1 }],
    shown: [],
  },
  feedback: { auction_id: 'r1', unit_id: 'u1', clicked: true },
};

const anyValue = fc.oneof(
  fc.jsonValue({ maxDepth: 2, stringUnit: 'binary' }),
  fc.double(),
  fc.date({ noInvalidDate: true, min: new Date('0001-01-01'), max: new Date('9999-12-31') }),
  fc.constantFrom(
    '\ud800',
    '\0',
    "\\'",
    '1970-01-01',
    '1969-12-31',
    '2149-06-07',
    '1e400',
    1e12,
    -1e12,
    1e308,
    'x'.repeat(4096),
  ),
);

/** A valid record with a few fields spoilt. */
const spoilt = (name: string, schema) =>
  fc
    .dictionary(fc.constantFrom(...schema.fields.map(({ name }) => name)), anyValue, { maxKeys: 2 })
    .map((fields) => ({ ...VALID[name], ...fields }));

/** With a few bytes overwritten, and perhaps cut short. */
const corrupt = (bytes: Buffer) =>
  fc
    .tuple(fc.array(fc.tuple(fc.nat(), fc.nat(255)), { maxLength: 3 }), fc.nat(4 * bytes.length))
    .map(([edits, end]) => {
      const copy = Buffer.from(bytes);
      for (const [at, byte] of edits) copy[at % copy.length] = byte;
      return copy.subarray(0, end);
    });

const settings = readKafkaSettings({ ADKEEP_KAFKA_BROKERS: '127.0.0.1:1' });
const findInput = (name: string) => inputs.find((input) => input.name === name);

test.each(Object.keys(VALID))('every message of %s is either stored or a dead letter', async (name) => {
  const input = findInput(name);
  // Only a source that has reports can be closed.
  if (name === 'closes') await appendReports(context, [recordReader(reportSchema)(VALID.reports)]);
  const publish = vi.fn();
  const onWritten = vi.fn();
  const { read, write } = createInputHandler({ settings, publish }, serviceContext(), input, onWritten);
  const value = fc.oneof(
    spoilt(name, input.schema).map((record) => Buffer.from(JSON.stringify(record))),
    corrupt(Buffer.from(JSON.stringify(VALID[name]))),
    corrupt(avro.Type.forSchema(input.schema).toBuffer(VALID[name])),
  );
  const values = fc.sample(value, runs(name === 'closes' ? 20 : 1000));
  await write([await read({ partition: 0, messages: values.map((value) => ({ value })) })]);
  const [stored] = onWritten.mock.lastCall;
  const [, letters] = publish.mock.lastCall;
  expect(stored + letters.length).toBe(values.length);
  expect(Math.min(stored, letters.length)).toBeGreaterThan(0);
  await closeDueDays(context);
  await loadStoreStatus(context.store);
});

test.each(['reports', 'actions'])('any body posted as %s is refused with a reason, or accounted for', async (name) => {
  const http = fastify();
  await addApi(http, serviceContext(), [createInputRoutes(inputs)]);
  onTestFinished(() => http.close());
  const batch = fc.array(fc.oneof(spoilt(name, findInput(name).schema), anyValue), { size: 'medium' });
  const body = fc.oneof(batch.map(JSON.stringify), corrupt(Buffer.from(JSON.stringify([VALID[name]]))));
  const property = fc.asyncProperty(body, async (payload) => {
    const response = await http.inject({ method: 'POST', url: `/v1/${name}`, payload });
    const { code, read, stored, duplicate, errors } = response.json();
    if (response.statusCode === 400) expect(code).toBe('invalid');
    else expect([response.statusCode, stored + duplicate + errors?.length]).toEqual([200, read]);
  });
  await fc.assert(property, runs(12));
});

/** A schema, with a value of it. */
const { typed } = fc.letrec((tie) => ({
  typed: fc.oneof(
    { maxDepth: 3 },
    fc.string({ unit: 'grapheme' }).map((value) => ['string', value]),
    fc.integer({ min: -(2 ** 52) + 1, max: 2 ** 52 - 1 }).map((value) => ['long', value]),
    fc.integer({ min: -99_999, max: 99_999 }).map((cents) => ['float', cents / 100]),
    tie('typed').map(([items, value]) => [{ type: 'array', items }, [value, value]]),
    tie('typed').map(([values, value]) => [{ type: 'map', values }, { key: value }]),
    tie('typed').map(([type, value]) => [Array.isArray(type) ? type : ['null', type], value]),
  ),
}));

test('Avro of any shape reads as it was written, and corrupt bytes never keep the reader going', () => {
  const property = fc.property(typed, fc.uint8Array(), ([schema, value], noise) => {
    const decode = createAvroDecoder(schema);
    expect(decode(avro.Type.forSchema(schema).toBuffer(value))).toEqual(value);
    try {
      decode(Buffer.from(noise));
    } catch (error) {
      expect(error.message).toMatch(/truncated|trailing|invalid|precision/i);
    }
  });
  fc.assert(property, runs(200));
});
