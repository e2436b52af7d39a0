/** Reads any writer's Avro into the plain values that JSON would hold, with no digit lost. */
import avro, { type ForSchemaOptions, type Schema, type Type } from 'avsc';
import { formatDay } from '../../base/day.ts';

type Convert = (value: never) => unknown;

/** A type that is read as another one, and then converted. */
class Converted extends avro.types.LogicalType {
  convert: Convert = (value) => value;
  protected _fromValue(value: never): unknown {
    return this.convert(value);
  }
}

const converted = (type: Type, convert: Convert): Type => Object.assign(new Converted(type), { convert });

/**
 * avsc believes an array's length, so a few corrupt bytes could keep it reading for minutes: past their end, or items
 * that take no bytes at all.
 */
class Item extends avro.types.LogicalType {
  leastBytes = 0;
  _read(tap: { pos: number; isValid(): boolean }): unknown {
    const start = tap.pos;
    const value = (this.underlyingType as Item)._read(tap);
    if (!tap.isValid()) throw new Error('truncated buffer');
    if (tap.pos - start < this.leastBytes) throw new Error("an array's items are empty");
    return value;
  }
}

/** A number where that is exact, and otherwise its digits. */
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

function decimalText(bytes: Buffer, scale: number): string {
  const unscaled = BigInt.asIntN(8 * bytes.length, BigInt(`0x0${bytes.toString('hex')}`));
  if (scale === 0) return String(unscaled);
  const digits = String(unscaled < 0 ? -unscaled : unscaled).padStart(scale + 1, '0');
  return `${unscaled < 0 ? '-' : ''}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}

const TICKS_PER_MS: Record<string, number> = { millis: 1, micros: 1e3, nanos: 1e6 };

/** The number that was meant: a float holds 33.3 as 33.299999237. */
const shortestFloat = (float: number): number =>
  [6, 7, 8].map((digits) => Number(float.toPrecision(digits))).find((short) => Math.fround(short) === float) ?? float;

/** As the specification says, a logical type on the wrong base is passed over. */
function converterOf({ type = '', logicalType = '', scale = 0 }): Convert | undefined {
  if (logicalType === 'date' && type === 'int') return formatDay;
  if (logicalType === 'decimal' && (type === 'bytes' || type === 'fixed')) return (bytes) => decimalText(bytes, scale);
  const [, local, unit] = (type === 'long' && /^(local-)?timestamp-(millis|micros|nanos)$/.exec(logicalType)) || [];
  // A local timestamp loses its Z, and so is read in the account's time zone.
  if (unit) return (ticks) => new Date(ticks / TICKS_PER_MS[unit]).toISOString().slice(0, local ? -1 : undefined);
}

/** `named` holds the types that the schema refers to, and gains those that it defines. */
export function avroType(schema: unknown, named: Record<string, Type> = {}): Type {
  const unions = new Set<unknown>();
  function typeHook(part: unknown, options: ForSchemaOptions): Type | undefined {
    const parse = (inner: unknown): Type => avro.Type.forSchema(inner as Schema, options);
    if (Array.isArray(part) && !unions.has(part)) {
      unions.add(part);
      const union = parse(part);
      // avsc wraps a value in its branch's name when two branches look alike, as int and double do.
      const unwrap = (value: { unwrap(): unknown } | null): unknown => value?.unwrap() ?? null;
      return union.typeName === 'union:wrapped' ? converted(union, unwrap) : union;
    }
    const node = (typeof part === 'string' ? { type: part } : part) as Record<string, unknown>;
    const convert = converterOf(node);
    if (convert) {
      const plain = parse({ ...node, logicalType: undefined });
      const type = converted(plain, convert);
      if (plain.name) named[plain.name] = type;
      return type;
    }
    if (node.type === 'long') return exactLong;
    if (node.type === 'float') return converted(new avro.types.FloatType(), shortestFloat);
    if (node.type === 'array') node.items = Object.assign(new Item(parse(node.items)), { leastBytes: 1 });
    if (node.type === 'map') node.values = new Item(parse(node.values));
  }
  // Defaults matter only to a reader's schema, and many a writer's are not of the type that avsc asks for.
  const withoutDefaults = JSON.parse(JSON.stringify(schema), (key, value) => (key === 'default' ? undefined : value));
  return avro.Type.forSchema(withoutDefaults, { typeHook, registry: named });
}
