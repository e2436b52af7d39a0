/**
 * Works out a file's decimal mark and date order. Most cells can be read only one way, so this happens only at the
 * first that cannot, such as 1,234 or 01/02/2026. If no other cell settles it, the user is asked.
 */
import type { Field } from '../../../../schemas/avro.ts';
import type { Layout } from '../columns/layout.ts';
import { AmbiguityError } from '../errors.ts';
import { type FileRow, type FileTable, listCells } from '../formats/table.ts';
import { findPeriod, type Period } from '../title.ts';
import { type DateOrder, inferDateOrders, type ParsedDate, parseDate, splitDateRange } from './dates.ts';
import { type DecimalMark, detectDecimalMark, detectMarkInCount, parseAmount } from './numbers.ts';

export interface LocaleFormat {
  dateOrder?: DateOrder;
  decimal?: DecimalMark;
}

/** Thrown for a cell that cannot be read until more of the locale is known. Its row is then read again. */
export class AmbiguousCell {
  readonly type: 'number' | 'date';
  readonly text: string;

  constructor(type: 'number' | 'date', text: string) {
    this.type = type;
    this.text = text;
  }
}

export const isNumberField = (field: Field): boolean => [field.type].flat().includes('double');
export const isDateField = (field: Field): boolean => field.format === 'day' || field.format === 'time';
/** Counts, such as clicks, are the only numbers that cannot be negative. */
const isCountField = (field: Field): boolean => field.minimum === 0;

/** Returns the function that picks the cells of the wanted fields from a row. */
function selectCells(
  table: FileTable,
  layout: Layout,
  isWanted: (field: Field) => boolean,
): (row: FileRow) => unknown[] {
  const columns = layout.schema.fields.filter(isWanted).flatMap((field) => layout.fields[field.name] ?? []);
  const getters = columns.map(table.cellGetter);
  return (row) => (row.fault ? [] : getters.map((get) => get(row.value)));
}

/** A mark must have this many times the votes of the other, so that a few mistyped cells do not decide. */
const MIN_VOTE_RATIO = 3;

function voteOnMark(votes: (DecimalMark | undefined)[]): DecimalMark | undefined {
  const points = votes.filter((mark) => mark === 'point').length;
  const commas = votes.filter((mark) => mark === 'comma').length;
  if (points > MIN_VOTE_RATIO * commas) return 'point';
  if (commas > MIN_VOTE_RATIO * points) return 'comma';
}

/** The columns that we read are the best evidence, then grouped counts, then other columns, and last the format. */
async function findDecimalMark(table: FileTable, layout: Layout, text: string, line: number): Promise<DecimalMark> {
  const selectNumbers = selectCells(table, layout, isNumberField);
  const selectCounts = selectCells(table, layout, isCountField);
  let hint: DecimalMark | undefined;
  for await (const batch of table.rows()) {
    const mark = voteOnMark(batch.flatMap(selectNumbers).map(detectDecimalMark));
    if (mark) return mark;
    hint ??= voteOnMark(batch.flatMap(selectCounts).map(detectMarkInCount));
    hint ??= voteOnMark(batch.flatMap(listCells).map(detectDecimalMark));
  }
  if (hint) return hint;
  // Where commas separate the cells, a comma inside a number groups its digits. Our own columns use a decimal point.
  if (table.suggestsDecimalPoint && (!layout.isExport || text.includes(','))) return 'point';

  const { point, comma } = parseAmount(text);
  throw new AmbiguityError({
    problem: `line ${line}: "${text}" is ${point} with a decimal point and ${comma} with a decimal comma, and the other numbers do not settle which.`,
    fixes: [
      { option: 'decimal', value: 'point' },
      { option: 'decimal', value: 'comma' },
    ],
  });
}

const ORDER_NAMES = { dmy: 'day-first', mdy: 'month-first', ymd: 'year-first' };

/** Cuts a cell down to its first date, without the time of day. */
const extractDate = (cell: unknown): string => splitDateRange(String(cell))[0].replace(/[T ,]\d\d?:.*/, '');

/** A title's period rules out the orders that put a date outside it, and favours one that starts on its first day. */
function narrowByPeriod(orders: DateOrder[], dates: ParsedDate[], period: Period | undefined): DateOrder[] {
  if (!period) return orders;
  const listDays = (order: DateOrder): string[] =>
    dates.map((date) => (typeof date === 'object' ? (date[order] ?? '') : date).slice(0, 10));
  const inside = orders.filter((order) => listDays(order).every((day) => day >= period.first && day <= period.last));
  return inside.length > 1 ? inside.filter((order) => listDays(order).includes(period.first)) : inside;
}

async function findDateOrder(table: FileTable, layout: Layout, text: string, line: number): Promise<DateOrder> {
  const selectDates = selectCells(table, layout, isDateField);
  const hasFullYear = /\d{4}/.test(text);
  const dates = new Map<string, ParsedDate>([[text, parseDate(text) ?? {}]]);
  let orders: DateOrder[] = [];
  for await (const batch of table.rows()) {
    for (const cell of new Set(batch.flatMap(selectDates).map(extractDate))) {
      const date = dates.has(cell) ? undefined : parseDate(cell);
      if (typeof date === 'object') dates.set(cell, date);
    }
    orders = inferDateOrders(dates);
    // One batch can hold too few days to tell a two-digit year from a day, so such a file is read to its end.
    if (orders.length === 1 && hasFullYear) break;
  }
  const likely = orders.length > 1 ? narrowByPeriod(orders, [...dates.values()], findPeriod(table)) : orders;
  if (likely.length === 1) return likely[0];
  throw new AmbiguityError({
    problem: `line ${line}: the dates, such as "${text}", could be ${orders.map((order) => ORDER_NAMES[order]).join(' or ')}.`,
    fixes: orders.map((value) => ({ option: 'date-order', value })),
  });
}

/** Searches the file for the part of its locale that the cell needs. */
export async function inferLocale(
  table: FileTable,
  layout: Layout,
  { type, text }: AmbiguousCell,
  line: number,
): Promise<LocaleFormat> {
  return type === 'number'
    ? { decimal: await findDecimalMark(table, layout, text, line) }
    : { dateOrder: await findDateOrder(table, layout, text, line) };
}
