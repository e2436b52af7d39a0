/** Reads what the rows above the header say about a report: its period and its currency. */
import { findCurrencyInTitle } from './cells/currencies.ts';
import { DATE_ORDERS, type DateOrder, type ParsedDate, parseDate } from './cells/dates.ts';
import { type FileTable, isBlank, listCells } from './formats/table.ts';

/** Both days are YYYY-MM-DD. */
export interface Period {
  first: string;
  last: string;
}

const MAX_TITLE_LENGTH = 300;
/** Matches 2026-03-14, 2026年3月14日, 14/03/2026, March 14, 2026 and 14 de março de 2026. */
const DATE_IN_TEXT =
  /\d{4}[-./年년] ?\d\d?[-./月월] ?\d\d?|\d\d?[-./]\d\d?[-./]\d{4}|\p{L}+\.? \d\d?, ?\d{4}|\d\d?\.? (?:de )?\p{L}+\.? (?:de )?\d{4}/gu;

export function listTitles({ titles }: FileTable): string[] {
  return titles.map((row) =>
    listCells(row)
      .filter((cell) => !isBlank(cell))
      .join(',')
      .slice(0, MAX_TITLE_LENGTH),
  );
}

const findDates = (title: string): ParsedDate[] =>
  (title.match(DATE_IN_TEXT) ?? []).flatMap((text) => parseDate(text) ?? []);

/** The period is a line with two dates, or a line for each end. Returns undefined unless it can be read in just one way. */
export function findPeriod(table: FileTable, dateOrder?: DateOrder): Period | undefined {
  const titles = listTitles(table);
  const findEnd = (word: RegExp): ParsedDate | undefined =>
    titles.filter((title) => word.test(title)).flatMap(findDates)[0];
  const ends = titles.map(findDates).find((dates) => dates.length === 2) ?? [
    findEnd(/\b(start|from)\b/i),
    findEnd(/\b(end|to)\b/i),
  ];
  const periods = (dateOrder ? [dateOrder] : DATE_ORDERS).flatMap((order) => {
    const [first, last] = ends.map((date) => (typeof date === 'object' ? date[order] : date));
    return first && last && first <= last ? [{ first, last }] : [];
  });
  return new Set(periods.map(({ first, last }) => first + last)).size === 1 ? periods[0] : undefined;
}

/** Returns the day on which the report was made, if a title states it in a form that has one reading. */
export function findExportDay(table: FileTable): string | undefined {
  const titles = listTitles(table).filter((title) => /generated|as of|downloaded|exported/i.test(title));
  return titles.flatMap(findDates).findLast((date) => typeof date === 'string');
}

export const findTitleCurrency = (table: FileTable): string | undefined =>
  listTitles(table).map(findCurrencyInTitle).find(Boolean);
