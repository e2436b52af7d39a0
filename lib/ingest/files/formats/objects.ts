/** Presents rows that are objects, as in JSON and Parquet, as a table whose columns are dotted paths. */
import { pathGetter } from '../../../records/mapping.ts';
import { isObject } from '../../../records/values.ts';
import type { FileRow, FileTable, RowBatches } from './table.ts';

const MAX_DEPTH = 8;

function listPaths(value: unknown, depth = 0): string[] {
  if (!isObject(value) || value instanceof Date || depth > MAX_DEPTH) return [];
  return Object.entries(value).flatMap(([key, child]) => {
    const childPaths = listPaths(child, depth + 1);
    return childPaths.length > 0 ? childPaths.map((path) => `${key}.${path}`) : [key];
  });
}

/** The columns are the paths that occur in the first batch of rows. */
export async function buildObjectTable(format: string, rows: RowBatches): Promise<FileTable> {
  let sample: FileRow[] = [];
  for await (const batch of rows()) {
    sample = batch;
    if (sample.length > 0) break;
  }
  const columns = [...new Set(sample.flatMap((row) => listPaths(row.value)))];
  const cellGetter: FileTable['cellGetter'] = (column) => pathGetter(columns[column]);
  return { format, suggestsDecimalPoint: true, columns, cellGetter, titles: [], sample, rows };
}
