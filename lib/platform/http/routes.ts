/** What the features' routes share: their type, their description in OpenAPI, and common parts of a request. */
import type { FastifyInstance, FastifyPluginAsync, FastifySchema, RawServerDefault } from 'fastify';
import type { ZodTypeProvider } from 'fastify-type-provider-zod';
import * as z from 'zod';
import type { RecordSchema } from '../../../schemas/avro.ts';
import { UserError } from '../../base/errors.ts';
import { createPlainDecoder } from '../../records/avro.ts';
import { checkJsonSize, parseJson } from '../../records/json.ts';
import { MAX_TEXT_LENGTH } from '../../records/reader.ts';
import type { ServiceContext } from '../process/service.ts';
import type { Access } from './tokens.ts';

declare module 'fastify' {
  interface FastifyContextConfig {
    /** The parts of the route that are plain JSON Schema. They appear in OpenAPI, and are not enforced. */
    documented?: FastifySchema;
  }
  interface FastifyRequest {
    /** A route that streams its answer sets this to the work that goes on, whose success the audit log waits for. */
    pendingWork?: Promise<unknown>;
  }
}

/** A feature's routes. A handler receives each part of a request with the type that its zod schema gives. */
export type Routes = FastifyPluginAsync<{ context: ServiceContext }, RawServerDefault, ZodTypeProvider>;

export const MAX_BATCH_BYTES = 32 * 2 ** 20;

/**
 * Builds a route's options. A part that is a zod schema is validated. A part that is JSON Schema, such as a record
 * that has its own reader, is only documented. By default a GET needs a viewer, and anything else an admin.
 */
export function describeRoute<Parts extends FastifySchema>(summary: string, parts = {} as Parts, access?: Access) {
  const validated: Record<string, unknown> = {};
  const documented: Record<string, unknown> = {};
  for (const [name, schema] of Object.entries(parts)) {
    (schema instanceof z.ZodType ? validated : documented)[name] = schema;
  }
  return { schema: { summary, ...(validated as Parts) }, config: { access, documented } };
}

const utf8 = new TextDecoder('utf-8', { fatal: true });

export function parseBody(bytes: Buffer): unknown {
  checkJsonSize(bytes);
  try {
    return bytes.length > 0 ? parseJson(utf8.decode(bytes)) : undefined;
  } catch (error) {
    throw new UserError('invalid', `The body is not JSON in UTF-8: ${(error as Error).message}`);
  }
}

/** The second is the type that the Avro specification names. */
const AVRO_TYPES = ['application/avro', 'avro/binary'];

/** Lets the routes of a scope also take one record as binary Avro. It is then validated just as JSON is. */
export function acceptAvro(scope: FastifyInstance, schema: RecordSchema, maxItems: number): void {
  const decode = createPlainDecoder(schema, maxItems);
  scope.addContentTypeParser(AVRO_TYPES, { parseAs: 'buffer' }, async (_: unknown, body: Buffer) => {
    try {
      return decode(body);
    } catch (error) {
      throw new UserError('invalid', `The body is not one ${schema.name} in binary Avro: ${(error as Error).message}`);
    }
  });
}

export const idParams = z.object({ id: z.string() });
export const optionalText = z.string().max(MAX_TEXT_LENGTH).optional();

/** A query parameter that may be given once or several times. */
export const repeatedText = z.union([z.string().transform((one) => [one]), z.array(z.string())]);
