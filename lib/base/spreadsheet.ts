/** CSV that Excel opens as it was meant, and that other programs still read. */

/** Without a byte-order mark, Excel reads a CSV in the system's legacy encoding. Write it once, first. */
export const SPREADSHEET_START = '\ufeff';

export type Cell = string | number | boolean | null | undefined;

/** A spreadsheet would run such text as a formula. An apostrophe before it keeps it text. */
const FORMULA = /^[\t\r\n]|^\s*[=+\-@＝＋－＠]/;

function csvCell(cell: Cell): string {
  if (typeof cell !== 'string') return Number.isNaN(cell) ? '' : String(cell ?? '');
  // Where Excel splits at semicolons it pays no heed to our quotes, so text after one starts a cell too.
  const text = (FORMULA.test(cell) ? `'${cell}` : cell).replace(/([;\t\n])(?=["\s]*[=@]|[+-]\w*[(|])/g, "$1'");
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

export const csvLine = (cells: Cell[]): string => `${cells.map(csvCell).join(',')}\r\n`;
