/** Gives each input its `POST /v1/NAME`, which stores the valid records of a batch and explains each invalid one. */
import type { FastifyRequest } from 'fastify';
import { UserError } from '../../base/errors.ts';
import { MAX_BATCH_RECORDS } from '../../records/json.ts';
import { toJsonSchema } from '../../records/json-schema.ts';
import { recordReader } from '../../records/reader.ts';
import { type Input, readBatch } from '../inputs/input.ts';
import { withReceipt } from '../inputs/redeliveries.ts';
import { recordRejections } from '../inputs/rejections.ts';
import type { ServiceContext } from '../process/service.ts';
import { createBackpressure } from './backpressure.ts';
import { describeRoute, MAX_BATCH_BYTES, type Routes } from './routes.ts';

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

function createBatchHandler(context: ServiceContext, input: Input) {
  const kind = input.name;
  const readRecord = recordReader(input.schema, context.settings);
  return async ({ body, headers }: Pick<FastifyRequest, 'body' | 'headers'>) => {
    if (!Array.isArray(body)) throw new UserError('invalid', `The body must be a JSON array of ${kind}.`);
    const { records, errors } = await readBatch(input, context, body, readRecord);
    const save = (isRedelivery = false) => input.store(context, records, 'http', { isRedelivery });
    const saveOnce = () => withReceipt(context.store, records, headers['idempotency-key']?.toString(), save);
    const { stored = 0, duplicate = 0 } = records.length > 0 ? await (input.isVersioned ? saveOnce() : save()) : {};
    const counts = { stored, duplicate, rejected: errors.length };
    for (const [outcome, count] of Object.entries(counts)) context.metrics.records.inc({ kind, outcome }, count);
    const reasons = errors.map(({ reason }) => reason);
    await recordRejections(context.store, { origin: 'HTTP', kind, rejected: errors.length, reasons });
    return { read: body.length, ...counts, errors };
  };
}

export function createInputRoutes(inputs: Input[]): Routes {
  return async (api, { context }) => {
    api.addHook('preParsing', createBackpressure());
    for (const input of inputs.filter(({ kafkaOnly }) => !kafkaOnly)) {
      const body = { type: 'array', items: toJsonSchema(input.schema), maxItems: MAX_BATCH_RECORDS };
      const summary = `Store ${input.name}, and answer once they are durable`;
      const description = describeRoute(summary, { body, response: { 200: RECEIPT } }, 'send');
      const options = { ...description, bodyLimit: MAX_BATCH_BYTES };
      api.post(`/v1/${input.name}`, options, createBatchHandler(context, input));
    }
  };
}
