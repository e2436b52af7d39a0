import { asyncBufferFromFile, parquetScan, parquetSchema } from 'hyparquet';
import { compressors } from 'hyparquet-compressors';
import { objectTable } from './objects.ts';
import { BATCH_ROWS, type Row, type Table, wallTime } from './table.ts';

/** A row group may hold millions of rows, so it is decoded in slices. */
const SLICE_ROWS = 32 * BATCH_ROWS;

/** Reads from a path, or from bytes that were unpacked. */
export async function parquetTable(source: string | Buffer): Promise<Table> {
  const file = typeof source === 'string' ? await asyncBufferFromFile(source) : new Uint8Array(source).buffer;
  const { metadata, ranges, readColumn } = await parquetScan({ file, compressors });
  const columns = parquetSchema(metadata).children.map(({ element: { name, logical_type: type } }) => ({
    name,
    hasNoZone: type?.type === 'TIMESTAMP' && !type.isAdjustedToUTC,
  }));

  async function* slice(rowStart: number, rowEnd: number): AsyncGenerator<Row[]> {
    const cells = await Promise.all(columns.map(({ name }) => readColumn({ column: name, rowStart, rowEnd })));
    const rowAt = (at: number): Row => {
      const value: Record<string, unknown> = {};
      columns.forEach(({ name, hasNoZone }, column) => {
        value[name] = hasNoZone ? wallTime(cells[column][at]) : cells[column][at];
      });
      return { line: rowStart + at + 1, value };
    };
    for (let at = 0; at < rowEnd - rowStart; at += BATCH_ROWS) {
      yield Array.from({ length: Math.min(BATCH_ROWS, rowEnd - rowStart - at) }, (_, row) => rowAt(at + row));
    }
  }

  return objectTable('Parquet', async function* (onShare) {
    for (const { rowStart, rowEnd } of ranges) {
      for (let start = rowStart; start < rowEnd; start += SLICE_ROWS) {
        onShare?.(start / Number(metadata.num_rows));
        yield* slice(start, Math.min(start + SLICE_ROWS, rowEnd));
      }
    }
  });
}
