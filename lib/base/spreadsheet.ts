/** Writes CSV that is safe to open in Excel, and that other programs still read. */

/** Without a byte-order mark, Excel reads a CSV in the system's legacy encoding. Write it once, first. */
export const BYTE_ORDER_MARK = '\ufeff';

export type Cell = string | number | boolean | null | undefined;

/** A spreadsheet would run such text as a formula. An apostrophe before it keeps it text. */
const FORMULA = /^[\t\r\n]|^\s*[=+\-@＝＋－＠]/;

function formatCsvCell(cell: Cell): string {
  if (typeof cell !== 'string') return Number.isNaN(cell) ? '' : String(cell ?? '');
  // In locales where Excel splits at semicolons it ignores our quotes, so a formula after one is escaped too.
  const text = (FORMULA.test(cell) ? `'${cell}` : cell).replace(/([;\t\n])(?=["\s]*[=@]|[+-]\w*[(|])/g, "$1'");
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

export const formatCsvLine = (cells: Cell[]): string => `${cells.map(formatCsvCell).join(',')}\r\n`;
