/** Rows that are no data: titles, totals and footers. Only a row that fails as a record is asked about. */

import { isDate } from './dates.ts';
import type { Layout } from './layout.ts';
import { TOTALS } from './names.ts';
import { amountOf, isNothing } from './numbers.ts';
import { cellsOf, isBlank, type Row, type Table } from './table.ts';

/** "Total", "Total: Account", "Total - all campaigns" or "Total of 12 results", but not "Total Gym". */
const TOTAL = new RegExp(`^\\s*(${TOTALS})\\s*($|[:：(]|[-–] |(of|de) \\d)`, 'iu');
/** Where a date belongs, a looser label will do. Meta's pivot tables put "All" there. */
const TOTAL_FOR_DATE = new RegExp(`^\\s*(${TOTALS}|All$)`, 'iu');
/** Excel labels a subtotal "Shoes Total". */
const SUBTOTAL = new RegExp(`\\s(${TOTALS})$`, 'iu');

export const isTotalLabel = (cell: unknown): boolean => typeof cell === 'string' && TOTAL.test(cell);

/** A note is a footer if no data follows it, and a bad row otherwise. */
export type NotData = 'total' | 'header' | 'note';

export function notData(table: Table, { fields, periodEnd }: Layout, row: Row): NotData | undefined {
  if (!Array.isArray(row.value)) return undefined;
  const cells = cellsOf(row);
  const isFirst = row.line === table.sample[0]?.line;
  const filled = cells.filter((cell) => !isBlank(cell)).map(String);
  const when = cells[(fields.date ?? fields.time)?.[0]];
  const hasUnit = fields.unit_id?.some((column) => !isNothing(cells[column]));
  const hasDate = isDate(when);
  const hasNumber = filled.some((cell) => amountOf(cell).point ?? amountOf(cell).comma);

  if (table.columns.every((name, column) => name === String(cells[column] ?? '').trim())) return 'header';
  if (TOTAL_FOR_DATE.test(String(when)) || (!(hasUnit && hasDate) && cells.some(isTotalLabel))) return 'total';
  if ((isNothing(when) ? filled : [String(when)]).some((cell) => SUBTOTAL.test(cell))) return 'total';
  // Meta's total has no label. It comes first, and its period is that of the whole report.
  if (!row.fault && !hasUnit && hasNumber && (isNothing(when) || (isFirst && periodEnd !== undefined))) return 'total';
  // A second line of the header, which gives the units.
  if (isFirst && !row.fault && !filled.some((cell) => /\d/.test(cell))) return 'header';
  if (filled.length <= 2 && !hasDate && !/^\d/.test(filled[0])) return 'note';
}
