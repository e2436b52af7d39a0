/** Tables of objects. Their columns are the dotted paths met in the first rows. */
import { UserError } from '../../base/errors.ts';
import { follow } from '../../records/mapping.ts';
import { isObject, parseJson } from '../../records/values.ts';
import type { Blocks } from './csv.ts';
import type { Row, Rows, Table } from './table.ts';

function pathsOf(value: unknown, depth = 0): string[] {
  if (!isObject(value) || value instanceof Date || depth > 8) return [];
  return Object.entries(value).flatMap(([key, child]) => {
    const inner = pathsOf(child, depth + 1);
    return inner.length > 0 ? inner.map((path) => `${key}.${path}`) : [key];
  });
}

export async function objectTable(format: string, rows: Rows): Promise<Table> {
  let sample: Row[] = [];
  for await (sample of rows()) if (sample.length > 0) break;
  const columns = [...new Set(sample.flatMap((row) => pathsOf(row.value)))];
  return { format, columns, cellOf: (column) => follow(columns[column]), titles: [], sample, rows };
}

function objectRow(value: unknown, line: number): Row {
  return isObject(value) ? { line, value } : { line, value: JSON.stringify(value), fault: 'it is not a JSON object' };
}

/** Python writes an absent number as NaN, and people leave a comma after the last item. */
const SLIPS = /"[^"\\]*(?:\\.[^"\\]*)*"?|\bNaN\b|,\s*(?=[}\]]|$)/g;
const mend = (text: string): string =>
  text.replace(SLIPS, (token) => (token[0] === '"' ? token : token === 'NaN' ? 'null' : ''));

function jsonRow(text: string, line: number, isMended = false): Row {
  try {
    return objectRow(parseJson(text), line);
  } catch (error) {
    if (!isMended) return jsonRow(mend(text), line, true);
    return { line, value: text, fault: `it is not JSON (${(error as Error).message})` };
  }
}

/** Comments, a code fence, and the brackets of an array that was written an item a line. */
const NO_RECORD = /^(\/\/|#|```|[[\]]?$)/;

export function jsonLines(blocks: Blocks): Rows {
  return async function* (onShare) {
    let line = 0;
    for await (const block of blocks(onShare)) {
      const rows: Row[] = [];
      for (const text of block.slice(0, -1).split('\n')) {
        const trimmed = text.trim();
        line++;
        if (!NO_RECORD.test(trimmed)) rows.push(jsonRow(trimmed, line));
      }
      yield rows;
    }
  };
}

const LARGEST_ARRAY = 64 * 2 ** 20;

/** One JSON array cannot be streamed. A row's line is its place in the array. */
export async function jsonArray(blocks: Blocks): Promise<Rows> {
  let text = '';
  for await (const block of blocks()) {
    text += block;
    if (text.length > LARGEST_ARRAY) throw new UserError('too-large', 'a JSON array may be 64 MB. Use JSON Lines.');
  }
  const rows = (parseJson(text) as unknown[]).map((value, at) => objectRow(value, at + 1));
  return async function* () {
    yield rows;
  };
}
