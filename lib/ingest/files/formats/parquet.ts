/** Reads Parquet with hyparquet. */
import { asyncBufferFromFile, parquetScan, parquetSchema } from 'hyparquet';
import { compressors } from 'hyparquet-compressors';
import { buildObjectTable } from './objects.ts';
import { BATCH_ROWS, type FileRow, type FileTable, toLocalTime } from './table.ts';

/** A row group may hold millions of rows, so it is decoded in slices. */
const SLICE_ROWS = 32 * BATCH_ROWS;

/** `source` is a path, or the bytes of a file that was gzipped. */
export async function openParquet(source: string | Buffer): Promise<FileTable> {
  const file = typeof source === 'string' ? await asyncBufferFromFile(source) : new Uint8Array(source).buffer;
  const { metadata, ranges, readColumn } = await parquetScan({ file, compressors });
  const columns = parquetSchema(metadata).children.map(({ element: { name, logical_type: type } }) => ({
    name,
    isLocalTime: type?.type === 'TIMESTAMP' && !type.isAdjustedToUTC,
  }));

  async function* readSlice(rowStart: number, rowEnd: number): AsyncGenerator<FileRow[]> {
    const cells = await Promise.all(columns.map(({ name }) => readColumn({ column: name, rowStart, rowEnd })));
    function buildRow(index: number): FileRow {
      const value: Record<string, unknown> = {};
      columns.forEach(({ name, isLocalTime }, column) => {
        value[name] = isLocalTime ? toLocalTime(cells[column][index]) : cells[column][index];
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
