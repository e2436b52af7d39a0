/** Encodes records in ClickHouse's RowBinary format. It does no I/O, so worker threads can use it. */
import type { AvroType, Field, RecordSchema } from '../../../schemas/avro.ts';
import { parseDay } from '../../base/day.ts';
import { memoizeLast } from '../../base/memoize.ts';

export interface EncodedRows {
  columns: string[];
  bytes: Uint8Array;
  /** It is RowBinary unless given. */
  format?: 'Native';
  /** Leaves rows with equal keys to a later merge. Collapsing them at once is about a third of an insert's time. */
  keepsDuplicates?: boolean;
}

/** Joins some rows of one encoder. */
export const concatRows = (parts: EncodedRows[]): EncodedRows =>
  parts.length === 1 ? parts[0] : { ...parts[0], bytes: Buffer.concat(parts.map(({ bytes }) => bytes)) };

/** Writes one value at the output's position. */
export type ValueWriter = (output: Output, value: never) => void;

/** Each column's name, and how to write it. */
export type ColumnWriters = Record<string, ValueWriter>;

/** Enough for any fixed-width value, with a null marker or a length before it. */
const MARGIN = 16;

export class Output {
  bytes = Buffer.allocUnsafeSlow(1 << 12);
  view = new DataView(this.bytes.buffer);
  at = 0;

  /** Makes room for `size` more bytes. Call it before reading `bytes` or `view`, which it may replace. */
  reserve(size: number): void {
    if (this.at + size + MARGIN <= this.bytes.length) return;
    const larger = Buffer.allocUnsafeSlow(2 * this.at + size + MARGIN);
    this.bytes.copy(larger, 0, 0, this.at);
    this.bytes = larger;
    this.view = new DataView(larger.buffer);
  }
}

type Absent = null | undefined;

/** The last day that a Date column can hold, in 2149, counted from 1970. */
const MAX_DATE = 0xffff;
/** Strings shorter than this are copied by hand when they are ASCII. */
const SHORT_STRING = 64;
/** The buffer starts with room for rows like the last ones, up to this size, so that it seldom has to grow. */
const MAX_GUESSED_ROW_BYTES = 4096;

/** Writes the length of a string, array or map, as an unsigned LEB128 integer. */
export function writeLength(output: Output, count: number): void {
  output.reserve(0);
  let rest = count;
  for (; rest > 127; rest >>>= 7) output.bytes[output.at++] = (rest & 127) | 128;
  output.bytes[output.at++] = rest;
}

/** Writes a String. Most ids are short ASCII, and copying those here is faster than a call into Buffer. */
export function text(output: Output, value: string | Absent): void {
  const size = value?.length ?? 0;
  output.reserve(3 * size);
  const { bytes, at } = output;
  let copied = 0;
  if (value && size < SHORT_STRING) {
    for (; copied < size && value.charCodeAt(copied) < 128; copied++) bytes[at + 1 + copied] = value.charCodeAt(copied);
  }
  if (!value || copied === size) {
    bytes[at] = size;
    output.at += size + 1;
  } else {
    writeLength(output, Buffer.byteLength(value));
    output.at += output.bytes.write(value, output.at);
  }
}

/** Writes a Bool or a UInt8. */
export function byte(output: Output, value: number | boolean | Absent): void {
  output.reserve(0);
  output.bytes[output.at++] = Number(value ?? 0);
}

/** Writes a UInt16. */
export function short(output: Output, value: number): void {
  output.reserve(0);
  output.view.setUint16(output.at, value, true);
  output.at += 2;
}

/** Writes an Int64 or a UInt64. */
export function long(output: Output, value: number | Absent): void {
  output.reserve(0);
  output.view.setInt32(output.at, (value ?? 0) | 0, true);
  output.view.setInt32(output.at + 4, Math.floor((value ?? 0) / 2 ** 32), true);
  output.at += 8;
}

/** Writes a Float64. */
export function double(output: Output, value: number | Absent): void {
  output.reserve(0);
  output.view.setFloat64(output.at, value ?? 0, true);
  output.at += 8;
}

/** Writes a Decimal(18, 6). Above a billion, multiplying by 1e6 would lose micros, so the decimal digits are used. */
export function money(output: Output, value: number | Absent): void {
  if (value && Math.abs(value) >= 1e9) {
    const [whole, fraction = ''] = String(value).split('.');
    output.reserve(0);
    output.view.setBigInt64(output.at, BigInt(whole + fraction.padEnd(6, '0').slice(0, 6)), true);
    output.at += 8;
  } else long(output, Math.round((value ?? 0) * 1e6));
}

/** Writes a Date from YYYY-MM-DD. An absent date becomes the last day, which stands for "never". */
export function date(output: Output, value: string | Absent): void {
  short(output, value ? toDateValue(value) : MAX_DATE);
}

/** Parses YYYY-MM-DD, and clamps it to the range of a Date column. */
export const toDateValue = (isoDate: string): number => Math.min(Math.max(parseDay(isoDate), 0), MAX_DATE);

