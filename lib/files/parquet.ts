import { type AsyncBuffer, asyncBufferFromFile, parquetMetadataAsync, parquetReadObjects } from 'hyparquet';
import { compressors } from 'hyparquet-compressors';
import { objectTable } from './objects.ts';
import { BATCH_ROWS, type Table, wallTime } from './table.ts';

/** Reads a row group at a time, from a path or from bytes that were unpacked. */
export async function parquetTable(source: string | Buffer): Promise<Table> {
  const file: AsyncBuffer =
    typeof source === 'string' ? await asyncBufferFromFile(source) : new Uint8Array(source).buffer;
  const metadata = await parquetMetadataAsync(file);
  const zoneless = metadata.schema.filter(
    ({ logical_type: type }) => type?.type === 'TIMESTAMP' && !type.isAdjustedToUTC,
  );
  return objectTable('Parquet', async function* (onShare) {
    let line = 0;
    for (const group of metadata.row_groups) {
      const range = { rowStart: line, rowEnd: line + Number(group.num_rows) };
      const objects = await parquetReadObjects({ file, metadata, compressors, ...range });
      for (const { name } of zoneless) for (const object of objects) object[name] = wallTime(object[name]);
      for (let at = 0; at < objects.length; at += BATCH_ROWS) {
        yield objects.slice(at, at + BATCH_ROWS).map((value) => ({ line: ++line, value }));
        onShare?.(line / Number(metadata.num_rows));
      }
    }
  });
}
