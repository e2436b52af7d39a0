import { unzipSync } from 'fflate';
import readXlsxFile from 'read-excel-file/universal';
import { UserError } from '../../base/errors.ts';
import { bestOf } from '../../base/numbers.ts';
import { BATCH_ROWS, gridTable, type HeaderScore, isBlank, type Row, type Table, wallTime } from './table.ts';
import { tidy } from './text.ts';

const LARGEST_UNPACKED = 256 * 2 ** 20;

/** Reads only the archive's directory. */
function checkArchive(bytes: Buffer): void {
  const names: string[] = [];
  let size = 0;
  const filter = (entry: { name: string; originalSize: number }): boolean => {
    names.push(entry.name);
    size += entry.originalSize;
    return false;
  };
  unzipSync(bytes, { filter });
  if (!names.includes('xl/workbook.xml')) {
    throw new UserError('invalid', 'it is an archive but no .xlsx workbook. Unzip it, or save it as .xlsx or CSV.');
  }
  if (size > LARGEST_UNPACKED) {
    throw new UserError('too-large', 'the workbook unpacks to more than the limit of 256 MB. Save it as CSV.');
  }
}

/** A long id stays text, with the digits that the workbook holds. */
const parseNumber = (text: string): number | string => (Math.abs(Number(text)) < 1e15 ? Number(text) : text);

function sheetTable(name: string, data: unknown[][], scoreOf: HeaderScore): Table {
  const rows: Row[] = data
    .map((cells, at) => ({
      line: at + 1,
      value: cells.map((cell) => (typeof cell === 'string' ? tidy(cell) : wallTime(cell))),
    }))
    .filter((row) => !row.value.every(isBlank));
  async function* grid(): AsyncGenerator<Row[]> {
    for (let at = 0; at < rows.length; at += BATCH_ROWS) yield rows.slice(at, at + BATCH_ROWS);
  }
  return gridTable(`sheet "${name}"`, rows.slice(0, 300), grid, scoreOf);
}

/** Meta writes each report twice: once plain, under this name, and once with subtotals. */
const PLAIN_SHEET = 'Raw Data Report';

/** The sheet that was asked for, or else the only one that holds our data, or else the nearest to that. */
export async function workbookTable(
  bytes: Buffer,
  scoreOf: HeaderScore,
  check: (table: Table) => unknown,
  wanted?: string,
): Promise<Table> {
  checkArchive(bytes);
  const sheets = await readXlsxFile(new Uint8Array(bytes).buffer, { parseNumber });
  const named = sheets.find(({ sheet }) => sheet === (wanted ?? PLAIN_SHEET));
  if (named) return sheetTable(named.sheet, named.data, scoreOf);
  const tables = sheets.map(({ sheet, data }) => sheetTable(sheet, data, scoreOf));
  const list = (some: Table[]): string => some.map((table) => table.format).join(', ');
  if (wanted) throw new UserError('usage', `it has no sheet "${wanted}", only ${list(tables)}`);
  const checks = await Promise.allSettled(tables.map(async (table) => check(table)));
  const fit = tables.filter((_, at) => checks[at].status === 'fulfilled');
  if (fit.length > 1) throw new UserError('ambiguous', `${list(fit)} each hold data. Choose one with --sheet NAME.`);
  return fit[0] ?? bestOf(tables, ({ columns }) => scoreOf(columns));
}