export const parseTime = memoizeLast(Date.parse);

/** Writes a DateTime64(3) from ISO 8601. */
export function time(output: Output, value: string | Absent): void {
  long(output, value ? parseTime(value) : 0);
}

export const nullable =
  (write: ValueWriter): ValueWriter =>
  (output, value) => {
    const isAbsent = value === null || value === undefined;
    byte(output, isAbsent);
    if (!isAbsent) write(output, value);
  };

export const array =
  (write: ValueWriter): ValueWriter =>
  (output, values: never[] | Absent) => {
    writeLength(output, values?.length ?? 0);
    for (const value of values ?? []) write(output, value);
  };

const NUMBER_BYTES = { UInt8: 1, UInt16: 2, UInt32: 4, Float32: 4, Float64: 8 };

/** Writes an array of numbers, several times faster than `array` does. */
export const numbers =
  (type: keyof typeof NUMBER_BYTES): ValueWriter =>
  (output, values: Float64Array) => {
    const size = NUMBER_BYTES[type];
    writeLength(output, values.length);
    output.reserve(size * values.length);
    const { view, at } = output;
    for (let index = 0; index < values.length; index++) {
      if (type === 'Float32') view.setFloat32(at + size * index, values[index], true);
      else if (type === 'Float64') view.setFloat64(at + size * index, values[index], true);
      else if (type === 'UInt32') view.setUint32(at + size * index, values[index], true);
      else if (type === 'UInt16') view.setUint16(at + size * index, values[index], true);
      else view.setUint8(at + index, values[index]);
    }
    output.at += size * values.length;
  };

/** Writes a Map whose keys are strings. */
export const map =
  (write: ValueWriter): ValueWriter =>
  (output, values: Record<string, never> | Absent) => {
    writeLength(output, Object.keys(values ?? {}).length);
    for (const key in values) {
      text(output, key);
      write(output, values[key]);
    }
  };

/** Writes a record's fields as a Tuple. It is compiled for the same reason as `rowEncoder`. */
export function tuple(fields: ColumnWriters): ValueWriter {
  const names = Object.keys(fields);
  const writes = names.map((name) => `write_${name}(output, record.${name});`);
  const code = `return (output, record) => { ${writes.join('\n')} }`;
  return new Function(...names.map((name) => `write_${name}`), code)(...Object.values(fields));
}

const FORMATS = { day: date, time, money, currency: text, signal: double };
const PRIMITIVES: ColumnWriters = { string: text, boolean: byte, double, float: double, int: long, long };

function createWriter(type: AvroType, format?: Field['format']): ValueWriter {
  if (Array.isArray(type)) return createWriter(type.filter((branch) => branch !== 'null')[0], format);
  if (typeof type === 'string') return format ? FORMATS[format] : PRIMITIVES[type];
  if (type.type === 'array') return array(createWriter(type.items, format));
  if (type.type === 'map') return map(createWriter(type.values, format));
  if (type.type === 'enum') return text;
  return tuple(schemaWriters(type));
}

/** Gives a writer for each field. An absent value is stored as zero or empty, unless its writer is wrapped in `nullable`. */
export function schemaWriters(schema: RecordSchema): ColumnWriters {
  return Object.fromEntries(schema.fields.map((field) => [field.name, createWriter(field.type, field.format)]));
}

/** Computes, for each row, the columns that the records lack or hold in another form. */
export type ComputedColumns<Row> = Record<string, (row: Row, index: number) => unknown>;

/** Given an `output`, it appends to that, and returns all the rows in it. */
export type RowEncoder<Row> = (rows: readonly Row[], computed?: ComputedColumns<Row>, output?: Output) => EncodedRows;

/**
 * The loop is compiled, so that each column has a call site and a property access of its own, which V8 inlines. That is
 * several times faster than walking a list of writers. Only column names, which are ours, enter the code.
 */
export function rowEncoder<Row>(columns: ColumnWriters): RowEncoder<Row> {
  const names = Object.keys(columns);
  const declarations = names.map((name) => `const compute_${name} = computed.${name};`);
  const writes = names.map(
    (name) => `write_${name}(output, compute_${name} ? compute_${name}(row, index) : row.${name});`,
  );
  const encode = new Function(
    ...names.map((name) => `write_${name}`),
    `return (output, rows, computed) => {
      ${declarations.join('\n')}
      for (let index = 0; index < rows.length; index++) { const row = rows[index]; ${writes.join('\n')} }
    }`,
  )(...Object.values(columns));
  let rowBytes = 0;
  return (rows, computed = {}, output = new Output()) => {
    const start = output.at;
    output.reserve(rows.length * rowBytes);
    encode(output, rows, computed);
    if (rows.length > 0)
      rowBytes = Math.min(MAX_GUESSED_ROW_BYTES, Math.ceil((1.1 * (output.at - start)) / rows.length));
    return { columns: names, bytes: output.bytes.subarray(0, output.at) };
  };
}
