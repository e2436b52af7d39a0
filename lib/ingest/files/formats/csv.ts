/** Reads delimited text with Papa Parse, and keeps each row's line number. */
import { maxBy } from 'es-toolkit';
import Papa from 'papaparse';
import {
  buildGridTable,
  type FileRow,
  type FileTable,
  findHeader,
  HEAD_ROWS,
  type HeaderScorer,
  isBlank,
} from './table.ts';
import type { TextBlocks } from './text.ts';

interface Dialect {
  delimiter: string;
  /** Whether a space follows each delimiter, as in `date, unit_id, cost`. */
  isSpaced?: boolean;
}

const DELIMITERS = [',', ';', '\t', '|'];
/** A quote that is still open after this many characters is taken to be a stray one. */
const MAX_QUOTED_LENGTH = 2 ** 20;

/**
 * Parses the complete rows, and leaves `meta.cursor` at the start of a row whose quote is still open. This is Papa's
 * core parser: `Papa.parse` wraps it in a streamer that keeps each block's rows alive, which doubles garbage collection.
 */
function parseCsv(text: string, delimiter: string): Papa.ParseResult<string[]> {
  return new Papa.Parser({ delimiter, newline: '\n', fastMode: false }).parse(text, 0, true);
}

function countLineBreaks(text: string): number {
  let count = 0;
  for (let index = text.indexOf('\n'); index >= 0; index = text.indexOf('\n', index + 1)) count++;
  return count;
}

function parseLine(text: string, line: number, delimiter: string): FileRow {
  const { data, errors } = parseCsv(`${text}\n`, delimiter);
  if (data.length === 1 && errors.length === 0) return { line, value: data[0] };
  const hasPairedQuotes = text.split('"').length % 2 === 1;
  return {
    line,
    value: text.split(delimiter),
    fault: hasPairedQuotes ? undefined : 'it has a quote that is never closed',
  };
}

interface ParsedBlock {
  rows: FileRow[];
  nextLine: number;
  /** The start of a row whose quoted cell continues in the next block. */
  unfinished: string;
}

/** Parses each line on its own, so that a stray quote does not swallow the rows after it. */
function parseLineByLine(text: string, firstLine: number, delimiter: string): ParsedBlock {
  const lines = text.split('\n').slice(0, -1);
  const rows = lines.map((line, index) => parseLine(line, firstLine + index, delimiter));
  return { rows, nextLine: firstLine + rows.length, unfinished: '' };
}

function parseBlock(text: string, firstLine: number, delimiter: string): ParsedBlock {
  const { data, errors, meta } = parseCsv(text, delimiter);
  const unfinished = text.slice(meta.cursor);
  if (errors.length > 0 || unfinished.length > MAX_QUOTED_LENGTH) return parseLineByLine(text, firstLine, delimiter);

  const hasMultilineCells = countLineBreaks(text) - countLineBreaks(unfinished) > data.length;
  let nextLine = firstLine;
  const rows = data.map((cells) => {
    const row = { line: nextLine, value: cells };
    nextLine += hasMultilineCells ? 1 + countLineBreaks(cells.join()) : 1;
    return row;
  });
  return { rows, nextLine, unfinished };
}

const hasContent = (row: FileRow): boolean => !(row.value as string[]).every(isBlank);

async function* readRows(
  blocks: AsyncIterable<string> | string[],
  { delimiter, isSpaced }: Dialect,
): AsyncGenerator<FileRow[]> {
  let line = 1;
  let unfinished = '';
  for await (const block of blocks) {
    // A quote opens a cell only when it directly follows the delimiter.
    const text = isSpaced ? block.replaceAll(`${delimiter} "`, `${delimiter}"`) : block;
    const parsed = parseBlock(unfinished + text, line, delimiter);
    line = parsed.nextLine;
    unfinished = parsed.unfinished;
    yield parsed.rows.filter(hasContent);
  }
  if (unfinished) yield parseLineByLine(unfinished, line, delimiter).rows.filter(hasContent);
}

async function readHead(firstBlock: string, dialect: Dialect): Promise<FileRow[]> {
  const text = `${firstBlock.split('\n', HEAD_ROWS).join('\n')}\n`;
  const head: FileRow[] = [];
  for await (const batch of readRows([text], dialect)) head.push(...batch);
  return head;
}

/** The delimiter is the one that gives the best header. Counting cells would be misled by titles and decimal commas. */
async function detectDialect(firstBlock: string, scoreHeader: HeaderScorer): Promise<Dialect> {
  const candidates = await Promise.all(
    DELIMITERS.map(async (delimiter) => ({
      delimiter,
      ...findHeader(await readHead(firstBlock, { delimiter }), scoreHeader),
    })),
  );
  const { delimiter, header } = maxBy(candidates, ({ score }) => score) ?? candidates[0];
  const names = (header?.value ?? []) as string[];
  return { delimiter, isSpaced: names[1]?.startsWith(' ') };
}

export async function openCsv(firstBlock: string, blocks: TextBlocks, scoreHeader: HeaderScorer): Promise<FileTable> {
  const dialect = await detectDialect(firstBlock, scoreHeader);
  const { delimiter } = dialect;
  return buildGridTable(
    {
      format: { '\t': 'TSV', ',': 'CSV' }[delimiter] ?? `CSV with "${delimiter}"`,
      suggestsDecimalPoint: delimiter === ',',
      head: await readHead(firstBlock, dialect),
      rows: (onProgress) => readRows(blocks(onProgress), dialect),
    },
    scoreHeader,
  );
}
