/** A message's value. In Confluent's framing it is a zero byte, the id of the writer's schema in four, then the record. */
import avro, { type Schema, type Type } from 'avsc';
import type { RecordSchema } from '../../../schemas/avro.ts';
import { UserError } from '../../base/errors.ts';
import { parseJson } from '../../records/values.ts';
import { avroType } from './avro.ts';
import type { RegisteredSchema, Registry } from './schema-registry.ts';

const FRAME_BYTES = 5;
/** "{" and the first byte of a byte-order mark. As Avro both are negative, which no record of ours starts with. */
const JSON_STARTS = [0x7b, 0xef];

/** Throws when the bytes cannot be read. */
export type Decode = (value: Buffer) => unknown;

const utf8 = new TextDecoder('utf-8', { fatal: true });
const decodeJson: Decode = (value) => parseJson(utf8.decode(value));
const isFramed = (value: Buffer): boolean => value[0] === 0 && value.length >= FRAME_BYTES;
const refuse =
  (reason: string): Decode =>
  () => {
    throw new Error(reason);
  };

function framedDecoder(schemas: RegisteredSchema[]): Decode {
  const { schemaType = 'AVRO' } = schemas[schemas.length - 1];
  if (schemaType === 'JSON') return (value) => decodeJson(value.subarray(FRAME_BYTES));
  if (schemaType !== 'AVRO') return refuse(`its schema is ${schemaType}, and only Avro and JSON are read`);
  try {
    const named: Record<string, Type> = {};
    const texts = new Set(schemas.map(({ schema }) => schema));
    const [type] = [...texts].map((text) => avroType(JSON.parse(text), named)).slice(-1);
    return (value) => type.fromBuffer(value.subarray(FRAME_BYTES));
  } catch (error) {
    return refuse(`its schema is not valid Avro: ${(error as Error).message}`);
  }
}

/**
 * Gives a function that fetches the writers' schemas that some values need, and resolves with their decoder. So a
 * registry that is down fails the fetch, which is retried, and is never mistaken for a bad message.
 */
export function valueDecoder(schema: RecordSchema, registry?: Registry): (values: Buffer[]) => Promise<Decode> {
  const ours = avroType(schema);
  // With a registry, Avro without a frame is in a schema that we cannot know, and ours might read it wrongly.
  const plainAvro: Decode = registry
    ? refuse("it is not JSON, or in the registry's framing")
    : (value) => ours.fromBuffer(value);
  const decodeBare: Decode = (value) => (JSON_STARTS.includes(value[0]) ? decodeJson : plainAvro)(value);
  if (!registry) return async () => decodeBare;

  const known = new Map<number, Decode>();
  return async (values) => {
    // An id that is unknown now is asked for again with the next batch.
    const decoders = new Map(known);
    for (const value of values) {
      const id = isFramed(value) ? value.readUInt32BE(1) : undefined;
      if (id === undefined || decoders.has(id)) continue;
      try {
        // Ids are 32-bit integers with a sign, and a registry answers a larger one with no error code.
        if (id >= 2 ** 31) throw new UserError('not-found', `${id} is not a schema's id`);
        known.set(id, framedDecoder(await registry.schemas(id)));
        decoders.set(id, known.get(id) as Decode);
      } catch (error) {
        if (!(error instanceof UserError)) throw error;
        decoders.set(id, refuse(error.message));
      }
    }
    return (value) => (isFramed(value) ? (decoders.get(value.readUInt32BE(1)) as Decode) : decodeBare)(value);
  };
}

/** Writes framed Avro where there is a registry, and JSON where there is none. */
export async function valueEncoder(
  schema: RecordSchema,
  topic: string,
  registry?: Registry,
): Promise<(record: unknown) => Buffer> {
  if (!registry) return (record) => Buffer.from(JSON.stringify(record));
  const type = avro.Type.forSchema(schema as Schema);
  const frame = Buffer.alloc(FRAME_BYTES);
  frame.writeUInt32BE(await registry.register(`${topic}-value`, schema), 1);
  return (record) => Buffer.concat([frame, type.toBuffer(record)]);
}
