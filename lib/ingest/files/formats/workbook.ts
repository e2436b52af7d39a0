/** Reads an .xlsx workbook, and chooses the sheet that holds the data. */
import { chunk, maxBy } from 'es-toolkit';
import readXlsxFile from 'read-excel-file/universal';
import { UserError } from '../../../base/errors.ts';
import { AmbiguityError } from '../errors.ts';
import {
  BATCH_ROWS,
  buildGridTable,
  type FileRow,
  type FileTable,
  HEAD_ROWS,
  type HeaderScorer,
  isBlank,
  toLocalTime,
} from './table.ts';
import { normalizeText } from './text.ts';

export interface SheetOptions {
  /** The name of the sheet that the user asked for. */
  sheet?: string;
  scoreHeader: HeaderScorer;
  /** Whether a sheet has the columns that the caller needs. */
  holdsData(table: FileTable): boolean;
}

/** Meta writes each report twice: once with subtotals, and once without them under this name. */
const META_RAW_SHEET = 'Raw Data Report';

/** A number of over 15 digits is an id, and stays text so that it loses no digit. */
const parseNumber = (text: string): number | string => (Math.abs(Number(text)) < 1e15 ? Number(text) : text);

function buildSheetTable(name: string, data: unknown[][], scoreHeader: HeaderScorer): FileTable {
  const rows: FileRow[] = data
    .map((cells, index) => ({
      line: index + 1,
      value: cells.map((cell) => (typeof cell === 'string' ? normalizeText(cell) : toLocalTime(cell))),
    }))
    .filter((row) => !row.value.every(isBlank));
  return buildGridTable(
    {
      format: `sheet "${name}"`,
      suggestsDecimalPoint: false,
      head: rows.slice(0, HEAD_ROWS),
      async *rows() {
        yield* chunk(rows, BATCH_ROWS);
      },
    },
    scoreHeader,
  );
}

const listSheets = (tables: FileTable[]): string => tables.map((table) => table.format).join(', ');

/** Takes the sheet that was asked for, or else the only one that holds data. */
export async function openWorkbook(
  bytes: Buffer,
  { sheet: wanted, scoreHeader, holdsData }: SheetOptions,
): Promise<FileTable> {
  const sheets = await readXlsxFile(new Uint8Array(bytes).buffer, { parseNumber });
  const named = sheets.find(({ sheet }) => sheet === (wanted ?? META_RAW_SHEET));
  if (named) return buildSheetTable(named.sheet, named.data, scoreHeader);

  const tables = sheets.map(({ sheet, data }) => buildSheetTable(sheet, data, scoreHeader));
  if (wanted) throw new UserError('usage', `it has no sheet "${wanted}", only ${listSheets(tables)}`);
  const candidates = tables.filter(holdsData);
  if (candidates.length > 1) {
    throw new AmbiguityError({
      problem: `${listSheets(candidates)} each hold data.`,
      fixes: [{ option: 'sheet', value: 'NAME' }],
    });
  }
  // When no sheet holds data, the one with the best header gives the most useful message about what is missing.
  const table = candidates[0] ?? maxBy(tables, ({ columns }) => scoreHeader(columns));
  if (!table) throw new UserError('invalid', 'the workbook has no sheets');
  return table;
}
