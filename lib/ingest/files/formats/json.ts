/** Reads JSON Lines, and files that are one JSON array. */
import { UserError } from '../../../base/errors.ts';
import { parseJson } from '../../../records/json.ts';
import { isObject } from '../../../records/values.ts';
import { buildObjectTable } from './objects.ts';
import type { FileRow, FileTable } from './table.ts';
import type { TextBlocks } from './text.ts';

const MAX_ARRAY_LENGTH = 64 * 2 ** 20;
const BLANK_OR_COMMENT = /^($|\/\/|#)/;

function toRow(value: unknown, line: number): FileRow {
  return isObject(value) ? { line, value } : { line, value: JSON.stringify(value), fault: 'it is not a JSON object' };
}

function parseLine(text: string, line: number): FileRow {
  try {
    return toRow(parseJson(text), line);
  } catch (error) {
    return { line, value: text, fault: `it is not JSON (${(error as Error).message})` };
  }
}

export function openJsonLines(blocks: TextBlocks): Promise<FileTable> {
  return buildObjectTable('JSON Lines', async function* (onProgress) {
    let line = 0;
    for await (const block of blocks(onProgress)) {
      const rows: FileRow[] = [];
      for (const text of block.slice(0, -1).split('\n')) {
        const trimmed = text.trim();
        line++;
        if (!BLANK_OR_COMMENT.test(trimmed)) rows.push(parseLine(trimmed, line));
      }
      yield rows;
    }
  });
}

/** An array is parsed whole, so its size is limited. A row's line is its position in the array. */
export async function openJsonArray(blocks: TextBlocks): Promise<FileTable> {
  let text = '';
  for await (const block of blocks(undefined, MAX_ARRAY_LENGTH)) {
    text += block;
    if (text.length > MAX_ARRAY_LENGTH) throw new UserError('too-large', 'a JSON array may be 64 MB. Use JSON Lines.');
  }
  const rows = (parseJson(text) as unknown[]).map((value, index) => toRow(value, index + 1));
  return buildObjectTable('JSON', async function* () {
    yield rows;
  });
}
