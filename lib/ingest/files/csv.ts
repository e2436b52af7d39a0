import Papa from 'papaparse';
import { bestOf } from '../../base/numbers.ts';
import { findHeader, gridTable, type HeaderScore, isBlank, type OnShare, type Row, type Table } from './table.ts';

export type Blocks = (onShare?: OnShare) => AsyncGenerator<string>;

const SEPARATORS = [',', ';', '\t', '|'];
/** A quote that is still open after this many characters was never meant to be. */
const LONGEST_QUOTE = 2 ** 20;

type Parsed = Papa.ParseResult<string[]>;

const parse = (text: string, delimiter: string): Parsed =>
  new Papa.Parser({ delimiter, newline: '\n', fastMode: false }).parse(text, 0, true);

function countLines(text: string): number {
  let count = 0;
  for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) count++;
  return count;
}

/** Reads a line by itself, so that its stray quote does not swallow the rows after it. */
function loneRow(text: string, line: number, separator: string): Row {
  const { data, errors } = parse(`${text}\n`, separator);
  if (data.length === 1 && errors.length === 0) return { line, value: data[0] };
  const isPaired = text.split('"').length % 2 === 1;
  return { line, value: text.split(separator), fault: isPaired ? undefined : 'it has a quote that is never closed' };
}

async function* rowsOf(
  blocks: AsyncIterable<string> | string[],
  separator: string,
  isSpaced = false,
): AsyncGenerator<Row[]> {
  let line = 1;
  let rest = '';
  const isFilled = (row: Row): boolean => !(row.value as string[]).every(isBlank);
  const lineByLine = (text: string): Row[] => {
    rest = '';
    const lines = text.split('\n').slice(0, -1);
    return lines.map((each) => loneRow(each, line++, separator)).filter(isFilled);
  };
  for await (const block of blocks) {
    // A quote only opens a cell right after the separator.
    const text = rest + (isSpaced ? block.replaceAll(`${separator} "`, `${separator}"`) : block);
    const { data, errors, meta } = parse(text, separator);
    rest = text.slice(meta.cursor);
    if (errors.length > 0 || rest.length > LONGEST_QUOTE) {
      yield lineByLine(text);
      continue;
    }
    const hasBreaksInCells = countLines(text) - countLines(rest) > data.length;
    const rows = data.map((cells) => {
      const row = { line, value: cells };
      line += hasBreaksInCells ? 1 + countLines(cells.join()) : 1;
      return row;
    });
    yield rows.filter(isFilled);
  }
  if (rest) yield lineByLine(rest);
}

/** The separator is the one that gives the best header. */
export async function csvTable(head: string, blocks: Blocks, scoreOf: HeaderScore): Promise<Table> {
  const top = [`${head.split('\n', 300).join('\n')}\n`];
  const headOf = async (separator: string, isSpaced?: boolean): Promise<Row[]> => {
    const rows: Row[] = [];
    for await (const batch of rowsOf(top, separator, isSpaced)) rows.push(...batch);
    return rows;
  };
  const trials = await Promise.all(
    SEPARATORS.map(async (each) => ({ separator: each, ...findHeader(await headOf(each), scoreOf) })),
  );
  const { separator, header } = bestOf(trials, ({ score }) => score);
  const isSpaced = (header?.value as string[] | undefined)?.[1]?.startsWith(' ');
  const format = { '\t': 'TSV', ',': 'CSV' }[separator] ?? `CSV with "${separator}"`;
  return gridTable(
    format,
    await headOf(separator, isSpaced),
    (onShare) => rowsOf(blocks(onShare), separator, isSpaced),
    scoreOf,
  );
}
