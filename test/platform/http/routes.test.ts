import avro from 'avsc';
import fastify from 'fastify';
import { expect, test } from 'vitest';
import { acceptAvro } from '../../../lib/platform/http/routes.ts';
import { auctionRequestSchema } from '../../../schemas/generated.ts';

const http = fastify();
acceptAvro(http, auctionRequestSchema, 5);
http.post('/', async ({ body }) => body);

const post = async (payload, type = 'application/avro') =>
  (await http.inject({ method: 'POST', url: '/', headers: { 'content-type': type }, payload })).json();
const encode = (record, schema = auctionRequestSchema) => avro.Type.forSchema(schema).toBuffer(record);

const ad = { unit_id: 'café', bid: 1.5, pctr: 0.25 };
const request = { id: 'r', slots: 1, user: { age: 30, city: 'Oslo', member: true }, candidates: [ad] };

test("an Avro body is read in today's schema, and in that of the first release", async () => {
  const current = { ...request, arm: 'control', candidates: [{ ...ad, reserve: 0.5 }] };
  const firstSchema = JSON.parse(JSON.stringify(auctionRequestSchema), (key, value) =>
    key === 'fields' ? value.filter(({ since }) => !since) : value,
  );
  expect(await post(encode(current))).toMatchObject(current);
  expect(await post(encode(request, firstSchema))).toMatchObject(request);
  expect(await post(encode(current), 'avro/binary')).toMatchObject(current);
});

test('an Avro body that is cut short, too long or not Avro is refused with the cause', async () => {
  const whole = encode(request);
  const refusal = async (payload) => (await post(payload)).message;
  expect(await refusal(whole.subarray(0, -1))).toContain('not one AuctionRequest in binary Avro: truncated');
  expect(await refusal(Buffer.concat([whole, whole]))).toContain('trailing data');
  expect(await refusal(encode({ ...request, candidates: Array(3).fill(ad) }))).toContain('more than 5 items');
  expect(await refusal(JSON.stringify(request))).toContain('not one AuctionRequest in binary Avro');
});
