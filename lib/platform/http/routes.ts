/** What routes share. A route's `schema` describes it in OpenAPI; the parts of it that are zod's also check the input. */
import type {
  FastifyInstance,
  FastifyPluginAsync,
  FastifySchema,
  FastifyTypeProvider,
  RawServerDefault,
  RouteShorthandOptions,
} from 'fastify';
import * as z from 'zod';
import type { RecordSchema } from '../../../schemas/avro.ts';
import { UserError } from '../../base/errors.ts';
import { type JsonSchema, jsonSchemaOf } from '../../records/json-schema.ts';
import { LONGEST_TEXT, recordReader } from '../../records/reader.ts';
import { parseJson } from '../../records/values.ts';
import { noteRejections } from '../inputs/rejections.ts';
import type { Service } from '../process/service.ts';
import type { Access } from './tokens.ts';

/** A handler gets each part of a request with the type that zod has checked. */
interface ZodTypes extends FastifyTypeProvider {
  validator: this['schema'] extends z.ZodType ? z.output<this['schema']> : unknown;
}

/** Each file of routes exports one of these, and api.ts lists it. */
export type Routes = FastifyPluginAsync<{ ports: Service }, RawServerDefault, ZodTypes>;

/** Unless `access` says otherwise, a GET needs the token that reads, and a POST the main one. */
export const about = <Parts extends FastifySchema>(summary: string, parts = {} as Parts, access?: Access) => ({
  schema: { summary, ...parts },
  config: { access },
});

const utf8 = new TextDecoder('utf-8', { fatal: true });

export function readBody(bytes: Buffer): unknown {
  try {
    return bytes.length > 0 ? parseJson(utf8.decode(bytes)) : undefined;
  } catch (error) {
    throw new UserError('invalid', `The body is not JSON in UTF-8: ${(error as Error).message}`);
  }
}

export const byId = z.object({ id: z.string() });
export const text = z.string().max(LONGEST_TEXT).optional();

/** For a name that may be given several times in a query. */
export const texts = z.union([z.string().transform((one) => [one]), z.array(z.string())]);

const object = (properties: Record<string, JsonSchema>): JsonSchema => ({ type: 'object', properties });
const array = (items: JsonSchema): JsonSchema => ({ type: 'array', items });

const keys = z.array(z.string());

function readCursor(cursor: string, context: z.RefinementCtx): string[] {
  try {
    return keys.parse(JSON.parse(Buffer.from(cursor, 'base64url').toString()));
  } catch {
    context.addIssue('is not one that this list gave');
    return z.NEVER;
  }
}

/** A list's query. `cursor` arrives as the sort key of the last item before the page. */
export const pageQuery = z.object({
  limit: z.coerce.number().int().min(1).max(1000).default(100),
  cursor: z.string().transform(readCursor).optional(),
});

export interface Page<Item> {
  items: Item[];
  next: string | null;
}

/** Give it one more item than `limit` if there is one: that is how it knows of a next page. */
export function page<Item>(found: Item[], limit: number, keyOf: (item: Item) => string[]): Page<Item> {
  const items = found.slice(0, limit);
  const next = found.length > limit ? Buffer.from(JSON.stringify(keyOf(items[limit - 1]))).toString('base64url') : null;
  return { items, next };
}

export const pageResponse = (item: JsonSchema): JsonSchema => ({
  200: object({ items: array(item), next: { type: ['string', 'null'] } }),
});

export const BATCH_BYTES = 32 * 2 ** 20;
const BATCH_RECORDS = 100_000;

/** Batches being read or stored may add up to this, and a small one counts as a 256th of it. */
const BYTES_IN_HAND = 4 * BATCH_BYTES;
let bytesInHand = 0;

/** Turns a batch away before its body is read, so that a fast sender waits and memory does not grow. */
const backPressure: RouteShorthandOptions['onRequest'] = (request, reply, done) => {
  const declared = Number(request.headers['content-length'] ?? BATCH_BYTES);
  const bytes = Math.min(BATCH_BYTES, Math.max(BYTES_IN_HAND / 256, declared));
  if (bytesInHand + bytes > BYTES_IN_HAND) {
    const message = 'Earlier batches are still being stored. Nothing of this one was: send it again.';
    reply.code(429).header('retry-after', 1).send({ code: 'busy', message });
    return;
  }
  bytesInHand += bytes;
  reply.raw.once('close', () => {
    bytesInHand -= bytes;
  });
  done();
};

const count = { type: 'integer' };
const receipt = object({
  read: count,
  stored: count,
  duplicate: count,
  rejected: count,
  errors: array(object({ index: count, reason: { type: 'string' } })),
});

/** POST /v1/KIND takes a list of records. The valid ones are stored, and each of the others is answered with a reason. */
export function addBatchRoute<Item>(
  api: FastifyInstance,
  { store, settings, metrics }: Service,
  kind: string,
  schema: RecordSchema,
  keep: (records: Item[]) => Promise<{ stored: number; duplicate: number }>,
): void {
  const read = recordReader<Item>(schema, settings);
  const parts = { body: { ...array(jsonSchemaOf(schema)), maxItems: BATCH_RECORDS }, response: { 200: receipt } };
  const options = about(`Store ${kind}, and answer once they are durable`, parts, 'send');
  api.post(`/v1/${kind}`, { ...options, bodyLimit: BATCH_BYTES, onRequest: backPressure }, async ({ body }) => {
    if (!Array.isArray(body)) throw new UserError('invalid', `The body must be a JSON array of ${kind}.`);
    if (body.length > BATCH_RECORDS) {
      throw new UserError('too-large', `A batch holds at most ${BATCH_RECORDS} records, and this has ${body.length}.`);
    }
    const records: Item[] = [];
    const errors: { index: number; reason: string }[] = [];
    for (const [index, raw] of body.entries()) {
      try {
        records.push(read(raw));
      } catch (error) {
        if (!(error instanceof UserError)) throw error;
        errors.push({ index, reason: error.message });
      }
    }
    const { stored, duplicate } = records.length > 0 ? await keep(records) : { stored: 0, duplicate: 0 };
    const counts = { stored, duplicate, rejected: errors.length };
    for (const [outcome, amount] of Object.entries(counts)) metrics.records.inc({ kind, outcome }, amount);
    const reasons = errors.map(({ reason }) => reason);
    await noteRejections(store, { origin: 'HTTP', kind, rejected: errors.length, reasons });
    return { read: body.length, ...counts, errors };
  });
}
