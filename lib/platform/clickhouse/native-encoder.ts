/**
 * Encodes records as one block of ClickHouse's Native format, which holds them column by column. ClickHouse reads a
 * LowCardinality value from RowBinary very slowly, so rows that have several load in a quarter of the time this way.
 */
import { mapValues } from 'es-toolkit';
import {
  byte,
  type ComputedColumns,
  date,
  double,
  type EncodedRows,
  long,
  money,
  Output,
  type RowEncoder,
  rowEncoder,
  short,
  text,
  time,
  type ValueWriter,
  writeLength,
} from './row-binary.ts';

/** A column that is being filled. ClickHouse casts its type to that of the table's column. */
interface Column {
  type: string;
  /** The column's bytes are these, one after another. */
  streams: Output[];
  /** Appends to the streams, and ignores the output that it is given. */
  write: ValueWriter;
}

/** A single value has the same bytes in both formats. */
const TYPES = new Map<ValueWriter, string>([
  [text, 'String'],
  [byte, 'UInt8'],
  [short, 'UInt16'],
  [long, 'Int64'],
  [double, 'Float64'],
  [money, 'Decimal(18, 6)'],
  [date, 'Date'],
  [time, "DateTime64(3, 'UTC')"],
]);

function createPlainColumn(write: ValueWriter): Column {
  const type = TYPES.get(write);
  if (!type) throw new Error(`The Native encoder has no type for the writer "${write.name}"`);
  const values = new Output();
  return { type, streams: [values], write: (_, value) => write(values, value) };
}

/** A Map is the number of entries up to each row's end, then all the keys, and then all the values. */
function createNumberMapColumn(): Column {
  const [ends, keys, values] = [new Output(), new Output(), new Output()];
  function write(_: Output, entries: Record<string, number> | null | undefined): void {
    for (const key in entries) {
      text(keys, key);
      double(values, entries[key]);
    }
    long(ends, values.at / Float64Array.BYTES_PER_ELEMENT);
  }
  return { type: 'Map(String, Float64)', streams: [ends, keys, values], write };
}

/** An Array is the number of elements up to each row's end, and then all the elements. */
function createTextListColumn(): Column {
  const [ends, texts] = [new Output(), new Output()];
  let count = 0;
  function write(_: Output, values: string[]): void {
    count = (ends.at > 0 ? count : 0) + values.length;
    for (const value of values) text(texts, value);
    long(ends, count);
  }
  return { type: 'Array(String)', streams: [ends, texts], write };
}

/** A Nullable is a byte for each row, which is 1 for null, and then all the values. */
function createOptionalNumberColumn(): Column {
  const [nulls, values] = [new Output(), new Output()];
  function write(_: Output, value: number | null): void {
    byte(nulls, value === null);
    double(values, value);
  }
  return { type: 'Nullable(Float64)', streams: [nulls, values], write };
}

const COMPOSITE_COLUMNS = {
  numberMap: createNumberMapColumn,
  textList: createTextListColumn,
  optionalNumber: createOptionalNumberColumn,
};

/** For each column, the writer of a single value or the name of a composite type. */
type NativeWriters = Record<string, ValueWriter | keyof typeof COMPOSITE_COLUMNS>;

/** A block that is filled a few rows at a time. Its memory is reused. */
export interface NativeBlock<Row> {
  clear(): void;
  append(rows: readonly Row[], computed?: ComputedColumns<Row>): void;
  /** Returns a copy of the rows that were appended since it was cleared. */
  encode(): EncodedRows;
}

export function createNativeBlock<Row>(writers: NativeWriters): NativeBlock<Row> {
  const columns = mapValues(writers, (write) =>
    typeof write === 'string' ? COMPOSITE_COLUMNS[write]() : createPlainColumn(write),
  );
  const names = Object.keys(columns);
  const fillColumns = rowEncoder<Row>(mapValues(columns, ({ write }) => write));
  const unused = new Output();
  let rowCount = 0;
  return {
    clear() {
      rowCount = 0;
      for (const { streams } of Object.values(columns)) for (const stream of streams) stream.at = 0;
    },
    append(rows, computed) {
      rowCount += rows.length;
      fillColumns(rows, computed, unused);
    },
    encode() {
      const parts = [toBytes(writeLength, names.length), toBytes(writeLength, rowCount)];
      for (const [name, { type, streams }] of Object.entries(columns)) {
        parts.push(toBytes(text, name), toBytes(text, type), ...streams.map(({ bytes, at }) => bytes.subarray(0, at)));
      }
      return { format: 'Native', columns: names, bytes: Buffer.concat(rowCount > 0 ? parts : []) };
    },
  };
}

export function nativeEncoder<Row>(writers: NativeWriters): RowEncoder<Row> {
  const block = createNativeBlock<Row>(writers);
  return (rows, computed) => {
    block.clear();
    block.append(rows, computed);
    return block.encode();
  };
}

function toBytes<Value>(write: (output: Output, value: Value) => void, value: Value): Buffer {
  const output = new Output();
  write(output, value);
  return output.bytes.subarray(0, output.at);
}
