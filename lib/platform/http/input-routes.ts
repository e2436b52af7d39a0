/** Gives each input its `POST /v1/NAME`, which stores the valid records of a batch and explains each invalid one. */
import type { onRequestHookHandler } from 'fastify';
import { UserError } from '../../base/errors.ts';
import { toJsonSchema } from '../../records/json-schema.ts';
import { recordReader } from '../../records/reader.ts';
import { type Input, readBatch } from '../inputs/input.ts';
import { recordRejections } from '../inputs/rejections.ts';
import type { ServiceContext } from '../process/service.ts';
import { describeRoute, MAX_BATCH_BYTES, type Routes } from './routes.ts';

const MAX_BATCH_RECORDS = 100_000;
const MAX_BYTES_IN_FLIGHT = 4 * MAX_BATCH_BYTES;
/** A small batch counts as this many bytes, which limits the number of batches in flight to 256. */
const MIN_COUNTED_BYTES = MAX_BYTES_IN_FLIGHT / 256;

const INTEGER = { type: 'integer' };
const RECORD_ERROR = { type: 'object', properties: { index: INTEGER, reason: { type: 'string' } } };
const RECEIPT = {
  type: 'object',
  properties: {
    read: INTEGER,
    stored: INTEGER,
    duplicate: INTEGER,
    rejected: INTEGER,
    errors: { type: 'array', items: RECORD_ERROR },
  },
};

/** The size of all the batches that this process is reading or storing. */
let bytesInFlight = 0;

/** Refuses a batch before its body is read, so that a fast sender has to wait and memory stays bounded. */
const applyBackpressure: onRequestHookHandler = (request, reply, done) => {
  const declared = Number(request.headers['content-length'] ?? MAX_BATCH_BYTES);
  const bytes = Math.min(MAX_BATCH_BYTES, Math.max(MIN_COUNTED_BYTES, declared));
  if (bytesInFlight + bytes > MAX_BYTES_IN_FLIGHT) {
    const message = 'Earlier batches are still being stored. Nothing of this one was: send it again.';
    reply.code(429).header('retry-after', 1).send({ code: 'busy', message });
    return;
  }
  bytesInFlight += bytes;
  reply.raw.once('close', () => {
    bytesInFlight -= bytes;
  });
  done();
};

function createBatchHandler(context: ServiceContext, input: Input) {
  const kind = input.name;
  const readRecord = recordReader(input.schema, context.settings);
  return async ({ body }: { body: unknown }) => {
    if (!Array.isArray(body)) throw new UserError('invalid', `The body must be a JSON array of ${kind}.`);
    if (body.length > MAX_BATCH_RECORDS) {
      const message = `A batch holds at most ${MAX_BATCH_RECORDS} records, and this has ${body.length}.`;
      throw new UserError('too-large', message);
    }
    const { records, errors } = await readBatch(input, context, body, readRecord);
    const { stored = 0, duplicate = 0 } = records.length > 0 ? await input.store(context, records, 'http') : {};
    const counts = { stored, duplicate, rejected: errors.length };
    for (const [outcome, count] of Object.entries(counts)) context.metrics.records.inc({ kind, outcome }, count);
    const reasons = errors.map(({ reason }) => reason);
    await recordRejections(context.store, { origin: 'HTTP', kind, rejected: errors.length, reasons });
    return { read: body.length, ...counts, errors };
  };
}

export function createInputRoutes(inputs: Input[]): Routes {
  return async (api, { context }) => {
    for (const input of inputs.filter(({ kafkaOnly }) => !kafkaOnly)) {
      const body = { type: 'array', items: toJsonSchema(input.schema), maxItems: MAX_BATCH_RECORDS };
      const summary = `Store ${input.name}, and answer once they are durable`;
      const description = describeRoute(summary, { body, response: { 200: RECEIPT } }, 'send');
      const options = { ...description, bodyLimit: MAX_BATCH_BYTES, onRequest: applyBackpressure };
      api.post(`/v1/${input.name}`, options, createBatchHandler(context, input));
    }
  };
}
