/** Encodes records in ClickHouse's RowBinary format. It knows no engine, so workers can use it. */
import type { AvroType, Field, RecordSchema } from '../../../schemas/avro.ts';
import { parseDay } from '../../base/day.ts';
import { rememberingLast } from '../../base/memoize.ts';

export interface EncodedRows {
  columns: string[];
  bytes: Uint8Array;
}

/** Writes one value at the output's position. */
export type Write = (output: Output, value: never) => void;

/** Each column's name, and how to write it. */
export type Columns = Record<string, Write>;

/** Enough for any fixed-width value, with a null marker or a length before it. */
const MARGIN = 16;

class Output {
  bytes = Buffer.allocUnsafeSlow(1 << 12);
  view = new DataView(this.bytes.buffer);
  at = 0;

  /** Makes room for `size` more bytes. Call it before reading `bytes` or `view`, which it may replace. */
  reserve(size: number): void {
    if (this.at + size + MARGIN <= this.bytes.length) return;
    const larger = Buffer.allocUnsafeSlow(2 * (this.at + size + MARGIN));
    this.bytes.copy(larger, 0, 0, this.at);
    this.bytes = larger;
    this.view = new DataView(larger.buffer);
  }
}

type Absent = null | undefined;

export function length(output: Output, count: number): void {
  output.reserve(0);
  let rest = count;
  for (; rest > 127; rest >>>= 7) output.bytes[output.at++] = (rest & 127) | 128;
  output.bytes[output.at++] = rest;
}

/** String. Short ASCII, which most ids are, is copied here: a call into Buffer costs more than the copy. */
export function text(output: Output, value: string | Absent): void {
  const size = value?.length ?? 0;
  output.reserve(3 * size);
  const { bytes, at } = output;
  let copied = 0;
  if (value && size < 64) {
    for (; copied < size && value.charCodeAt(copied) < 128; copied++) bytes[at + 1 + copied] = value.charCodeAt(copied);
  }
  if (!value || copied === size) {
    bytes[at] = size;
    output.at += size + 1;
  } else {
    length(output, Buffer.byteLength(value));
    output.at += output.bytes.write(value, output.at);
  }
}

/** Bool, UInt8. */
export function byte(output: Output, value: number | boolean | Absent): void {
  output.reserve(0);
  output.bytes[output.at++] = Number(value ?? 0);
}

/** UInt16. */
export function short(output: Output, value: number): void {
  output.reserve(0);
  output.view.setUint16(output.at, value, true);
  output.at += 2;
}

/** Int64, UInt64. */
export function long(output: Output, value: number | Absent): void {
  output.reserve(0);
  output.view.setInt32(output.at, (value ?? 0) | 0, true);
  output.view.setInt32(output.at + 4, Math.floor((value ?? 0) / 2 ** 32), true);
  output.at += 8;
}

/** Float64. */
export function double(output: Output, value: number | Absent): void {
  output.reserve(0);
  output.view.setFloat64(output.at, value ?? 0, true);
  output.at += 8;
}

/** Decimal(18, 6). Above a billion, a double is too coarse for micros, and its shortest spelling is what was meant. */
export function money(output: Output, value: number | Absent): void {
  if (value && Math.abs(value) >= 1e9) {
    const [whole, fraction = ''] = String(value).split('.');
    output.reserve(0);
    output.view.setBigInt64(output.at, BigInt(whole + fraction.padEnd(6, '0').slice(0, 6)), true);
    output.at += 8;
  } else long(output, Math.round((value ?? 0) * 1e6));
}

/** Date, from YYYY-MM-DD. Absent, or past the type's end in 2149, it is the last day: NEVER. */
export function date(output: Output, value: string | Absent): void {
  short(output, value ? dayOf(value) : 0xffff);
}

/** Within the range of a Date. */
export const dayOf = (spelled: string): number => Math.min(Math.max(parseDay(spelled), 0), 0xffff);

export const parseTime = rememberingLast(Date.parse);

/** DateTime64(3), from ISO 8601. */
export function time(output: Output, value: string | Absent): void {
  long(output, value ? parseTime(value) : 0);
}

export const nullable =
  (write: Write): Write =>
  (output, value) => {
    const isAbsent = value === null || value === undefined;
    byte(output, isAbsent);
    if (!isAbsent) write(output, value);
  };

export const array =
  (write: Write): Write =>
  (output, values: never[] | Absent) => {
    length(output, values?.length ?? 0);
    for (const value of values ?? []) write(output, value);
  };

/** Map(String, …). */
export const map =
  (write: Write): Write =>
  (output, values: Record<string, never> | Absent) => {
    length(output, Object.keys(values ?? {}).length);
    for (const key in values) {
      text(output, key);
      write(output, values[key]);
    }
  };

const FORMATS = { day: date, time, money };
const PRIMITIVES: Columns = { string: text, boolean: byte, double, float: double, int: long, long };

function writerOf(type: AvroType, format?: Field['format']): Write {
  if (Array.isArray(type)) return writerOf(type.filter((branch) => branch !== 'null')[0], format);
  if (typeof type === 'string') return format ? FORMATS[format] : PRIMITIVES[type];
  if (type.type === 'array') return array(writerOf(type.items, format));
  if (type.type === 'map') return map(writerOf(type.values, format));
  if (type.type === 'enum') return text;
  // A nested record is a Tuple.
  const fields = Object.entries(columnsOf(type));
  return (output, record) => {
    for (const [name, write] of fields) write(output, record[name]);
  };
}

/** A column for each field. An absent value is stored as zero or empty, unless its writer is wrapped in `nullable`. */
export function columnsOf(schema: RecordSchema): Columns {
  return Object.fromEntries(schema.fields.map((field) => [field.name, writerOf(field.type, field.format)]));
}

/** Columns that the records lack, or spell otherwise, computed for each row. */
export type Computed<Row> = Record<string, (row: Row, index: number) => unknown>;

export type RowEncoder<Row> = (rows: readonly Row[], computed?: Computed<Row>) => EncodedRows;

/**
 * The loop is compiled, so that each column has a call site and a property access of its own, which V8 inlines. That is
 * several times faster than walking a list of writers. Only column names, which are ours, enter the code.
 */
export function rowEncoder<Row>(columns: Columns): RowEncoder<Row> {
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
  return (rows, computed = {}) => {
    const output = new Output();
    output.reserve(rows.length * names.length * 6);
    encode(output, rows, computed);
    return { columns: names, bytes: output.bytes.subarray(0, output.at) };
  };
}
