/** Reads Parquet with hyparquet. */
import { asyncBufferFromFile, parquetMetadataAsync, parquetScan, parquetSchema, type SchemaElement } from 'hyparquet';
import { compressors } from 'hyparquet-compressors';
import { buildObjectTable } from './objects.ts';
import { BATCH_ROWS, type FileRow, type FileTable, toLocalTime } from './table.ts';

/** A row group may hold millions of rows, so it is decoded in slices. */
const SLICE_ROWS = 32 * BATCH_ROWS;

/** Warehouses write every integer as DECIMAL(38,0), which hyparquet would round to a double. */
const isWideInteger = ({ type, converted_type, scale }: SchemaElement): boolean =>
  converted_type === 'DECIMAL' && !scale && (type === 'FIXED_LEN_BYTE_ARRAY' || type === 'INT64');

/** The bytes are big-endian, in two's complement. An integer that a double cannot hold becomes text. */
function readWideInteger(cell: unknown): unknown {
  if (cell === null || cell === undefined) return cell;
  const integer =
    cell instanceof Uint8Array
      ? BigInt.asIntN(8 * cell.length, BigInt(`0x${Buffer.from(cell).toString('hex')}`))
      : cell;
  return Number.isSafeInteger(Number(integer)) ? Number(integer) : String(integer);
}

/** Returns the function that finishes a column's cells. It removes a wide integer's type, to be given its raw values. */
function prepareColumn(element: SchemaElement): (cell: unknown) => unknown {
  const { logical_type: type } = element;
  if (type?.type === 'TIMESTAMP' && !type.isAdjustedToUTC) return toLocalTime;
  if (!isWideInteger(element)) return (cell) => cell;
  element.converted_type = undefined;
  element.logical_type = undefined;
  return readWideInteger;
}

/** `source` is a path, or the bytes of a file that was gzipped. */
export async function openParquet(source: string | Buffer): Promise<FileTable> {
  const file = typeof source === 'string' ? await asyncBufferFromFile(source) : new Uint8Array(source).buffer;
  const metadata = await parquetMetadataAsync(file);
  const columns = parquetSchema(metadata).children.map(({ element }) => ({
    name: element.name,
    finish: prepareColumn(element),
  }));
  const { ranges, readColumn } = await parquetScan({ file, metadata, compressors });

  async function* readSlice(rowStart: number, rowEnd: number): AsyncGenerator<FileRow[]> {
    const cells = await Promise.all(columns.map(({ name }) => readColumn({ column: name, rowStart, rowEnd })));
    function buildRow(index: number): FileRow {
      const value: Record<string, unknown> = {};
      columns.forEach(({ name, finish }, column) => {
        value[name] = finish(cells[column][index]);
      });
      return { line: rowStart + index + 1, value };
    }
    const rowCount = rowEnd - rowStart;
    for (let start = 0; start < rowCount; start += BATCH_ROWS) {
      yield Array.from({ length: Math.min(BATCH_ROWS, rowCount - start) }, (_, offset) => buildRow(start + offset));
    }
  }

  return buildObjectTable('Parquet', async function* (onProgress) {
    for (const { rowStart, rowEnd } of ranges) {
      for (let start = rowStart; start < rowEnd; start += SLICE_ROWS) {
        onProgress?.(start / Number(metadata.num_rows));
        yield* readSlice(start, Math.min(start + SLICE_ROWS, rowEnd));
      }
    }
  });
}
