/** Decodes Avro from any writer into the plain values that JSON would hold, without losing a digit. */
import avro, { type ForSchemaOptions, type Schema, type Type } from 'avsc';
import type { Field, RecordSchema } from '../../schemas/avro.ts';
import { type Convert, findLogicalConverter } from './logical-types.ts';

/** A type that is decoded as its underlying type, and then passed through a function. */
class ConvertedType extends avro.types.LogicalType {
  readonly convert: Convert;

  constructor(underlyingType: Type, convert: Convert) {
    super(underlyingType);
    this.convert = convert;
  }

  protected _fromValue(value: never): unknown {
    return this.convert(value);
  }
}

/** Decodes a long as a number where that is exact, and otherwise as a string of its digits. */
const exactLong = avro.types.LongType.__with({
  fromBuffer(bytes: Buffer) {
    const long = bytes.readBigInt64LE();
    return Number.isSafeInteger(Number(long)) ? Number(long) : String(long);
  },
  toBuffer: (long: number) => Buffer.from(BigInt64Array.of(BigInt(long)).buffer),
  fromJSON: Number,
  toJSON: Number,
  isValid: Number.isInteger,
  compare: (left: number, right: number) => Math.sign(left - right),
});

/** A float holds 33.3 as 33.299999237. The shortest decimal that gives the same float is what the writer meant. */
const shortenFloat = (float: number): number =>
  [6, 7, 8].map((digits) => Number(float.toPrecision(digits))).find((short) => Math.fround(short) === float) ?? float;

/** avsc wraps a union's value in the name of its branch when two branches look alike, as int and double do. */
const unwrapBranch = (value: { unwrap(): unknown } | null): unknown => value?.unwrap() ?? null;

/** Defaults matter only in a reader's schema, and avsc refuses many that other writers allow. */
const removeDefaults = (schema: unknown): Schema =>
  JSON.parse(JSON.stringify(schema), (key, value) => (key === 'default' ? undefined : value));

/** Parses the schemas in order, and returns the type of the last. Each array item and map value passes `onItem`. */
function parseSchemas(schemas: unknown[], onItem: Convert): Type {
  const namedTypes: Record<string, Type> = {};
  const seenUnions = new Set<unknown>();

  /** avsc calls this for every part of a schema, and parses the part as usual if it returns undefined. */
  function typeHook(part: unknown, options: ForSchemaOptions): Type | undefined {
    const parse = (inner: unknown): Type => avro.Type.forSchema(inner as Schema, options);
    if (Array.isArray(part) && !seenUnions.has(part)) {
      seenUnions.add(part);
      const union = parse(part);
      return union.typeName === 'union:wrapped' ? new ConvertedType(union, unwrapBranch) : union;
    }
    const node = (typeof part === 'string' ? { type: part } : part) as Record<string, unknown>;
    const convert = findLogicalConverter(node);
    if (convert) {
      const underlyingType = parse({ ...node, logicalType: undefined, 'connect.name': undefined });
      const type = new ConvertedType(underlyingType, convert);
      if (underlyingType.name) namedTypes[underlyingType.name] = type;
      return type;
    }
    if (node.type === 'long') return exactLong;
    if (node.type === 'float') return new ConvertedType(avro.Type.forSchema('float'), shortenFloat);
    if (node.type === 'array') node.items = new ConvertedType(parse(node.items), onItem);
    if (node.type === 'map') node.values = new ConvertedType(parse(node.values), onItem);
  }

  const types = schemas.map((schema) =>
    avro.Type.forSchema(removeDefaults(schema), { typeHook, registry: namedTypes }),
  );
  return types[types.length - 1];
}

/** Decodes the record that runs from `start` to the end of the bytes. */
type Decode = (bytes: Buffer, start?: number) => unknown;

/** `maxItems` limits the items of all the arrays and maps in a message together. */
function createLimitedDecoder(schemas: unknown[], maxItems: number): Decode {
  // avsc trusts the length of an array or a map, so a few corrupt bytes could keep it reading for minutes. Every item
  // that holds data takes at least one byte, so the size of the message is a limit on their number.
  let size = 0;
  let items = 0;
  const type = parseSchemas(schemas, (item) => {
    if (++items > size) throw new Error('it has more items than bytes, so it is truncated or its items are empty');
    if (items > maxItems) throw new Error(`its lists and maps have more than ${maxItems} items`);
    return item;
  });
  return (bytes, start = 0) => {
    size = bytes.length - start;
    items = 0;
    const { value, offset } = type.decode(bytes, start);
    if (offset !== bytes.length) throw new Error(offset < 0 ? 'truncated buffer' : 'trailing data');
    return value;
  };
}

/** Builds a decoder for the last of the schemas. Any before it define the named types that it refers to. */
export const createAvroDecoder = (...schemas: unknown[]): Decode =>
  createLimitedDecoder(schemas, Number.POSITIVE_INFINITY);

/** Plain Avro does not name its schema. It is read with today's, or else with ours as the first release published it. */
export function createPlainDecoder(
  schema: RecordSchema,
  maxItems = Number.POSITIVE_INFINITY,
): (bytes: Buffer) => unknown {
  const dropAddedFields = (key: string, value: Field[]): Field[] =>
    key === 'fields' ? value.filter(({ since }) => !since) : value;
  const originalSchema = JSON.parse(JSON.stringify(schema, dropAddedFields));
  // A producer keeps to one schema, so the decoder that last worked is tried first.
  let decoders = [schema, originalSchema].map((version) => createLimitedDecoder([version], maxItems));
  return (bytes) => {
    try {
      return decoders[0](bytes);
    } catch (error) {
      try {
        const record = decoders[1](bytes);
        decoders = decoders.toReversed();
        return record;
      } catch {
        throw error;
      }
    }
  };
}
