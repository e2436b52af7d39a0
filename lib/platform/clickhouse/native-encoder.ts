/**
 * Encodes records as one block of ClickHouse's Native format, which holds them column by column. ClickHouse reads a
 * LowCardinality value from RowBinary very slowly, so rows that have several load in a quarter of the time this way.
 */
import { mapValues } from 'es-toolkit';
import {
  byte,
  date,
  double,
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

/** Takes the writers of single values, or `'numberMap'` for a map from text to numbers. */
export function nativeEncoder<Row>(writers: Record<string, ValueWriter | 'numberMap'>): RowEncoder<Row> {
  const columns = mapValues(writers, (write) =>
    write === 'numberMap' ? createNumberMapColumn() : createPlainColumn(write),
  );
  const names = Object.keys(columns);
  const fillColumns = rowEncoder<Row>(mapValues(columns, ({ write }) => write));
  return (rows, computed) => {
    for (const { streams } of Object.values(columns)) for (const stream of streams) stream.at = 0;
    fillColumns(rows, computed);
    const parts = [toBytes(writeLength, names.length), toBytes(writeLength, rows.length)];
    for (const [name, { type, streams }] of Object.entries(columns)) {
      parts.push(toBytes(text, name), toBytes(text, type), ...streams.map(({ bytes, at }) => bytes.subarray(0, at)));
    }
    return { format: 'Native', columns: names, bytes: Buffer.concat(rows.length > 0 ? parts : []) };
  };
}

function toBytes<Value>(write: (output: Output, value: Value) => void, value: Value): Buffer {
  const output = new Output();
  write(output, value);
  return output.bytes.subarray(0, output.at);
}
