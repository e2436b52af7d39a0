/**
 * Encodes and decodes the values of messages, as JSON or Avro. In Confluent's wire format, a value is framed: a zero
 * byte and the four-byte id of the writer's schema come before the record.
 */
import avro, { type Schema } from 'avsc';
import type { RecordSchema } from '../../../schemas/avro.ts';
import { UserError } from '../../base/errors.ts';
import { createAvroDecoder, createPlainDecoder } from '../../records/avro.ts';
import { checkJsonSize, parseJson } from '../../records/json.ts';
import type { RegisteredSchema, SchemaRegistry } from './schema-registry.ts';

const FRAME_BYTES = 5;
/** Schema ids are signed 32-bit integers. */
const MAX_SCHEMA_ID = 2 ** 31 - 1;
/**
 * These are "{" and the first byte of a byte-order mark. In Avro both start a negative number, and none of our
 * records begins with one.
 */
const JSON_FIRST_BYTES = [0x7b, 0xef];

/** Throws when the bytes cannot be read. */
export type Decode = (value: Buffer) => unknown;

const utf8 = new TextDecoder('utf-8', { fatal: true });
const decodeJson: Decode = (value) => {
  checkJsonSize(value);
  return parseJson(utf8.decode(value));
};
const JSON_BLANKS = [...Buffer.from(' \t\r\n')];
const startsLikeJson = (value: Buffer): boolean =>
  JSON_FIRST_BYTES.includes(value.find((byte) => !JSON_BLANKS.includes(byte)) ?? 0);
const isFramed = (value: Buffer): boolean => value[0] === 0 && value.length >= FRAME_BYTES;
const failingDecoder =
  (reason: string): Decode =>
  () => {
    throw new Error(reason);
  };

function createFramedDecoder(schemas: RegisteredSchema[]): Decode {
  const { schemaType = 'AVRO' } = schemas[schemas.length - 1];
  if (schemaType === 'JSON') return (value) => decodeJson(value.subarray(FRAME_BYTES));
  if (schemaType !== 'AVRO') return failingDecoder(`its schema is ${schemaType}, and only Avro and JSON are read`);
  try {
    const texts = new Set(schemas.map(({ schema }) => schema));
    const decodeAvro = createAvroDecoder(...[...texts].map((text) => JSON.parse(text)));
    return (value) => decodeAvro(value, FRAME_BYTES);
  } catch (error) {
    return failingDecoder(`its schema is not valid Avro: ${(error as Error).message}`);
  }
}

/**
 * Decoding takes two steps. The returned function fetches the writers' schemas for a batch of values, and resolves with
 * their decoder. So a registry that is down fails the whole batch, which is retried, and never causes a dead letter.
 * `subject` tells the registry in which of its contexts to look for an id.
 */
export function createValueDecoder(
  schema: RecordSchema,
  registry?: SchemaRegistry,
  subject?: string,
): (values: Buffer[]) => Promise<Decode> {
  // Where there is a registry, unframed Avro has an unknown schema, and decoding it with ours could give wrong values.
  const decodePlainAvro: Decode = registry
    ? failingDecoder("it is not JSON, or in the registry's framing")
    : createPlainDecoder(schema);
  function decodeUnframed(value: Buffer): unknown {
    if (!startsLikeJson(value)) return decodePlainAvro(value);
    try {
      return decodeJson(value);
    } catch (error) {
      // In Avro a blank is the length of a string, so a record whose id begins with a brace starts like JSON too.
      if (registry || error instanceof UserError || !JSON_BLANKS.includes(value[0])) throw error;
      return decodePlainAvro(value);
    }
  }
  if (!registry) return async () => decodeUnframed;

  const cache = new Map<number, Decode>();
  return async (values) => {
    // An unknown id is not cached beyond this batch, because its schema may be registered later.
    const decoders = new Map(cache);
    for (const value of values) {
      const id = isFramed(value) ? value.readUInt32BE(1) : undefined;
      if (id === undefined || decoders.has(id)) continue;
      try {
        // A registry answers a larger id without an error code, which would look like an outage.
        if (id > MAX_SCHEMA_ID) throw new UserError('not-found', `${id} is not a schema's id`);
        cache.set(id, createFramedDecoder(await registry.fetchSchemas(id, subject)));
        decoders.set(id, cache.get(id) as Decode);
      } catch (error) {
        if (!(error instanceof UserError)) throw error;
        decoders.set(id, failingDecoder(error.message));
      }
    }
    return (value) => (isFramed(value) ? (decoders.get(value.readUInt32BE(1)) as Decode) : decodeUnframed)(value);
  };
}

/** Writes framed Avro where there is a registry, and JSON where there is none. */
export async function createValueEncoder(
  schema: RecordSchema,
  topic: string,
  registry?: SchemaRegistry,
): Promise<(record: unknown) => Buffer> {
  if (!registry) return (record) => Buffer.from(JSON.stringify(record));
  const type = avro.Type.forSchema(schema as Schema);
  const frame = Buffer.alloc(FRAME_BYTES);
  frame.writeUInt32BE(await registry.register(`${topic}-value`, schema), 1);
  return (record) => Buffer.concat([frame, type.toBuffer(record)]);
}
