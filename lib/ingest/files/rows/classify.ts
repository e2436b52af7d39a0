/** Tells whether a row that failed validation is a total, a repeated header or a note, rather than bad data. */
import { isDate } from '../cells/dates.ts';
import { isMissing, parseAmount } from '../cells/numbers.ts';
import { TOTAL_LABELS } from '../columns/aliases.ts';
import type { Layout } from '../columns/layout.ts';
import { type FileRow, type FileTable, isBlank, listCells } from '../formats/table.ts';

/** Why a row is left out without being an error. */
export type SkipReason = 'title' | 'header' | 'total' | 'footer' | BulkSkipReason;

/** These can apply to most of a file's rows, so such rows are counted and not listed. */
export const BULK_SKIP_REASONS = [
  'other currency',
  'older version',
  'excluded',
  'lower than stored',
  'erased advertiser',
] as const;
export type BulkSkipReason = (typeof BULK_SKIP_REASONS)[number];

/** Matches "Total", "Total: Account", "Total - all campaigns" and "Total of 12 results", but not "Total Gym". */
const TOTAL = new RegExp(`^\\s*(${TOTAL_LABELS})\\s*($|[:：(]|[-–] |(of|de) \\d)`, 'iu');
/** In the date's column no label can be a name, so a looser match will do. Meta's pivot tables put "All" there. */
const TOTAL_IN_DATE_COLUMN = new RegExp(`^\\s*(${TOTAL_LABELS}|All$)`, 'iu');
/** Excel labels a subtotal "Shoes Total". */
const SUBTOTAL = new RegExp(`\\s(${TOTAL_LABELS})$`, 'iu');
const MAX_CELLS_IN_NOTE = 2;

export const isTotalLabel = (cell: unknown): boolean => typeof cell === 'string' && TOTAL.test(cell);

/** A note turns out to be a footer if no data follows it, and a bad row otherwise. */
export function classifyRow(
  table: FileTable,
  { fields, periodEnd }: Layout,
  row: FileRow,
): 'total' | 'header' | 'note' | 'data' {
  // JSON and Parquet hold nothing but data.
  if (!Array.isArray(row.value)) return 'data';
  const cells = listCells(row);
  const texts = cells.filter((cell) => !isBlank(cell)).map(String);
  const dateCell = cells[(fields.date ?? fields.time)?.[0]];
  const isFirstRow = row.line === table.sample[0]?.line;
  const hasDate = isDate(dateCell);
  const hasUnit = fields.unit_id?.some((column) => !isMissing(cells[column]));
  const hasAmount = texts.map(parseAmount).some(({ point, comma }) => point ?? comma);

  if (table.columns.every((name, column) => name === String(cells[column] ?? '').trim())) return 'header';
  if (TOTAL_IN_DATE_COLUMN.test(String(dateCell))) return 'total';
  if (!(hasUnit && hasDate) && cells.some(isTotalLabel)) return 'total';
  if ((isMissing(dateCell) ? texts : [String(dateCell)]).some((text) => SUBTOTAL.test(text))) return 'total';
  // A total may have no label. Meta's comes first, and its period is that of the whole report.
  const coversWholeReport = isMissing(dateCell) || (isFirstRow && periodEnd !== undefined);
  if (!row.fault && !hasUnit && hasAmount && coversWholeReport) return 'total';
  // A header may have a second line, with units of measure.
  if (isFirstRow && !row.fault && !texts.some((text) => /\d/.test(text))) return 'header';
  if (texts.length <= MAX_CELLS_IN_NOTE && !hasDate && !/^\d/.test(texts[0])) return 'note';
  return 'data';
}
